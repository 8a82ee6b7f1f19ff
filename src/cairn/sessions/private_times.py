"""When private notes were written. A re-clone loses the notes, but reads their turns again from the transcripts."""

from cairn.base import clock
from cairn.context import events
from cairn.context.events import Event
from cairn.sessions.lasting import LastingFile
from cairn.workspace import Workspace

_NAME = "private-times"


def remember(workspace: Workspace) -> None:
    """Those of every private note in the log, however it got there."""
    if in_the_log := _in_the_log(workspace):
        # No lock, which a note never waits for: every catch-up makes good what a race has lost.
        file = LastingFile(workspace, _NAME)
        file.write({"notes": [list(note) for note in sorted(in_the_log | _kept(file))]})


def stand_ins(workspace: Workspace, since: int) -> list[Event]:
    """A private stub for each note from then on that the log does not have."""
    kept = {note for note in _kept(LastingFile(workspace, _NAME)) if note[0] >= since}
    lost = kept - _in_the_log(workspace) if kept else set()
    return [
        Event(events.derived_id(_NAME, f"{moment} {session}", "stub"), "stub", moment, private=True)._replace(
            session=session or None
        )
        for moment, session in sorted(lost)
    ]


def _in_the_log(workspace: Workspace) -> set[tuple[int, str]]:
    return {(moment, session or "") for moment, session in workspace.log.for_privacy.written_private_notes()}


def _kept(file: LastingFile) -> set[tuple[int, str]]:
    found = set()
    for copy in file.read_all():
        listed = copy.get("notes")
        for entry in listed if isinstance(listed, list) else ():
            match entry:
                case [int(moment), str(session)] if 0 <= moment < clock.FOREVER:
                    found.add((moment, session))
    return found
