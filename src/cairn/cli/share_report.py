"""What a push or pull did, or would do."""

import shlex
from typing import Any

from cairn.base import text
from cairn.briefing.model import Item, items
from cairn.cli import forget, output, release, views
from cairn.cli.output import FAINT, ID
from cairn.cli.recall_memory import undo_command
from cairn.context import kinds
from cairn.git.records import name_of
from cairn.sharing.exchange import Report
from cairn.sharing.log_sync import Tally
from cairn.sharing.memory_push import Published
from cairn.workspace import Workspace

_FIRST_PUSH = """This is the first push to {remote}. Anyone who can read it can see:
  - goals, tasks, notes and messages, with your name and their commits
  - of captured sessions: {sessions}
  - memory files, with secrets masked
It does not get --private notes or personal memory. `cairn push --dry-run` lists both sides."""
_SESSIONS = {
    "none": "nothing",
    "summary": "intent, changed paths, test verdicts, a summary",
    "full": "everything",
}
_HELD = {"private": "private note", "forgotten": "forgotten note", "captured": "captured session detail"}


def show(workspace: Workspace, report: Report, verb: str, dry_run: bool, as_json: bool) -> None:
    if verb == "push" and report.first_push and not dry_run and not report.remote.personal and report.sent_anything:
        notice = _FIRST_PUSH.format(remote=report.remote.label, sessions=_SESSIONS[workspace.config["share_sessions"]])
        for line in notice.splitlines():
            output.tell(line, FAINT)
    if as_json:
        output.json(_to_json(report, verb, dry_run))
        return
    if verb == "pull" or report.received_anything or report.rewritten or report.lookalikes:
        show_pull(workspace, report, dry_run)
    if verb == "push":
        _show_push(workspace, report, dry_run)


def _counts(tally: Tally) -> list[str]:
    notes = sum(number for kind, number in tally.kinds.items() if kind in kinds.NOTES)
    counts = {"note": notes, "commit link": tally.kinds["commit"], "session record": tally.kinds["captured"]}
    counts["other event"] = tally.kinds.total() - sum(counts.values())
    return [text.count(number, noun) for noun, number in counts.items() if number]


def show_pull(workspace: Workspace, report: Report, dry_run: bool) -> None:
    label = report.remote.label
    if report.rewritten:
        names = ", ".join(report.remote.prefix + name for name in dict.fromkeys(report.rewritten))
        output.say(
            (f"{label} was rewritten", "bold yellow"),
            f": it no longer has the history that it had in {names}. ",
            "This clone keeps all that it has, and a push puts it back.",
        )
    if not report.received_anything:
        output.say(
            f"{label} has no cairn data yet." if report.remote_was_empty else f"Already up to date with {label}."
        )
        forget.show_lookalikes(report.lookalikes.values())
        return
    parts = _counts(report.received) + (["memory"] if report.merged else [])
    parts += [text.count(report.purges_received, "purge")] if report.purges_received else []
    authors = ", ".join(dict.fromkeys(name_of(author) for author, _ in report.received.authors.most_common(5)))
    output.say(
        f"{'Would pull' if dry_run else 'Pulled'} from {label}: {', '.join(parts)}",
        (f" (by {authors})" * bool(authors), FAINT),
    )
    views.item_log(items(workspace.log, report.received.events), "", with_branch=True)
    if report.purges_received:
        output.say(f"Someone purged content, which {'would be' if dry_run else 'was'} purged from this clone too.")
    output.lines(f"  {'would purge' if dry_run else 'purged'} {path}" for path in report.purged_files)
    forget.show_lookalikes(report.lookalikes.values())
    for merged in report.merged:
        if merged.changes:
            output.say(f"Memory in {output.short_path(merged.directory) if merged.directory else 'the ref'}:")
            views.change_list(merged.changes, {path: name_of(author) for path, author in merged.authors.items()})
        if dry_run:
            output.lines(views.patches(merged.changes))
        for path, copy in merged.conflicts.items():
            output.say(("Conflict", "bold yellow"), f" in {path}: it holds their version, and {copy} holds yours.")
        for path, reason in merged.refused.items():
            output.say(f"Not written: {path}, because yours {reason}.")
        if merged.undo and not dry_run:
            output.say(f"To undo: {undo_command(merged.undo, merged.agent)}")


