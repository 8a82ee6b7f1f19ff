"""Which notes a session wrote. Gemini CLI's shell and MCP do not name the session, so those go by its turns."""

from typing import NamedTuple

from cairn.base import clock
from cairn.base.people import email_of
from cairn.context import sessions
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.private_turns import UNFINISHED
from cairn.context.query import Query


class Written(NamedTuple):
    certain: list[Event]  # with the forms that it gave other words
    doubtful: list[Event]


class _Turn(NamedTuple):
    start: int
    last_sign: int
    end: int  # the latest that it may have lasted


def beyond_its_events(log: Log, session: str) -> Written:
    """Those that do not have the session as their own."""
    reworded = log.reworded()
    written = Written([form for form in reworded if form.marks.reworded_in == session], [])
    turns, own = _turns(log, session), log.for_privacy.of_session(session)
    sign = next((event for event in own if event.captured), None)
    if not turns or sign is None:
        return written
    notes = [(note, note.time, note.agent) for note in log.for_privacy.sessionless_notes(turns[0].start, turns[-1].end)]
    notes += [(form, form.marks.reworded, form.marks.reworded_with) for form in reworded if not form.marks.reworded_in]
    has_true_times = not log.has_setbacks(session, sessions.TELLING)
    for note, moment, agent in notes:
        during = [turn for turn in turns if turn.start <= moment <= turn.end]
        if not during or not _is_same_person(note, sign) or agent not in (None, sign.agent):
            continue
        is_within = has_true_times and any(moment <= turn.last_sign for turn in during)
        is_same_clone = bool(note.received) == bool(sign.received)
        if agent and is_within and is_same_clone and not _has_rival(log, sign, moment):
            written.certain.append(note)
        else:
            written.doubtful.append(note)
    return written


def _turns(log: Log, session: str | None) -> list[_Turn]:
    turns: list[_Turn] = []
    for moment, kind in log.for_privacy.session_timeline(session):
        if kind == "request":
            turns.append(_Turn(moment, moment, moment + UNFINISHED))
        elif turns and kind == "end":
            turns[-1] = turns[-1]._replace(end=min(turns[-1].end, moment))
        elif turns and kind not in ("start", "summary"):
            turns[-1] = _Turn(turns[-1].start, moment, moment if kind == "reply" else moment + UNFINISHED)
    return turns


def _has_rival(log: Log, sign: Event, moment: int) -> bool:
    """Whether the same person had another session of that agent at work."""
    requests = log.select(Query(("request",), since=moment - clock.DAY, until=moment))
    alike = {event.session for event in requests if event.agent == sign.agent and _is_same_person(event, sign)}
    return any(turn.start <= moment <= turn.end for other in alike - {sign.session} for turn in _turns(log, other))


def _is_same_person(one: Event, other: Event) -> bool:
    return email_of(one.author) == email_of(other.author)
