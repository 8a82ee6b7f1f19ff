"""The event log of one clone. It is appended to here, and read through the index's lookups."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from cairn.base import clock
from cairn.base.errors import CairnError
from cairn.base.streams import pages
from cairn.clone.project import Project
from cairn.context import batches, events, payloads
from cairn.context.events import Event
from cairn.context.index.database import Index
from cairn.context.index.lookups import PAGE, Lookups, PrivacyLookups
from cairn.context.query import Query
from cairn.git import refs


class Log(Lookups):
    def __init__(self, project: Project) -> None:
        self._project = project
        self._repo = project.repo
        self.index = Index(project)
        self.for_privacy = PrivacyLookups(self.index)

    def record(self, new_events: Iterable[Event]) -> list[Event]:
        """Mask events made here and append those that are new. Returns them as they were stored."""
        fresh = self._after_restarts([events.cleaned(event) for event in self.lacking(new_events)])
        if self._append(fresh):
            with suppress(CairnError):  # of which `_append` has warned
                return self.index.as_shown(fresh)
        return fresh

    def adopt(self, new_events: Iterable[Event]) -> int:
        """Append the new ones among events from another log, as they are."""
        return self._append(self.lacking(new_events))

    def lacking(self, candidates: Iterable[Event]) -> Iterator[Event]:
        """The events that the log has no form of, or only a lesser one. Purged ones come out as stubs."""
        given: dict[str, int] = {}
        for page in pages(candidates, PAGE):
            purged = self._project.purged().events
            stored = self.ranks([event.id for event in page])
            for event in page:
                if purged and event.is_among(purged):
                    event = event.stub()
                if event.rank > max(stored.get(event.id, -1), given.get(event.id, -1)):
                    given[event.id] = event.rank
                    yield event

    def _after_restarts(self, fresh: list[Event]) -> list[Event]:
        """What is written now comes after its branch's restart, even if that is dated later by someone's clock."""
        if not fresh:
            return fresh
        ahead = self.select(Query(("restart",), since=clock.now()), oldest_first=True)
        marks = {restart.branch: payloads.Marks(placed=restart.time) for restart in ahead}
        return [event.with_payload(marks[event.branch]) if event.branch in marks else event for event in fresh]

    def _append(self, new_events: Iterable[Event]) -> int:
        files, total = batches.write(self._repo, new_events)
        if not files:
            return 0
        refs.update(self._repo, refs.CONTEXT, lambda tip: batches.commit_on(self._repo, tip, files, refs.CONTEXT))
        try:
            # The objects are loaded now, so this is cheap here and spares the next reader from loading them.
            self.index.refresh()
        except CairnError as error:
            self._project.warn(f"stored, but not indexed yet: {error}")
        return total
