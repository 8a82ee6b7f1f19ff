"""Import what h5i 0.1 to 0.3 left in this repository."""

import re
from collections.abc import Callable, Iterator

from cairn.base import clock, masking, text
from cairn.base.errors import CairnError, NotFoundError
from cairn.context import events, links, payloads
from cairn.context.events import Event
from cairn.context.state import State
from cairn.git import history
from cairn.importers import h5i_memory, h5i_walk, migration
from cairn.importers.h5i_context import Context, Link
from cairn.importers.migration import Report
from cairn.memory import directory
from cairn.memory.snapshots import Snapshot
from cairn.workspace import Workspace

_OPEN_ITEM = re.compile(r"\b(?:TODO|FIXME|BLOCKED|REMAINING)\b|\b(?i:todo|fixme|blocked|remaining|next):")


def load(workspace: Workspace, agent: str, dry_run: bool, progress: Callable[[int, int], None]) -> Report:
    repo, memory, report = workspace.repo, workspace.memory(agent), Report("h5i", dry_run)
    if not (h5i_walk.tips(repo) or repo.refs(h5i_memory.REF) or h5i_memory.sidecars(repo).parent.is_dir()):
        raise NotFoundError(
            "this repository has no h5i history", "fetch it with `git fetch origin 'refs/h5i/*:refs/h5i/*'`"
        )
    context = Context(workspace, report)
    context.read(progress)
    snapshots = h5i_memory.take(memory, report)
    found = [
        *context.events,
        *(goal for branch, goals in context.goals.items() for goal in _goals(workspace, branch, goals, report)),
        *_commits(workspace, context.links, snapshots, memory.agent, report),
        *_claims(workspace, report),
    ]
    migration.land(workspace, found, report)
    hidden = workspace.log.forgotten_ids() | workspace.purged().events
    for note in (each for each in context.events if each.kind == "think" and each.id not in hidden):
        if _OPEN_ITEM.search(note.text) and _OPEN_ITEM.search(body := masking.clean(note.text)):
            report.candidates.append(note._replace(text=text.clip(body, 300)))
    report.candidates.sort(key=lambda note: -note.time)
    return report


def _goals(workspace: Workspace, branch: str, goals: list[Event], report: Report) -> Iterator[Event]:
    """Each goal replaces the one before. A goal that was set in cairn is never displaced or given a rival."""
    standing = State(workspace.log, branch).goals()
    new = {goal.id for goal in workspace.log.lacking(goals)}
    if any(goal.marks.source != "h5i" for goal in standing):
        report.skipped["goals of branches that have a goal in cairn"] += len(new)
        yield from (goal for goal in goals if goal.id not in new)
        return
    ids = [goal.id for goal in goals]
    # An earlier import may have seen less of the history, and so have known the same goal by another id.
    strays = [goal.id for goal in standing if goal.id not in ids]
    for position, goal in enumerate(goals):
        earlier = ids[:position] if goal is goals[-1] else ids[:position][-1:]
        yield goal._replace(replaces=(*earlier, *(strays if goal is goals[-1] else ())))


def _commits(
    workspace: Workspace, linked: dict[str, Link], snapshots: list[Snapshot], agent: str, report: Report
) -> Iterator[Event]:
    memories = {each.code_commit: each for each in snapshots if each.code_commit}
    present = history.lookup(workspace.repo, [*linked, *memories])
    for oid in dict.fromkeys([*linked, *(oid for oid in memories if oid in present)]):
        identity, commit = events.derived_id("h5i", oid, "commit"), present.get(oid)
        if (recorded := links.recorded(workspace.log, oid)) and recorded.id != identity:
            report.skipped["links to commits that cairn recorded itself"] += 1
            continue
        link = linked.get(oid) or Link(oid, None, present[oid].time + clock.SECOND - 1, present[oid].author)
        yield Event(
            identity,
            "commit",
            link.time,
            text.clip(masking.clean(history.subject(commit)), 500) if commit else f"commit {oid[:8]}, made with h5i",
            author=commit.author if commit else link.author,
            branch=link.branch,
            head=commit.parents[0] if commit and commit.parents else None,
            key=oid,
            data={payloads.snapshot_key(agent): memories[oid].id} if oid in memories else {},
        ).with_payload(payloads.Marks(source="h5i"))


def _claims(workspace: Workspace, report: Report) -> Iterator[Event]:
    for path in sorted((workspace.repo.common_dir / ".h5i" / "claims").glob("*.json")):
        try:
            claim = events.parse_json(directory.read(path)[0].decode())
            paths = [each for each in claim["evidence_paths"] if history.is_plain_path(each)][:100]
            yield Event(
                events.derived_id("h5i", f"claim {claim['id']}", "observe"),
                "observe",
                clock.parse(claim["created_at"]),
                claim["text"].strip(),
                author=migration.label(claim.get("author")),
                branch=workspace.default_branch[0],
                files=dict.fromkeys(map(masking.clean, paths)),
            ).with_payload(payloads.Marks(source="h5i"))
        except (CairnError, OSError, ValueError, KeyError, TypeError, AttributeError):
            report.damaged["claims that cannot be read"] += 1
