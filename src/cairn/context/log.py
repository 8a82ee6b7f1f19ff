"""The event log of one clone: appending to it and selecting from it."""

import heapq
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cairn.base import clock
from cairn.base.errors import CairnError, NotFoundError
from cairn.clone.project import Project
from cairn.context import batches, events, kinds, payloads
from cairn.context.events import Event
from cairn.context.index import MADE_HERE, Index
from cairn.git import refs

_PAGE = 500


class Span(NamedTuple):
    """A branch name over a stretch of time. The empty name stands for a detached HEAD."""

    branch: str
    start: int = 0
    end: int = clock.FOREVER
    # For wrong clocks, the ids of events that belong here although they are dated outside, and the reverse.
    also: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


class Query(NamedTuple):
    kinds: Sequence[str] = ()
    spans: Sequence[Span] | None = None
    session: str | None = None
    key: str | None = None
    since: int = 0
    until: int = clock.FOREVER
    # Only notes that nothing had replaced by `until`.
    live: bool = False
    captured: bool | None = None
    with_private: bool = True
    # The ids of notes that are known to have stood at `until`, whatever their times say.
    standing: Sequence[str] = ()


class Log:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._repo = project.repo
        self.index = Index(project)

    def record(self, new_events: Iterable[Event]) -> list[Event]:
        """Mask events made here and append those that are new. Returns them as they were stored."""
        fresh = self._placed([events.cleaned(event) for event in self.lacking(new_events)])
        self._append(fresh)
        return fresh

    def _placed(self, fresh: list[Event]) -> list[Event]:
        """What is written now comes after its branch's restart, even if that is dated later by someone's clock."""
        if not fresh:
            return fresh
        ahead = self.select(Query(("restart",), since=clock.now()), oldest_first=True)
        cuts = {restart.branch: restart.time for restart in ahead}
        return [
            event.with_payload(payloads.Marks(placed=cuts[event.branch])) if event.branch in cuts else event
            for event in fresh
        ]

    def adopt(self, new_events: Iterable[Event]) -> int:
        """Append the new ones among events from another log, as they are."""
        return self._append(self.lacking(new_events))

    def lacking(self, candidates: Iterable[Event]) -> Iterator[Event]:
        """The events that the log has no form of, or only a lesser one. Purged ones come out as stubs."""
        seen: dict[str, int] = {}
        stream = iter(candidates)
        while chunk := list(itertools.islice(stream, _PAGE)):
            purged = self._project.purged().events
            marks = ",".join("?" * len(chunk))
            known = dict(self.index.rows(f"SELECT id, rank FROM events WHERE id IN ({marks})", [e.id for e in chunk]))
            for candidate in chunk:
                event = candidate.stub() if purged and candidate.is_among(purged) else candidate
                if event.rank > max(known.get(event.id, -1), seen.get(event.id, -1)):
                    seen[event.id] = event.rank
                    yield event

    def _append(self, new_events: Iterable[Event]) -> int:
        files, total = batches.write(self._repo, new_events)
        if not files:
            return 0
        refs.update(self._repo, refs.CONTEXT, lambda tip: batches.commit_on(self._repo, tip, files, refs.CONTEXT))
        self.index.outdate()
        try:
            # The objects are loaded now, so this is cheap here and spares the next reader from loading them.
            self.index.rows("SELECT 1")
        except CairnError as error:
            self._project.warn(f"stored, but not indexed yet: {error}")
        return total

    def select(self, query: Query, limit: int | None = None, oldest_first: bool = False) -> list[Event]:
        """Matching events that are not forgotten, newest first."""
        order = "ASC" if oldest_first else "DESC"
        streams = [
            self.index.events(
                f"SELECT line FROM {source} ORDER BY time {order}, id {order} LIMIT ?", (*arguments, limit or -1)
            )
            for source, arguments in _sources(query, ordered=True)
        ]
        merged = heapq.merge(*streams, key=lambda event: (event.time, event.id), reverse=not oldest_first)
        # A standing note is found under each span of its branch's name.
        once = (next(same) for _, same in itertools.groupby(merged, lambda event: event.id))
        return list(itertools.islice(once, limit))

    def latest(self, query: Query) -> Event | None:
        return next(iter(self.select(query, 1)), None)

    def earliest(self, query: Query) -> Event | None:
        return next(iter(self.select(query, 1, oldest_first=True)), None)

    def count(self, query: Query) -> int:
        if query.standing:
            return len(self.select(query))
        return sum(
            self.index.rows(f"SELECT count(*) FROM {source}", arguments)[0][0]
            for source, arguments in _sources(query, ordered=False)
        )

    def count_written_since(self, moment: int, kinds: Sequence[str], author: str, trees: Sequence[str] = ()) -> int:
        """The author's notes, written in this clone, that the team is meant to see.

        `trees` are the log's own at that moment. Unless the index was rebuilt since, they answer instead of the clock.
        """
        levels = [row[0] for tree in trees for row in self.index.rows("SELECT seq FROM levels WHERE tree = ?", (tree,))]
        source = "NOT INDEXED WHERE seq > ?" if levels else "INDEXED BY made_here WHERE time > ?"
        sql = f"""SELECT count(*) FROM events {source} AND {MADE_HERE}
            AND author = ? AND private = 0 AND hidden = 0 AND kind IN ({",".join("?" * len(kinds))})"""
        return int(self.index.rows(sql, (max(levels, default=moment), author, *kinds))[0][0])

    def believed_time(self, event: Event) -> int:
        """Its own time or, if that has not come yet, the latest that had when the event got here."""
        if not clock.is_ahead(event.time):
            return event.time
        sql = """SELECT time FROM events INDEXED BY by_time
            WHERE time <= ? AND seq < (SELECT seq FROM events WHERE id = ?) ORDER BY time DESC LIMIT 1"""
        before = self.index.rows(sql, (clock.horizon(), event.id))
        return int(before[0][0]) + 1 if before else 0

    def most_recent(self, query: Query, limit: int) -> list[Event]:
        """As `select`, but an event that is dated ahead does not stay in front of those that came after it."""
        horizon = clock.horizon()
        found = self.select(query._replace(until=min(query.until, horizon)), limit)
        found += self.select(query._replace(since=max(query.since, horizon + 1)), limit)
        return sorted(found, key=lambda event: (self.believed_time(event), event.time), reverse=True)[:limit]

    def branches(self, kinds: Sequence[str], index: str = "by_branch") -> set[str]:
        """The branches that have such events. It hops from one name to the next instead of reading every row."""
        live = "AND ended IS NULL AND hidden = 0 AND captured = 0" if index == "live" else ""
        first = f"SELECT min(branch) FROM events INDEXED BY {index} WHERE kind = ?1 {live}"
        sql = f"""WITH RECURSIVE names(name) AS ({first} UNION ALL SELECT ({first} AND branch > name) FROM names
            WHERE name IS NOT NULL) SELECT name FROM names WHERE name IS NOT NULL"""
        return {row[0] for kind in kinds for row in self.index.rows(sql, (kind,))}

    def last_made_here(self, kinds: Sequence[str], author: str) -> Event | None:
        sql = f"""SELECT line FROM events INDEXED BY made_here WHERE kind = ? AND {MADE_HERE} AND author = ?
            AND time <= ? ORDER BY time DESC LIMIT 1"""
        for until in (clock.now(), clock.FOREVER):  # if everything is dated ahead, it is our clock that is behind
            if found := [event for kind in kinds for event in self.index.events(sql, (kind, author, until))]:
                return max(found, key=lambda event: event.time)
        return None

    def received_since(self, last: Event, kinds: Sequence[str], me: str, limit: int | None) -> tuple[list[Event], int]:
        """Other people's notes that a pull has brought since that event, newest first; and how many there are."""
        # By the clock, or by the order of arrival in case that was wrong. A rebuilt index has that only to the second.
        later = """(received > ? AND received <= ?)
            OR (seq > (SELECT seq FROM events WHERE id = ?) AND received NOT BETWEEN ? AND ?)"""
        source = f"""events INDEXED BY by_arrival WHERE received IS NOT NULL AND ({later}) AND captured = 0
            AND hidden = 0 AND kind IN ({",".join("?" * len(kinds))}) AND NOT instr(lower(coalesce(author, '')), ?)
            AND (kind != 'message' OR coalesce(key, ?) = ?)"""
        bounds = (last.time, clock.now(), last.id, last.time - 2 * clock.SECOND, last.time)
        arguments = (*bounds, *kinds, f"<{me}>", me, me)
        found = self.index.events(
            f"SELECT line FROM {source} ORDER BY time DESC, id LIMIT ?", (*arguments, limit or -1)
        )
        return found, self.index.rows(f"SELECT count(*) FROM {source}", arguments)[0][0]

    def get(self, ids: Iterable[str]) -> dict[str, Event]:
        """Events by id, leaving out forgotten ones."""
        found: dict[str, Event] = {}
        stream = iter(ids)
        while chunk := list(itertools.islice(stream, _PAGE)):
            sql = f"SELECT line FROM events WHERE id IN ({','.join('?' * len(chunk))}) AND hidden = 0 AND rank > 0"
            found |= {event.id: event for event in self.index.events(sql, chunk)}
        return found

    def with_same_text(self, source: str) -> list[Event]:
        """An event and those that repeat its text, forgotten ones too."""
        sql = "SELECT line FROM events WHERE rank > 0 AND (id = ? OR id IN (SELECT id FROM tags WHERE tag = ?))"
        return self.index.events(sql, (source, f"copy:{source}"))

    def tagged(self, tag: str, limit: int = 200) -> list[Event]:
        sql = """SELECT line FROM tags CROSS JOIN events USING (id) WHERE tag = ? AND hidden = 0
            ORDER BY time DESC, id DESC LIMIT ?"""
        return self.index.events(sql, (tag, limit))

    def has_key(self, kind: str, key: str) -> bool:
        """Forgotten events count too."""
        return bool(self.index.rows("SELECT 1 FROM events WHERE key = ? AND kind = ? LIMIT 1", (key, kind)))

    def is_live(self, event: Event) -> bool:
        return not self.index.rows("SELECT 1 FROM replaced WHERE target = ?", (event.id,))

    def forgotten_ids(self) -> set[str]:
        return {row[0] for row in self.index.rows("SELECT target FROM replaced WHERE hides")}

    def find(self, abbreviation: str, with_forgotten: bool = False) -> Event:
        prefix = abbreviation.strip().lower()
        sql = "SELECT line FROM events WHERE id >= ? AND id < ? AND rank > 0 AND hidden <= ? ORDER BY id LIMIT 4"
        valid = re.fullmatch(r"[0-9a-f]+", prefix)
        found = self.index.events(sql, (prefix, prefix + "g", with_forgotten)) if valid else []
        if not found:
            raise NotFoundError(f"no note has the id {abbreviation}", "`cairn recall context log` lists them")
        if len(found) > 1:
            names = ", ".join(event.id[:10] for event in found)
            raise CairnError(f"the id {abbreviation} is ambiguous ({names})", "give more of its digits")
        return found[0]

    def everything(self) -> Iterator[Event]:
        """Every event, forgotten ones and stubs too, oldest first and a page at a time."""
        after: tuple[int, str] = (-clock.FOREVER, "")
        sql = f"SELECT line FROM events WHERE (time, id) > (?, ?) ORDER BY time, id LIMIT {_PAGE * 4}"
        while page := self.index.events(sql, after):
            yield from page
            after = page[-1].time, page[-1].id


