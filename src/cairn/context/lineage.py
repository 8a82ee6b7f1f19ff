"""Which events belong to a branch, now that it may have been renamed, merged, or had its name used before.

A `restart` event cuts a name's history into lives. A `rename` joins two lives; a `merged` leads from one to another.
"""

import bisect
from collections import defaultdict

from cairn import clock
from cairn.context.events import Event
from cairn.context.log import Log, Query, Span


class Lineage:
    def __init__(self, log: Log, at: int = clock.FOREVER) -> None:
        self._at = at
        self._restarts: dict[str, list[int]] = defaultdict(list)
        self._renames: dict[Span, set[Span]] = defaultdict(set)
        self._renamed_to: dict[Span, str] = {}
        self._merges: dict[Span, list[Event]] = defaultdict(list)
        self._sources: dict[Span, dict[Span, int]] = defaultdict(dict)
        happened = log.select(Query(("restart", "rename", "merged"), until=at), oldest_first=True)
        for event in happened:
            if event.kind == "restart" and event.branch:
                self._restarts[event.branch].append(event.time)
        for event in happened:
            if not (source := event.word("from")) or not event.branch:
                continue
            # A merge may be noticed after its source's name was used again, so it says when that life was.
            old, new = self.life(source, event.number("as_of") or event.time), self.life(event.branch, event.time)
            if event.kind == "rename":
                self._renames[old].add(new)
                self._renames[new].add(old)
                self._renamed_to[old] = event.branch
                self._renamed_to.pop(new, None)
            elif event.kind == "merged":
                self._merges[old].append(event)
                self._sources[new][old] = event.time

    def life(self, branch: str | None, moment: int) -> Span:
        cuts = [0, *self._restarts.get(branch or "", ()), clock.FOREVER]
        position = max(1, bisect.bisect_right(cuts, min(moment, clock.FOREVER - 1)))
        return Span(branch or "", cuts[position - 1], cuts[position])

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
        return sorted(found, key=lambda event: (event.time, event.id))

    def renamed_to(self, branch: str) -> str | None:
        return self._renamed_to.get(self.life(branch, self._at))

    def _reach(self, start: set[Span]) -> list[Span]:
        found, frontier = set(start), list(start)
        while frontier:
            neighbours = self._renames.get(frontier.pop(), set())
            frontier += neighbours - found
            found |= neighbours
        return sorted(found)


def covers(spans: list[Span], event: Event) -> bool:
    return any(span.branch == (event.branch or "") and span.start <= event.time < span.end for span in spans)
