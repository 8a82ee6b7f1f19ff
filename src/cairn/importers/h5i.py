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
_CANDIDATE_CHARACTERS = 300
_SUBJECT_CHARACTERS = 500
_CLAIM_PATHS = 100


def load(workspace: Workspace, agent: str, dry_run: bool, progress: Callable[[int, int], None]) -> Report:
    repo = workspace.repo
    memory = workspace.memory(agent)
    report = Report("h5i", dry_run)
    if not (h5i_walk.tips(repo) or repo.refs(h5i_memory.REF) or h5i_memory.sidecars(repo).parent.is_dir()):
        raise NotFoundError(
            "this repository has no h5i history", "fetch it with `git fetch origin 'refs/h5i/*:refs/h5i/*'`"
        )
    context = Context(workspace, report)
    context.read(progress)
    snapshots = h5i_memory.take(memory, report)
    imported = [
        *context.events,
        *(goal for branch, goals in context.goals.items() for goal in _goals(workspace, branch, goals, report)),
        *_commits(workspace, context.links, snapshots, memory.agent, report),
        *_claims(workspace, report),
    ]
    migration.land(workspace, imported, report)
    report.candidates = sorted(_open_items(workspace, context.events), key=lambda note: -note.time)
    return report


def _open_items(workspace: Workspace, notes: list[Event]) -> Iterator[Event]:
    hidden = workspace.log.forgotten_ids() | workspace.purged().events
    for note in notes:
        if note.kind == "think" and note.id not in hidden and _OPEN_ITEM.search(note.text):
            body = masking.clean(note.text)
            if _OPEN_ITEM.search(body):
                yield note._replace(text=text.clip(body, _CANDIDATE_CHARACTERS))


def _goals(workspace: Workspace, branch: str, goals: list[Event], report: Report) -> Iterator[Event]:
    """Each goal replaces the one before. A goal that was set in cairn is never displaced or given a rival."""
    standing = State(workspace.log, branch).goals()
    new = {goal.id for goal in workspace.log.lacking(goals)}
    if any(goal.marks.source != "h5i" for goal in standing):
        report.skipped["goals of branches that have a goal in cairn"] += len(new)
        yield from (goal for goal in goals if goal.id not in new)
        return
    ids = {goal.id for goal in goals}
    # An earlier import may have seen less of the history, and so have known the same goal by another id.
    strays = [goal.id for goal in standing if goal.id not in ids]
    *earlier, latest = goals
    previous: tuple[str, ...] = ()
    for goal in earlier:
        yield goal._replace(replaces=previous)
        previous = (goal.id,)
    yield latest._replace(replaces=(*(goal.id for goal in earlier), *strays))


def _commits(
    workspace: Workspace, linked: dict[str, Link], snapshots: list[Snapshot], agent: str, report: Report
) -> Iterator[Event]:
    memories = {snapshot.code_commit: snapshot for snapshot in snapshots if snapshot.code_commit}
    present = history.lookup(workspace.repo, [*linked, *memories])
    for oid in dict.fromkeys([*linked, *(oid for oid in memories if oid in present)]):
        identity = events.derived_id("h5i", oid, "commit")
        recorded = links.recorded(workspace.log, oid)
        if recorded and recorded.id != identity:
            report.skipped["links to commits that cairn recorded itself"] += 1
            continue
        link = linked.get(oid) or Link(oid, None, present[oid].time + clock.SECOND - 1, present[oid].author)
        event = Event(
            identity,
            "commit",
            link.time,
            f"commit {oid[:8]}, made with h5i",
            author=link.author,
            branch=link.branch,
            key=oid,
            data={payloads.snapshot_key(agent): memories[oid].id} if oid in memories else {},
        )
        if commit := present.get(oid):
            event = event._replace(
                text=text.clip(history.shown_subject(commit), _SUBJECT_CHARACTERS),
                author=commit.author,
                head=commit.parents[0] if commit.parents else None,
            )
        yield event.with_payload(payloads.Marks(source="h5i"))


def _claims(workspace: Workspace, report: Report) -> Iterator[Event]:
    for path in sorted((workspace.repo.common_dir / ".h5i" / "claims").glob("*.json")):
        try:
            data, _mode = directory.read(path)
            claim = events.parse_json(data.decode())
            paths = [name for name in claim["evidence_paths"] if history.is_plain_path(name)][:_CLAIM_PATHS]
            yield Event(
                events.derived_id("h5i", f"claim {claim['id']}", "observe"),
                "observe",
                clock.parse(claim["created_at"]),
                claim["text"].strip(),
                author=migration.label(claim.get("author")),
                branch=workspace.default_branch.name,
                files=dict.fromkeys(map(masking.clean, paths)),
            ).with_payload(payloads.Marks(source="h5i"))
        except (CairnError, OSError, ValueError, KeyError, TypeError, AttributeError):
            report.damaged["claims that cannot be read"] += 1