def _show_push(workspace: Workspace, report: Report, dry_run: bool) -> None:
    parts = _counts(report.sent)
    if snapshots := sum(len(each.snapshots) for each in report.published):
        parts.append(text.count(snapshots, "memory snapshot"))
    if report.purges_sent:
        parts.append(text.count(report.purges_sent, "purge"))
    if report.sent_anything:
        output.say(f"{'Would push' if dry_run else 'Pushed'} to {report.remote.label}: {', '.join(parts) or 'history'}")
    else:
        output.say(f"Nothing to push to {report.remote.label}.")
    views.item_log(items(workspace.log, report.sent.events), workspace.repo.author, with_branch=True)
    for published in report.published:
        _show_memory(published, dry_run)
    for title in report.kept_memories:
        output.say((f"Held back: {title}'s memory, which spans projects", FAINT))
    if held := [text.count(number, _HELD[reason]) for reason, number in report.sent.held.items()]:
        output.say((f"Held back: {', '.join(held)}", FAINT))
    if dry_run:
        views.item_log(map(Item.of, report.sent.held_notes), workspace.repo.author, with_branch=True)


def _show_memory(published: Published, dry_run: bool) -> None:
    if dry_run:
        output.table([["snapshot", (each.id[:7], ID), text.one_line(each.message)] for each in published.snapshots])
        output.lines(views.patches(published.changes))
        for path, lines in published.in_history.items():
            output.lines(["", (f"in earlier snapshots of {path}", "bold"), *((f"+{line}", "green") for line in lines)])
        output.lines(f"Needs --yes: it {line}" for line in published.overridden)
        output.lines(f"Needs --yes: this memory directory is shared with {user}" for user in published.shared_with)
    else:
        views.change_list(published.changes, dict.fromkeys(published.masked, "secrets masked"))
    output.lines((f"Held back: {each.path}, which {each.reason}", FAINT) for each in published.held)
    output.lines(
        (f"Held back: this index line, which names or quotes a held file: {text.clip(text.one_line(line), 100)}", FAINT)
        for line in published.held_lines
    )
    if any(each.can_be_released for each in published.held):
        output.say((f"To publish one: {release.command('PATH', published.agent)}", FAINT))
    option = "" if published.agent == "claude" else f" --agent {published.agent}"
    for path in published.left_published:
        output.say(
            f"{path} is held back here, and the remote keeps the copy that it has. "
            f"If that is yours, `cairn forget --memory {shlex.quote(path)} --purge{option}` removes it everywhere."
        )


def _to_json(report: Report, verb: str, dry_run: bool) -> dict[str, Any]:
    def log_part(tally: Tally) -> dict[str, Any]:
        return {
            "events": tally.kinds.total(),
            "kinds": tally.kinds,
            "items": [Item.of(each).to_json() for each in tally.events],
        }

    pulled = [
        {
            "agent": each.agent,
            "directory": each.directory,
            "changes": [change._asdict() | {"author": each.authors.get(change.path)} for change in each.changes],
            "conflicts": each.conflicts,
            "refused": list(each.refused),
            "refused_because": each.refused,
            "undo": each.undo,
        }
        for each in report.merged
    ]
    result = {
        "remote": report.remote.label,
        "dry_run": dry_run,
        "pulled": log_part(report.received)
        | {
            "memory": pulled,
            "purges": report.purges_received,
            "purged_files": report.purged_files,
            "lookalikes": [forget.lookalike_json(each) for each in report.lookalikes.values()],
            "rewritten": list(dict.fromkeys(report.rewritten)),
        },
    }
    if verb == "push":
        pushed = [
            {
                "agent": each.agent,
                "snapshots": [snapshot.id for snapshot in each.snapshots],
                "changes": [change._asdict() for change in each.changes],
                "in_history": each.in_history,
                "held": {held.path: held.reason for held in each.held},
                "held_lines": each.held_lines,
                "shared_with": each.shared_with,
                "masked": each.masked,
            }
            for each in report.published
        ]
        result["pushed"] = log_part(report.sent) | {
            "held": report.sent.held,
            "memory": pushed,
            "purges": report.purges_sent,
        }
    return result