def _timely(query: Query, span: Span | None) -> tuple[str, list[object]]:
    """The condition on an event's times: within the span and the query's bounds, and not ended if it has to be live."""
    among = "id IN (SELECT value FROM json_each(?))"
    start, end = (span.start, span.end - 1) if span else (0, clock.FOREVER)
    condition = "time >= ? AND time <= ?"
    arguments: list[object] = [max(query.since, start), min(query.until, end)]
    if span and (span.also or span.without):
        condition = f"({condition} AND NOT {among} OR time >= ? AND time <= ? AND {among})"
        arguments += [json.dumps(span.without), query.since, query.until, json.dumps(span.also)]
    if query.live and query.until == clock.FOREVER:
        return f"{condition} AND ended IS NULL", arguments
    if query.live:
        condition += f" AND (ended IS NULL OR ended > {query.until})"
    if query.standing:
        return f"({condition} OR {among})", [*arguments, json.dumps(list(query.standing))]
    return condition, arguments


def _sources(query: Query, ordered: bool) -> Iterator[tuple[str, list[object]]]:
    """One FROM clause for each kind and span, so that each is a single range of one index."""
    for kind, span in itertools.product(query.kinds or (None,), (None,) if query.spans is None else query.spans):
        timely, arguments = _timely(query, span)
        terms = ["hidden = 0", timely]
        branch = span.branch if span else None
        for column, value in (("kind", kind), ("branch", branch), ("session", query.session), ("key", query.key)):
            if value is not None:
                terms.append(f"{column} = ?")
                arguments.append(value)
        if kind is None:
            terms.append(f"kind NOT IN {kinds.MASKS!r}")
        now = query.until == clock.FOREVER
        if query.live:
            terms.append("captured = 0")
        elif query.captured is not None:
            terms.append(f"captured = {int(query.captured)}")
        if not query.with_private:
            terms.append("private = 0")
        if query.key is not None:
            index = "by_key"
        elif query.session is not None:
            index = "by_session"
        elif kind is None:
            index = "by_time"
        elif query.live and now and (span or not ordered):
            index = "live"
        elif query.captured is False and not query.live and (span or not ordered):
            index = "written"
        else:
            index = "by_branch" if span else "by_kind"
        yield f"events INDEXED BY {index} WHERE {' AND '.join(terms)}", arguments
