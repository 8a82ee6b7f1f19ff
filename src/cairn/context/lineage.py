"""Which events belong to a branch, now that it may have been renamed, merged, or had its name used before.

A `restart` event cuts a name's history into lives. A `rename` joins two lives; a `merged` leads from one to another.
"""

import bisect
from collections import defaultdict

from cairn.base import clock, patterns
from cairn.context import payloads
from cairn.context.events import Event, by_time
from cairn.context.log import Log
from cairn.context.query import Query, Span

_TEMPORARY = patterns.lazy(r"harness/[0-9a-f]{8}$")


class Lineage:
    def __init__(self, log: Log, at: int = clock.FOREVER) -> None:
        self._at = at
        self._restarts: dict[str, list[int]] = defaultdict(list)
        self._renames: dict[Span, set[Span]] = defaultdict(set)
        self._renamed_to: dict[Span, str] = {}
        self._merges: dict[Span, list[Event]] = defaultdict(list)
        self._sources: dict[Span, dict[Span, int]] = defaultdict(dict)
        self._links: dict[Span, int] = {}
        # For each name, the events that a wrong clock dated into another life, with a moment in the right one.
        self._moved: dict[str, dict[str, int]] = defaultdict(dict)
        self._lives: dict[tuple[str, int], Span] = {}
        happened = log.select(Query(("restart", "rename", "merged"), until=at), oldest_first=True)
        if restarts := [event for event in happened if event.kind == "restart" and event.branch]:
            self._cut(restarts, log.placed())
        for event in happened:
            self._link(event)

    def _cut(self, restarts: list[Event], placed: list[Event]) -> None:
        for event in placed:
            self._moved[event.branch or ""][event.id] = place(event)
        for restart in restarts:
            self._restarts[restart.branch or ""].append(restart.time)
            moved = self._moved[restart.branch or ""]
            for misdated in restart.payload(payloads.Restart).after:
                moved[misdated] = min(restart.time - 1, moved.get(misdated, clock.FOREVER))

    def _link(self, event: Event) -> None:
        link = event.payload(payloads.BranchLink)
        if not link.from_ or not event.branch:
            return
        # A merge may be noticed after its source's name was used again, so it says when that life was.
        as_of = link.as_of or event.time
        old, new = self.life(link.from_, as_of), self.life(event.branch, place(event))
        self._links[old] = max(as_of, self._links.get(old, 0))
        self._links[new] = max(place(event), self._links.get(new, 0))
        if event.kind == "rename":
            self._renames[old].add(new)
            self._renames[new].add(old)
            self._renamed_to[old] = event.branch
            self._renamed_to.pop(new, None)
        elif event.kind == "merged":
            self._merges[old].append(event)
            self._sources[new][old] = max(event.time, link.until, self._sources[new].get(old, 0))

    def life(self, branch: str | None, moment: int) -> Span:
        name = branch or ""
        cuts = [0, *self._restarts.get(name, ()), clock.FOREVER]
        position = max(1, bisect.bisect_right(cuts, min(moment, clock.FOREVER - 1)))
        start, end = cuts[position - 1], cuts[position]
        if (name, start) not in self._lives:
            moved = self._moved.get(name, {})
            also = {event_id for event_id, true_moment in moved.items() if start <= true_moment < end}
            self._lives[name, start] = Span(name, start, end, tuple(sorted(also)), tuple(sorted(moved.keys() - also)))
        return self._lives[name, start]

    def present(self, branch: str) -> int:
        """A moment in the name's present life: now, unless that life's start is dated later."""
        return max(clock.now(), self.life(branch, clock.FOREVER).start)

    def last_link(self, life: Span) -> int:
        """The latest moment by which a restart, rename or merge refers to that life."""
        return max(life.start, self._links.get(life, 0))

    def moment_of(self, event: Event) -> int:
        """A moment in the life that the event belongs to."""
        return self._moved.get(event.branch or "", {}).get(event.id, event.time)

    def spans(self, branch: str | None, moment: int | None = None) -> list[Span]:
        """The branch's own history, under each name that it has had."""
        return self._reach({self.life(branch, self._at if moment is None else moment)})

    def inherited(self, branch: str | None) -> list[Span]:
        """The histories of the branches that were merged into this one."""
        own = self.spans(branch)
        ends = dict.fromkeys(own, clock.FOREVER)
        frontier = list(own)
        while frontier:
            target = frontier.pop()
            for source, merged in self._sources.get(target, {}).items():
                # What was written on a branch after it was merged is still that branch's own.
                for span in self._reach({source}):
                    if merged > ends.get(span, 0):
                        ends[span] = merged
                        frontier.append(span)
        return sorted(span._replace(end=min(span.end, end)) for span, end in ends.items() if span not in own)

    def merges(self, branch: str | None, moment: int | None = None) -> list[Event]:
        """The times that the branch was merged into another, oldest first."""
        found = (event for span in self.spans(branch, moment) for event in self._merges.get(span, ()))
        return sorted(found, key=by_time)

    def renamed_to(self, branch: str) -> str | None:
        return self._renamed_to.get(self.life(branch, self._at))

    def _reach(self, start: set[Span]) -> list[Span]:
        found, frontier = set(start), list(start)
        while frontier:
            neighbours = self._renames.get(frontier.pop(), set())
            frontier += neighbours - found
            found |= neighbours
        return sorted(found)


def is_temporary(branch: str | None) -> bool:
    """Whether the harness made it for one session."""
    return bool(branch and _TEMPORARY.match(branch))


def place(event: Event) -> int:
    return max(event.time, event.marks.placed)


def covers(spans: list[Span], event: Event) -> bool:
    return any(
        event.id in span.also or (span.start <= event.time < span.end and event.id not in span.without)
        for span in spans
        if span.branch == (event.branch or "")
    )
