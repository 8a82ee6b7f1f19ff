"""What a push or pull did, or would do."""

from typing import TYPE_CHECKING

from cairn.base import hints, text
from cairn.base.people import name_of
from cairn.cli import output, views
from cairn.cli.output import FAINT, ID

if TYPE_CHECKING:
    from cairn.results import Events, Exchange, PulledMemory, Pushed, PushedMemory

_FIRST_PUSH = """This is the first push from this clone to {remote}. Anyone who can read it can see:
  - goals, tasks, notes and messages, with your name
  - the ids and subjects of your commits, even those that git has not pushed
  - of captured sessions: {sessions}
  - memory files, with secrets masked
It does not get --private notes or personal memory. `cairn push --dry-run` lists both sides."""
_SESSIONS = {
    "none": "nothing",
    "summary": "intent, tasks, changed paths, test results, summaries, the machine's name",
    "full": "everything",
}
_HELD = {"private": "private note", "forgotten": "forgotten note", "captured": "session detail"}


def show(exchange: "Exchange", reader: str, as_json: bool) -> None:
    pulled, pushed = exchange.pulled, exchange.pushed
    if not exchange.finished:
        # The pull that a push begins with may have changed the memory before the push failed.
        if not as_json and (pulled.anything or pulled.rewritten):
            _show_pull(exchange)
        return
    if pushed and pushed.is_first and not pushed.was_shown and not exchange.dry_run:
        notice = _FIRST_PUSH.format(remote=exchange.remote, sessions=_SESSIONS[pushed.share_sessions])
        for line in notice.splitlines():
            output.tell(line, FAINT)
    if as_json:
        output.json(exchange)
        return
    if not pushed or pulled.anything or pulled.rewritten or pulled.lookalikes:
        _show_pull(exchange)
    if pushed:
        _show_push(exchange, pushed, reader)


def _counts(events: "Events") -> list[str]:
    counts = {
        "note": events.notes,
        "commit link": events.kinds.get("commit", 0),
        "session record": events.kinds.get("captured", 0),
    }
    counts["other event"] = events.total - sum(counts.values())
    return [text.count(number, noun) for noun, number in counts.items() if number]


def _show_pull(exchange: "Exchange") -> None:
    remote, pulled, dry_run = exchange.remote, exchange.pulled, exchange.dry_run
    if pulled.rewritten:
        names = ", ".join(pulled.prefix + name for name in pulled.rewritten)
        output.say(
            (f"{remote} was rewritten", "bold yellow"),
            f": it no longer has the history that it had in {names}. ",
            "This clone keeps all that it has, and a push puts it back.",
        )
    if not pulled.anything:
        output.say(
            f"{remote} has no cairn data yet." if pulled.remote_was_empty else f"Already up to date with {remote}."
        )
        views.lookalikes(pulled.lookalikes)
        return
    parts = _counts(pulled.events)
    if pulled.memory:
        parts.append("memory")
    if pulled.purges:
        parts.append(text.count(pulled.purges, "purge"))
    authors = ", ".join(dict.fromkeys(map(name_of, pulled.events.authors[:5])))
    verb = "Would pull" if dry_run else "Pulled"
    output.say(f"{verb} from {remote}: {', '.join(parts)}", output.aside(f"by {authors}" if authors else None))
    views.item_log(pulled.events.items, "", with_branch=True)
    output.lines((f"{hidden.notice}.", "yellow") for hidden in pulled.hidden)
    if pulled.purges:
        output.say(f"Someone purged content, which {'would be' if dry_run else 'was'} purged from this clone too.")
    output.lines(f"  {'would purge' if dry_run else 'purged'} {path}" for path in pulled.purged_files)
    views.lookalikes(pulled.lookalikes)
    for memory in pulled.memory:
        _show_pulled_memory(memory, dry_run)


def _show_pulled_memory(memory: "PulledMemory", dry_run: bool) -> None:
    if memory.changes:
        output.say(f"Memory in {output.with_tilde(memory.directory) if memory.directory else 'the ref'}:")
        views.change_list(memory.changes, {path: name_of(author) for path, author in memory.authors.items()})
    if dry_run:
        output.lines(views.patches(memory.changes))
    for path, copy in memory.conflicts.items():
        output.say(("Conflict", "bold yellow"), f" in {path}: it holds their version, and {copy} holds yours.")
    for path, reason in memory.refused.items():
        output.say(f"Not written: {path}, because yours {reason}.")
    if memory.undo and not dry_run:
        output.say(f"To undo: {hints.restore(memory.undo, memory.agent)}")


def _show_push(exchange: "Exchange", pushed: "Pushed", reader: str) -> None:
    parts = _counts(pushed.events)
    if snapshots := sum(len(memory.snapshots) for memory in pushed.memory):
        parts.append(text.count(snapshots, "memory snapshot"))
    if pushed.purges:
        parts.append(text.count(pushed.purges, "purge"))
    if pushed.anything:
        verb = "Would push" if exchange.dry_run else "Pushed"
        output.say(f"{verb} to {exchange.remote}: {', '.join(parts) or 'history'}")
    else:
        output.say(f"Nothing to push to {exchange.remote}.")
    views.item_log(pushed.events.items, reader, with_branch=True)
    for memory in pushed.memory:
        if exchange.dry_run:
            _show_planned_memory(memory)
        else:
            views.change_list(memory.changes, dict.fromkeys(memory.masked, "secrets masked"))
        _show_held_memory(memory)
    for title in pushed.held_memories:
        output.say((f"Held back: {title}'s memory, which spans projects", FAINT))
    if held := [text.count(number, _HELD[reason]) for reason, number in pushed.held.items()]:
        output.say((f"Held back: {', '.join(held)}", FAINT))
    views.item_log(pushed.held_notes, reader, with_branch=True)


def _show_planned_memory(memory: "PushedMemory") -> None:
    output.table(
        [["snapshot", (snapshot.id[:7], ID), text.one_line(snapshot.message)] for snapshot in memory.snapshots]
    )
    output.lines(views.patches(memory.changes))
    for path, lines in memory.in_history.items():
        output.lines(["", (f"in earlier snapshots of {path}", "bold")])
        output.lines((f"+{line}", "green") for line in lines)
    output.lines(f"Needs --yes: it {effect}" for effect in memory.overridden)
    output.lines(f"Needs --yes: this memory directory is shared with {user}" for user in memory.shared_with)


def _show_held_memory(memory: "PushedMemory") -> None:
    output.lines((f"Held back: {path}, which {reason}", FAINT) for path, reason in memory.held.items())
    for line in memory.held_lines:
        quoted = text.clip(text.one_line(line), 100)
        output.lines([(f"Held back: this index line, which names or quotes a held file: {quoted}", FAINT)])
    if memory.releasable:
        output.say((f"To publish a held file: {hints.release('PATH', memory.agent)}", FAINT))
    for path in memory.left_published:
        output.say(
            f"{path} is held back here, and the remote keeps the copy that it has. "
            f"If that is yours, `{hints.purge(path, memory.agent)}` removes it everywhere."
        )
