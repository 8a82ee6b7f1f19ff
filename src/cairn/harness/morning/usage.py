"""The harness's sessions as the ledger has them, and what they used."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, values
from cairn.context import kinds, payloads
from cairn.context.events import Event

ENDINGS = ("initialized", "verified", *kinds.SET_ASIDE)
_UNKNOWN = "unknown"


class Transition(NamedTuple):
    event: Event
    said: payloads.Transition

    @classmethod
    def of(cls, event: Event) -> "Transition":
        return cls(event, event.payload(payloads.Transition))


class Session(NamedTuple):
    first: Transition
    ending: Transition | None  # None while it goes on, and after it was killed

    @property
    def last(self) -> Transition:
        return self.ending or self.first

    @property
    def began(self) -> int:
        return self.last.said.began or self.first.event.time

    def wrote(self, note: Event) -> bool:
        """By time and place, since a note that comes from a script or through MCP names no session."""
        branch = self.last.said.branch or self.first.said.branch or self.first.event.branch
        ended = self.ending.event.time if self.ending else clock.FOREVER
        return self.began <= note.time <= ended and (note.branch, note.author) == (branch, self.first.event.author)


class Usage(NamedTuple):
    """Sums over the sessions that gave a figure. None where none did."""

    sessions: int
    seconds: float | None
    cost_usd: float | None
    tokens_in: int | None
    tokens_out: int | None
    partial: tuple[str, ...]  # the sums that lack some session's figure

    @classmethod
    def of(cls, sessions: Sequence[Session]) -> "Usage":
        sums: dict[str, Any] = {}
        partial = []
        for name in ("seconds", "cost_usd", "tokens_in", "tokens_out"):
            figures = [getattr(session.last.said, name) for session in sessions]
            known = [figure for figure in figures if figure is not None]
            sums[name] = round(sum(known), 6) if known else None
            if 0 < len(known) < len(figures):
                partial.append(name)
        return cls(len(sessions), partial=tuple(partial), **sums)

    def in_words(self) -> tuple[str, ...]:
        """The time, the cost and the tokens in and out. A `+` marks a sum that lacks some session's figure."""
        words = {
            "seconds": _duration(self.seconds),
            "cost_usd": dollars(self.cost_usd),
            "tokens_in": _tokens(self.tokens_in),
            "tokens_out": _tokens(self.tokens_out),
        }
        return tuple(f"{said}+" if name in self.partial else said for name, said in words.items())

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class FeatureUsage(NamedTuple):
    feature: str | None  # None for the initializer
    outcome: str  # its latest verdict
    usage: Usage

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self, without=("usage",)) | self.usage.to_json()


class SessionUsage(NamedTuple):
    session: str
    feature: str | None
    verdict: str
    began: datetime
    seconds: float | None
    cost_usd: float | None
    tokens_in: int | None
    tokens_out: int | None

    @classmethod
    def of(cls, session: Session) -> "SessionUsage":
        event, said = session.last
        used = said.seconds, said.cost_usd, said.tokens_in, said.tokens_out
        return cls(event.session or "", event.key, said.verdict or "", clock.to_datetime(session.began), *used)

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def sessions_in(ledger: Iterable[Transition]) -> list[Session]:
    """Oldest first. Work that comes to the gate again has a further ending, which is no session."""
    by_id: dict[str, Session] = {}
    for transition in ledger:
        name, said = transition.event.session, transition.said
        if name is None:
            continue
        known = by_id.get(name)
        if said.verdict == "started" and known is None:
            by_id[name] = Session(transition, None)
        elif said.verdict in ENDINGS and known and known.ending is None:
            by_id[name] = known._replace(ending=transition)
        elif said.verdict in ENDINGS and known is None and said.began:
            by_id[name] = Session(transition, transition)
    return list(by_id.values())


def latest_by_feature(ledger: Iterable[Transition]) -> dict[str | None, Transition]:
    """What last became of each feature, and of the initializer under None."""
    telling = (*ENDINGS, "started", "gave-up", "never-failed")
    return {transition.event.key: transition for transition in ledger if transition.said.verdict in telling}


def by_feature(ledger: Sequence[Transition]) -> list[FeatureUsage]:
    """The dearest first, then the slowest."""
    grouped: dict[str | None, list[Session]] = defaultdict(list)
    for session in sessions_in(ledger):
        grouped[session.first.event.key].append(session)
    latest = latest_by_feature(ledger)
    rows = [FeatureUsage(name, latest[name].said.verdict or "", Usage.of(own)) for name, own in grouped.items()]
    return sorted(rows, key=lambda row: (-(row.usage.cost_usd or 0), -(row.usage.seconds or 0)))


def dollars(amount: float | None) -> str:
    if amount is None:
        return _UNKNOWN
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return _UNKNOWN
    if round(seconds) < 60:
        return f"{round(seconds)}s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m"


def _tokens(count: int | None) -> str:
    if count is None:
        return _UNKNOWN
    if count < 1000:
        return str(count)
    return f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1_000_000:.1f}M"
