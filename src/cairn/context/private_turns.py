"""Which captured events belong to a turn that wrote a private note, or wrote or opened a personal memory file.

A request is recorded before its turn has written anything, so this is worked out when events are about to leave. It
goes by time, which holds for every way of writing a note: one that comes through MCP does not know its session.
"""

import bisect
from collections.abc import Callable
from typing import NamedTuple

from cairn.base import clock
from cairn.context import payloads, sessions
from cairn.context.events import Event
from cairn.context.log import Log

# A turn that was cut off may have been in the middle of a long command.
UNFINISHED = clock.HOUR


class _Turns(NamedTuple):
    """A session's turns. Number 0 is whatever came before its first request."""

    starts: list[int]
    hushed: set[int]

    def at(self, moment: int) -> int:
        return bisect.bisect_right(self.starts, moment)


class PrivateTurns:
    """It reads only the sessions that it is asked about, and the private notes of their time."""

    def __init__(self, log: Log, is_personal: Callable[[str], bool], by_time: bool = True) -> None:
        """Without `by_time`, a note counts only for the session that it names or whose transcript shows it."""
        self._by_time = by_time
        self._log = log
        self._is_personal = is_personal
        self._lookups = log.for_privacy
        self._sessions: dict[str | None, _Turns] = {}

    def holds(self, event: Event) -> bool:
        """Whether the event is part of such a turn. A task is, for good, if it was first worded in one."""
        turns = self._turns(event.session)
        if not turns.hushed:
            return False
        return turns.at(self._first_worded(event) if event.kind == "task" else event.time) in turns.hushed

    def precedes(self, event: Event) -> bool:
        """Whether such a turn came earlier in the event's session."""
        turns = self._turns(event.session)
        return bool(turns.hushed) and min(turns.hushed) < turns.at(event.time)

    def _first_worded(self, task: Event) -> int:
        states = self._lookups.states_of(task)
        return min((state.time for state in states if state.text == task.text), default=task.time)

    def _turns(self, session: str | None) -> _Turns:
        if session not in self._sessions:
            self._sessions[session] = self._read(session)
        return self._sessions[session]

    def _read(self, session: str | None) -> _Turns:
        bounds = self._lookups.session_bounds(session)
        notes = self._lookups.private_notes(bounds[0], bounds[1] + UNFINISHED) if bounds else []
        if not notes:
            return _Turns([], set())
        happened = self._lookups.session_timeline(session)
        turns = _Turns([moment for moment, kind in happened if kind == "request"], set())
        ends: dict[int, int] = {}
        for moment, kind in happened:
            if kind not in ("start", "end", "summary"):
                ends[turns.at(moment)] = moment if kind == "reply" else moment + UNFINISHED
        for note in notes:
            number = turns.at(note.time)
            is_during_turn = self._by_time and not note.captured and note.time <= ends.get(number, -1)
            if (note.session == session or is_during_turn) and self._is_private(note):
                turns.hushed.add(number)
        if turns.hushed and self._log.has_setbacks(session, sessions.TELLING):
            return _Turns([], {0})  # the times do not tell its turns apart
        return turns

    def _is_private(self, note: Event) -> bool:
        """The mark of a write to memory, or of a `show`, is only as private as its files."""
        files = note.payload(payloads.Action).memory if note.captured else ()
        return not files or any(map(self._is_personal, files))
