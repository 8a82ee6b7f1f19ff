"""Compare the workspace at two moments, and bring an earlier one back by writing new notes."""

from typing import NamedTuple

from cairn.base import clock
from cairn.base.errors import NotFoundError
from cairn.context import causality, events, kinds, links, payloads
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.context.query import Query
from cairn.context.state import State
from cairn.workspace import Workspace


class Difference(NamedTuple):
    added: list[Event]
    removed: list[Event]
    steps: list[Event]


def moment(workspace: Workspace, name: str) -> int:
    """The time of a code revision's snapshot, or the instant before a note."""
    if commit := workspace.repo.find_commit(name):
        return links.moment_of(workspace.log, workspace.repo, commit)
    try:
        return workspace.log.find(name).time - 1
    except NotFoundError:
        return links.moment_of(workspace.log, workspace.repo, workspace.repo.commit(name))


def compare(workspace: Workspace, start: int, end: int = clock.FOREVER) -> Difference:
    old = State(workspace.log, workspace.repo.branch(), start)
    new = State(workspace.log, workspace.repo.branch(), end)
    before = {_identity(note): note for note in old.standing()}
    after = {_identity(note): note for note in new.standing()}
    between = Query(kinds.STEPS, new.spans, since=min(start, end) + 1, until=max(start, end), captured=False)
    return Difference(
        [note for identity, note in after.items() if identity not in before],
        [note for identity, note in before.items() if identity not in after],
        workspace.log.select(between, oldest_first=True),
    )


def plan(workspace: Workspace, at: int) -> Difference:
    """What a restore adds and removes. Knowledge that other branches wrote is theirs, and stays."""
    state = State(workspace.log, workspace.repo.branch())
    change = compare(workspace, clock.FOREVER, at)
    spans = [*state.spans, *state.inherited]
    added = [note for note in change.added if covers(spans, note)]
    removed = [note for note in change.removed if covers(spans, note)]
    return Difference(added, removed, [])


def restore(workspace: Workspace, change: Difference) -> Event | None:
    """Returns the first event written: restoring to its id undoes this."""
    base = workspace.event("dropped")
    written = [base._replace(id=events.random_id(), replaces=(old.id,), private=old.private) for old in change.removed]
    state = State(workspace.log, base.branch)
    closings = workspace.log.select(state.completed())
    for old in change.added:
        # A task that comes back is no longer done, and a goal that does is no longer cleared.
        undone = [closing.id for closing in closings if old.id in closing.replaces]
        if old.kind == "goal":
            undone += [goal.id for goal in state.goals() if not goal.text]
        copy = old._replace(id=events.random_id(), time=base.time, replaces=tuple(undone), received=None)
        copy = copy.without("placed", "revised", "reviser", "edit_of")
        copy = copy.with_payload(payloads.Marks(copy=old.marks.copy or old.id))
        written.append(causality.with_predecessors(workspace.log, copy))
    return next(iter(workspace.log.record(written)), None)


def _identity(note: Event) -> tuple[object, ...]:
    """A note that a restore brought back is the same as its original."""
    return note.kind, note.key, note.text, note.why, note.status, note.assignee
