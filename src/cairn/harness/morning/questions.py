"""What agents asked while nobody was there to answer."""

from collections.abc import Iterator, Sequence

from cairn.base.people import name_of
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.query import Query
from cairn.harness.morning.need import Need, remedy
from cairn.harness.morning.usage import Session, Transition

ASKED = "asked"


def in_replies(recent: Sequence[Transition]) -> Iterator[Need]:
    for event, said in recent:
        if said.verdict == ASKED:
            dismiss = remedy("dismiss", "cairn", "forget", event.short_id)
            yield Need("question", event.key, event.text, (dismiss,)).told_by(event)


def in_notes(log: Log, sessions: Sequence[Session]) -> Iterator[Need]:
    """They stay until someone closes them, whatever became of the feature."""
    if not sessions:
        return
    since = min(session.began for session in sessions)
    standing = Query(("message", "checkpoint", "todo"), since=since, live=True, captured=False)
    for note in log.select(standing, oldest_first=True):
        if (words := _question(note)) is None:
            continue
        if writer := next((session for session in reversed(sessions) if session.wrote(note)), None):
            close = remedy("close", "cairn", "capture", "done", note.short_id)
            yield Need("question", writer.first.event.key, words, (close,)).told_by(note)


def _question(note: Event) -> str | None:
    if note.kind == "checkpoint" and note.status == "blocked":
        return f"{note.key} is blocked: {note.text}" if note.text else f"{note.key} is blocked."
    if note.addressee:
        return f"For {name_of(note.addressee)}: {note.text or note.key}"
    return note.text if note.kind == "message" else None
