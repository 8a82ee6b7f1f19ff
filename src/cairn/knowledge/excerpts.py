"""An excerpt is what a signal finds in a text. With its source, it becomes a finding: an event that is never stored."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from cairn.context import events, payloads
from cairn.context.events import Event

Signal = Literal["plan", "answer", "commit", "cause", "refusal", "distill"]
QUOTED = "quoted"
CANDIDATE = "candidate"
_RELIABLE: tuple[Signal, ...] = ("plan", "answer", "commit")
# Raise it when a signal finds something else than before, so that every clone reads its sources again.
RULES = 3


class Excerpt(NamedTuple):
    signal: Signal
    kind: str
    text: str
    quote: str  # a stretch of the source, unchanged
    why: str | None = None
    place: int = 0  # where in the source it is
    also_quotes: str | None = None  # the id of another event whose words it holds


def finding(excerpt: Excerpt, source: Event, files: Iterable[str] = ()) -> Event:
    """It has two names, by its place and by its words. So a verdict on it outlasts a copy, or a change of the rules."""
    grade = QUOTED if excerpt.signal in _RELIABLE else CANDIDATE
    quote = " ".join(excerpt.quote.split())
    fingerprint = events.derived_id(without_pull_request(excerpt.text), quote, "finding")
    # A commit's message is the same after a rebase, and whether git or a session tells of it.
    place = events.derived_id(source.id, f"{excerpt.signal} {excerpt.place}", "finding")
    found = source._replace(
        id=fingerprint if excerpt.signal == "commit" else place,
        kind=excerpt.kind,
        text=excerpt.text,
        why=excerpt.why,
        key=fingerprint,
        captured=True,
        private=False,
        files=dict.fromkeys(files),
        data={},
    )
    found = found.with_payload(payloads.Finding(grade, excerpt.signal, excerpt.quote, excerpt.also_quotes))
    return found.with_payload(payloads.Marks(quotes=source.id))


def without_pull_request(subject: str) -> str:
    """A forge adds its number when it squashes a commit."""
    return re.sub(r"(?: \([#!]\d+\)){1,3}$", "", subject)


def names(found: Event) -> tuple[str, ...]:
    """The ids that a note has to replace to take its place."""
    return (found.id, found.key) if found.grade and found.key and found.key != found.id else (found.id,)
