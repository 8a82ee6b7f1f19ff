"""When private notes were written. A re-clone loses the notes, but reads their turns again from the transcripts."""

from typing import Annotated, Any, NamedTuple

from cairn.base import clock
from cairn.context import events
from cairn.context.events import Event
from cairn.sessions.lasting import LastingFile
from cairn.workspace import Workspace

_NAME = "private-times"
_Note = tuple[int, str]  # its time, and its session or ""


def _is_note(row: object) -> bool:
    match row:
        case [int(moment), str()]:
            return 0 <= moment < clock.FOREVER
    return False


class _Times(NamedTuple):
    notes: tuple[Annotated[tuple[Any, ...], _is_note], ...] = ()


def remember(workspace: Workspace) -> None:
    """Those of every private note in the log, however it got there."""
    if in_the_log := _in_the_log(workspace):
        # No lock, which a note never waits for: every catch-up makes good what a race has lost.
        file = _file(workspace)
        file.write(_Times(tuple(sorted(in_the_log | _kept(file)))))


def stand_ins(workspace: Workspace, since: int) -> list[Event]:
    """A private stub for each note from then on that the log does not have."""
    kept = {(moment, session) for moment, session in _kept(_file(workspace)) if moment >= since}
    if not kept:
        return []
    return [_stub(moment, session) for moment, session in sorted(kept - _in_the_log(workspace))]


def _stub(moment: int, session: str) -> Event:
    identity = events.derived_id(_NAME, f"{moment} {session}", "stub")
    return Event(identity, "stub", moment, session=session or None, private=True)


def _file(workspace: Workspace) -> LastingFile[_Times]:
    return LastingFile(workspace, _NAME, _Times)


def _in_the_log(workspace: Workspace) -> set[_Note]:
    return {(moment, session or "") for moment, session in workspace.log.for_privacy.written_private_notes()}


def _kept(file: LastingFile[_Times]) -> set[_Note]:
    return {note for copy in file.read_all() for note in copy.notes}
