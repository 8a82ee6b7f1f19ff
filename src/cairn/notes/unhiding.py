"""Bring back a note that was hidden or retired."""

from cairn.base import ids
from cairn.base.errors import CairnError, NotFoundError
from cairn.context import forms, kinds
from cairn.context.events import Event
from cairn.notes import revising
from cairn.workspace import Workspace


def bring_back(workspace: Workspace, name: str) -> Event:
    """As a new form, because no version lets an event out of hiding."""
    log = workspace.log
    note = forms.latest(log, _named(workspace, name))
    short = note.short_id
    if log.is_live(note):
        raise CairnError(f"{short} is not hidden", f"`cairn show {short}` shows it")
    if error := revising.obstacle(workspace, note):
        raise error
    form = revising.again(workspace, note._replace(time=_last_time(workspace, note)))
    closings = revising.closings_of(workspace, note)
    if note.kind in kinds.KNOWLEDGE or not closings:
        return revising.store(workspace, form)
    if log.get([note.id]):
        raise CairnError(f"{short} is closed, not hidden", f"run `cairn capture reopen {short}`")
    # A task that was closed when it was hidden comes back closed.
    closing = revising.again(workspace, closings[0])._replace(replaces=(form.id,))
    return revising.store(workspace, form, [closing])


def _last_time(workspace: Workspace, note: Event) -> int:
    """Another clone may have later forms, which are only stubs here. Each is dated just after the one before."""
    last = note
    while later := [stub for stub in workspace.log.ending(last.id) if stub.time == last.time + 1]:
        last = later[0]
    return last.time


def _named(workspace: Workspace, name: str) -> Event:
    try:
        note = workspace.log.find(name, with_forgotten=True)
    except NotFoundError as error:
        raise NotFoundError(error.cause, "give a hidden note's id; what was purged cannot come back") from None
    if note.kind in kinds.CLOSINGS and note.replaces:
        closed = ids.short(workspace.log.index.marked(note.replaces[0]))
        raise CairnError(f"{note.short_id} only closes {closed}", "give that id")
    if not forms.is_written(note):
        raise CairnError(f"{note.short_id} is a {note.kind}, not a written note", "only those can be brought back")
    return note
