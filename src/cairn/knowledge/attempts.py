"""Which events belong to which session of the harness, and whether that session's work was set aside.

A session's events are its author's, on its branch, from when it began until the transition that ends it.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from cairn.base import clock
from cairn.base.people import email_of
from cairn.context import kinds, payloads
from cairn.context.events import Event, by_time
from cairn.context.index import findings
from cairn.context.index.findings import Wanted
from cairn.context.log import Log
from cairn.context.query import Query, Span
from cairn.knowledge import excerpts, reading

# What failed, and why, is as true after the work has gone.
LASTING = ("rejected", "lesson")
_LANDED = ("verified", "initialized")
# How version 0.1 ended a dead run's session when a person had gone on from it. Nothing was set aside then.
_LEFT_IN_PLACE = "its work was left in place"


class Attempt(NamedTuple):
    ending: Event
    branch: str
    began: int
    was_set_aside: bool
    work: str | None
    landing: Event | None = None  # the later transition by which work that was set aside landed after all

    @property
    def feature(self) -> str | None:
        return self.ending.key

    @property
    def is_discarded(self) -> bool:
        return self.was_set_aside and self.landing is None

    def during(self, *wanted: str) -> Query:
        """Other people's events are among these too; `holds` tells them apart."""
        return Query(wanted, [Span(self.branch)], since=self.began, until=self.ending.time)

    def holds(self, event: Event) -> bool:
        if event.branch != self.branch or not self.began <= event.time <= self.ending.time:
            return False
        # One person may run the harness on the same branch in two clones.
        is_same_clone = bool(event.received) == bool(self.ending.received)
        return is_same_clone and email_of(event.author) == email_of(self.ending.author)


class Attempts:
    """The ledger is read once, and only when something is asked."""

    def __init__(self, log: Log, at: int = clock.FOREVER) -> None:
        self._log = log
        self._at = at

    @cached_property
    def all(self) -> list[Attempt]:
        """Oldest first."""
        starts: dict[str | None, int] = {}
        landings: dict[str | None, Event] = {}
        found = []
        for event in self._log.select(Query(("transition",), until=self._at), oldest_first=True):
            transition = event.payload(payloads.Transition)
            if transition.verdict == "started":
                starts[event.session] = event.time
            elif transition.verdict in (*kinds.SET_ASIDE, *_LANDED):
                if transition.work and transition.verdict in _LANDED:
                    landings[transition.work] = event
                if attempt := _ended_by(event, transition, starts.pop(event.session, 0)):
                    found.append(attempt)
        return [each._replace(landing=landings.get(each.work)) if each.was_set_aside else each for each in found]

    @cached_property
    def set_aside(self) -> list[Attempt]:
        return [attempt for attempt in self.all if attempt.was_set_aside]

    @cached_property
    def _by_branch(self) -> dict[str | None, list[Attempt]]:
        by_branch: dict[str | None, list[Attempt]] = defaultdict(list)
        for attempt in self.set_aside:
            by_branch[attempt.branch].append(attempt)
        return by_branch

    def set_aside_with(self, event: Event) -> Attempt | None:
        """The event's session, if that was set aside, even if its work has landed since."""
        return next((attempt for attempt in self._by_branch.get(event.branch, ()) if attempt.holds(event)), None)

    def is_discarded(self, event: Event) -> bool:
        """Whether it is of a session whose work has not landed."""
        attempt = self.set_aside_with(event)
        return attempt is not None and attempt.is_discarded

    def is_void(self, event: Event) -> bool:
        """Whether it went with its session's work."""
        return event.kind not in LASTING and self.is_discarded(event)

    def landed_by(self, made: Event) -> list[Attempt]:
        """Those that were set aside, and that the commit of this `commit` event landed after all."""
        landings = {attempt.ending.id for attempt in self.all if not attempt.was_set_aside and attempt.holds(made)}
        return [
            attempt
            for attempt in self.set_aside
            if attempt.landing and (attempt.landing.head == made.commit or attempt.landing.id in landings)
        ]

    def tries_before(self, made: Event) -> list[Attempt]:
        """The discarded tries at the feature that a `commit` event's session built, since that was last built."""
        built = self.landed_by(made) or [each for each in self.all if not each.is_discarded and each.holds(made)]
        if not built:
            return []
        tries: list[Attempt] = []
        for attempt in self.all[: self.all.index(built[0])]:
            if attempt.feature == built[0].feature:
                tries = [*tries, attempt] if attempt.is_discarded else []
        return tries


def notes(log: Log, transition: Event) -> list[Event]:
    """The written notes and quoted findings of the session that a transition ends. Those that stand, oldest first."""
    ended = transition.payload(payloads.Transition)
    ledger = log.select(Query(("transition",), session=transition.session)) if transition.session else []
    starts = [event.time for event in ledger if event.payload(payloads.Transition).verdict == "started"]
    attempt = _ended_by(transition, ended, max((start for start in starts if start <= transition.time), default=0))
    if attempt is None:
        return []
    wanted = [kind for kind in kinds.NOTES if kind not in kinds.CLOSINGS]
    written = filter(log.is_live, log.select(attempt.during(*wanted)._replace(captured=False)))
    return sorted(filter(attempt.holds, [*written, *_quoted(log, attempt)]), key=by_time)


def _quoted(log: Log, attempt: Attempt) -> list[Event]:
    said = log.select(attempt.during("request", "reply", "plan")._replace(captured=True))
    sessions = sorted({event.session for event in said if event.session})
    if not sessions:
        return []
    reading.read_sessions(log)
    return findings.select(log.index, Wanted(grades=(excerpts.QUOTED,), sessions=sessions))


def _ended_by(event: Event, transition: payloads.Transition, started: int) -> Attempt | None:
    """Version 0.1 said neither when a session began nor where, so `started` is the time of its first transition."""
    began, branch = transition.began or started, transition.branch or event.branch
    if not began or not branch or _LEFT_IN_PLACE in event.text:
        return None
    return Attempt(event, branch, began, transition.verdict in kinds.SET_ASIDE, transition.work)
