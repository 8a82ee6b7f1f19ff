"""One agent session in a few lines."""

from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, text, values
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.sessions import Session
from cairn.sessions import intent, replies

_MOST_FILES = 50
REQUEST_CHARACTERS = 240
_OUTCOME_CHARACTERS = 560
_CLOSING_NOTE_CHARACTERS = 600


class SessionSummary(NamedTuple):
    id: str
    agent: str | None
    state: str  # finished, interrupted or running
    request: str
    summary: str
    files: tuple[str, ...]
    intent: str | None
    author: str | None
    branch: str | None
    time: datetime | None

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def summarize(session: Session) -> SessionSummary:
    last = session.last_event
    goal = session.intent.payload(payloads.Intent).intent if session.intent else None
    request = _telling_request(session)
    return SessionSummary(
        id=session.id,
        agent=last.agent if last else None,
        state=session.state,
        request=(asked(request) if request else "") or goal or "",
        summary=_outcome(session),
        files=tuple(session.files[:_MOST_FILES]),
        intent=goal,
        author=last.author if last else None,
        branch=(session.last_activity or last).branch if last else None,
        time=clock.to_datetime(last.time) if last else None,
    )


def asked(request: Event, characters: int = REQUEST_CHARACTERS) -> str:
    """The person's words on one line."""
    if intent.is_plan(request.text) and (title := intent.plan_title(request.text)):
        return f"implement the plan: {title}"
    words = intent.gist(request.text, characters, with_evidence=True)
    return words or text.clip(text.one_line(request.text[: 2 * characters]), characters)


def _telling_request(session: Session) -> Event | None:
    """The request that the summary answers; or, with no final reply, the last one."""
    if session.main_reply and not session.turn_is_open:
        return session.request_of(session.main_reply)
    return session.request


def _outcome(session: Session) -> str:
    if session.closing_note and session.closing_note.text:
        return text.clip(session.closing_note.text, _CLOSING_NOTE_CHARACTERS)
    summary = session.latest("summary")
    is_recap = summary is not None and summary.payload(payloads.Summary).about == "recap"
    if summary and is_recap and not session.is_after(session.last_activity, summary):
        return replies.outcome(summary.text, _OUTCOME_CHARACTERS)
    return replies.outcome(session.main_reply.text, _OUTCOME_CHARACTERS) if session.main_reply else ""
