"""The questions that can be asked of the log. Forgotten events are left out, unless a question says otherwise."""

import heapq
import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from cairn.base import clock, text
from cairn.base.errors import CairnError, NotFoundError
from cairn.base.ids import listed
from cairn.base.streams import pages
from cairn.context import events, kinds
from cairn.context.events import Event, by_time
from cairn.context.index import schema
from cairn.context.index.database import Index
from cairn.context.index.schema import MADE_HERE
from cairn.context.index.selection import OUTSIDE_TURNS, each_conditions, placeholders, sources
from cairn.context.query import Query

PAGE = 500
_NO_LIMIT = -1
_MOST_TAGGED = 200
# A private note that was forgotten or purged since still counts.
_NOTES_AND_STUBS = (*kinds.NOTES, "stub")
_PRIVATE_NOTES = f"events INDEXED BY private_events WHERE private = 1 AND kind IN ({placeholders(_NOTES_AND_STUBS)})"
_CAPTURED_IN_SESSION = "events INDEXED BY by_session WHERE session = ? AND captured = 1"


class Lookups:
    index: Index

    def select(self, query: Query, limit: int | None = None, oldest_first: bool = False) -> list[Event]:
        """Newest first."""
        order = "ASC" if oldest_first else "DESC"
        streams = []
        for source, arguments in sources(query, ordered=True):
            sql = f"SELECT line FROM {source} ORDER BY time {order}, id {order} LIMIT ?"
            streams.append(self.index.events(sql, (*arguments, limit or _NO_LIMIT)))
        merged = heapq.merge(*streams, key=by_time, reverse=not oldest_first)
        # A standing note is found under each span of its branch's name.
        once = (next(same) for _, same in itertools.groupby(merged, lambda event: event.id))
        return list(itertools.islice(once, limit))

    def latest(self, query: Query) -> Event | None:
        return next(iter(self.select(query, 1)), None)

    def earliest(self, query: Query) -> Event | None:
        return next(iter(self.select(query, 1, oldest_first=True)), None)

    def most_recent(self, query: Query, limit: int) -> list[Event]:
        """As `select`, but an event that is dated ahead does not stay in front of those that came after it."""
        horizon = clock.horizon()
        found = self.select(query, limit)
        if found and found[0].time > horizon:
            found = [event for event in found if event.time > horizon]
            found += self.select(query._replace(until=horizon), limit)
        return sorted(found, key=lambda event: (self.believed_time(event), event.time), reverse=True)[:limit]

    def count(self, query: Query) -> int:
        if query.standing:
            return len(self.select(query))
        clauses = sources(query, ordered=False)
        return sum(self._number(f"SELECT count(*) FROM {source}", arguments) for source, arguments in clauses)

    def everything(self) -> Iterator[Event]:
        """Every event, forgotten ones and stubs too, oldest first and a page at a time."""
        after = (-clock.FOREVER, "")
        sql = f"SELECT line FROM events WHERE (time, id) > (?, ?) ORDER BY time, id LIMIT {PAGE * 4}"
        while page := self.index.stored_events(sql, after):
            yield from page
            after = by_time(page[-1])

    def among(self, query: Query, ids: Collection[str]) -> list[Event]:
        """Those of a few ids that the query selects, newest first."""
        sql = "SELECT line FROM (SELECT value AS wanted FROM json_each(?)) CROSS JOIN events ON id = wanted WHERE "
        found = []
        for conditions, arguments in each_conditions(query):
            found += self.index.events(sql + conditions, (json.dumps(list(ids)), *arguments))
        return sorted(found, key=by_time, reverse=True)

    def get(self, ids: Iterable[str]) -> dict[str, Event]:
        found: dict[str, Event] = {}
        for page in pages(ids, PAGE):
            sql = f"SELECT line FROM events WHERE id IN ({placeholders(page)}) AND hidden = 0 AND rank > 0"
            found |= {event.id: event for event in self.index.events(sql, page)}
        return found

    def find(self, abbreviation: str, with_forgotten: bool = False) -> Event:
        prefix, found = abbreviation.strip().lower(), []
        if re.fullmatch(r"[0-9a-f]+", prefix):
            sql = "SELECT line FROM events WHERE id >= ? AND id < ? AND rank > 0 AND hidden <= ? ORDER BY id LIMIT 4"
            found = self.index.events(sql, (prefix, prefix + "g", with_forgotten))
        if not found:
            raise NotFoundError(f"no note has the id {abbreviation}", "`cairn recall context log` lists them")
        if len(found) > 1:
            names = listed(event.id for event in found)
            raise CairnError(f"the id {abbreviation} is ambiguous ({names})", "give more of its digits")
        return found[0]

    def starting_with(self, prefix: str, limit: int) -> list[Event]:
        """The events whose ids begin with these lower-case hex digits."""
        sql = f"""SELECT line FROM events INDEXED BY by_id WHERE id >= ? AND id < ? AND hidden = 0
            AND kind NOT IN ({placeholders(kinds.MASKS)}) ORDER BY id LIMIT ?"""
        return self.index.events(sql, (prefix, prefix + "g", *kinds.MASKS, limit))

    def about_commits_starting_with(self, prefix: str, limit: int) -> list[Event]:
        """What was recorded of the commits whose ids begin with these digits."""
        sql = f"""SELECT line FROM events INDEXED BY by_key WHERE key >= ? AND key < ? AND hidden = 0
            AND kind IN ({placeholders(kinds.GIT)}) ORDER BY key, kind LIMIT ?"""
        return self.index.events(sql, (prefix, prefix + "g", *kinds.GIT, limit))

    def replacing(self, ids: Sequence[str]) -> list[Event]:
        """The events that replaced or closed any of a page of ids."""
        sql = f"SELECT by FROM replaced WHERE target IN ({placeholders(ids)}) AND NOT hides"
        return sorted(self.get(name for (name,) in self.index.rows(sql, ids)).values(), key=by_time)

    def ending(self, name: str) -> list[Event]:
        """All that replaced, closed or hid an event, forgotten ones and stubs too. Oldest first."""
        sql = "SELECT line FROM replaced CROSS JOIN events ON id = by WHERE target = ? ORDER BY events.time, id"
        return self.index.events(sql, (name,))

    def with_hidden(self, ids: Sequence[str]) -> list[Event]:
        """Those of the events that the log has, forgotten ones too."""
        sql = "SELECT line FROM json_each(?) AS wanted CROSS JOIN events ON events.id = wanted.value WHERE rank > 0"
        return self.index.events(sql, (json.dumps(list(ids)),))

    def assigned(self) -> list[Event]:
        """The open tasks of every branch that have an assignee."""
        sql = "SELECT line FROM tags CROSS JOIN events USING (id) WHERE tag = ? AND ended IS NULL AND captured = 0"
        return self.index.events(sql, (schema.ASSIGNED,))

    def reworded(self) -> list[Event]:
        """The forms of notes whose words came from an edit, forgotten ones too."""
        sql = "SELECT line FROM tags CROSS JOIN events USING (id) WHERE tag = ? AND rank > 0 ORDER BY time, id"
        return self.index.events(sql, (schema.REWORDED,))

    def authors(self) -> list[str]:
        """The latest first."""
        sql = "SELECT author FROM events WHERE author IS NOT NULL GROUP BY author ORDER BY max(time) DESC"
        return [author for (author,) in self.index.rows(sql, ())]

    def ranks(self, ids: Sequence[str]) -> dict[str, int]:
        """How full a form the log has of each of a page of events, if it has one."""
        return dict(self.index.rows(f"SELECT id, rank FROM events WHERE id IN ({placeholders(ids)})", ids))

    def has_key(self, kind: str, key: str) -> bool:
        """Forgotten events count too."""
        return bool(self.index.rows("SELECT 1 FROM events WHERE key = ? AND kind = ? LIMIT 1", (key, kind)))

    def is_live(self, event: Event) -> bool:
        return not self.index.rows("SELECT 1 FROM replaced WHERE target = ?", (event.id,))

    def latest_forms(self, name: str, at: int) -> list[str]:
        """The id itself or, if that had been replaced by then, the ids at the ends of the chain."""
        sql = """WITH RECURSIVE forms(id) AS (SELECT ?1 UNION SELECT by FROM replaced JOIN forms ON target = id
            AND time <= ?2) SELECT id FROM forms
            WHERE NOT EXISTS (SELECT 1 FROM replaced WHERE target = id AND time <= ?2)"""
        return [form for (form,) in self.index.rows(sql, (name, at))]

    def committing(self, session: str, since: int) -> list[Event]:
        """The session's commands that made a commit with a body."""
        source = f"events INDEXED BY by_session WHERE session = ? AND {schema.COMMITTING} AND time >= ? AND hidden = 0"
        return self.index.events(f"SELECT line FROM {source}", (session, since))

    def forgotten_ids(self) -> set[str]:
        return {target for (target,) in self.index.rows("SELECT target FROM replaced WHERE hides")}

    def with_same_text(self, source: str) -> list[Event]:
        """An event and those that repeat its text, forgotten ones too."""
        sql = "SELECT line FROM events WHERE rank > 0 AND (id = ? OR id IN (SELECT id FROM tags WHERE tag = ?))"
        return self.index.events(sql, (source, schema.tag("copy", source)))

    def edits_of(self, abbreviation: str) -> list[Event]:
        """The edits that go on from a form, which the log may lack. Forgotten ones too."""
        prefix = abbreviation.strip().lower()
        if not re.fullmatch(r"[0-9a-f]+", prefix):
            return []
        sql = "SELECT line FROM tags CROSS JOIN events USING (id) WHERE tag >= ? AND tag < ? AND rank > 0"
        return self.index.events(sql, (schema.tag("edit", prefix), schema.tag("edit", prefix + "g")))

    def naming_file(self, path: str, limit: int) -> list[Event]:
        return self._tagged(schema.tag("file", path), limit)

    def with_patch(self, patch: str | None, limit: int = _MOST_TAGGED) -> list[Event]:
        return self._tagged(schema.tag("patch", patch), limit) if patch else []

    def with_branch_patch(self, patch: str, limit: int) -> list[Event]:
        return self._tagged(schema.tag("branch_patch", patch), limit)

    def made_from(self, commit: str) -> list[Event]:
        """The rewrites and squashes that the commit went into."""
        return self._tagged(schema.tag("old", commit), _MOST_TAGGED)

    def opening_pull_request(self, number: str) -> list[Event]:
        return self._tagged(schema.tag("pull_request", number), 1)

    def placed(self) -> list[Event]:
        """Those that were written after their branch's restart, but are dated before it."""
        return self._tagged(schema.PLACED, _NO_LIMIT)

    def branches(self, wanted_kinds: Sequence[str], only_live: bool = False) -> set[str]:
        """The branches that have such events. It hops from one name to the next instead of reading every row."""
        source = "by_branch WHERE"
        if only_live:
            source = "live WHERE ended IS NULL AND hidden = 0 AND captured = 0 AND"
        first = f"SELECT min(branch) FROM events INDEXED BY {source} kind = ?1"
        sql = f"""WITH RECURSIVE names(name) AS ({first} UNION ALL SELECT ({first} AND branch > name) FROM names
            WHERE name IS NOT NULL) SELECT name FROM names WHERE name IS NOT NULL"""
        return {name for kind in wanted_kinds for (name,) in self.index.rows(sql, (kind,))}

    def believed_time(self, event: Event) -> int:
        """Its own time or, if that has not come yet, the latest that had when the event got here."""
        if not clock.is_ahead(event.time):
            return event.time
        sql = """SELECT time + 1 FROM events INDEXED BY by_time
            WHERE time <= ? AND seq < (SELECT seq FROM events WHERE id = ?) ORDER BY time DESC LIMIT 1"""
        return self._number(sql, (clock.horizon(), event.id))

    def has_come_after(self, moment: int) -> bool:
        """Whether any event is dated later, or any note was received later."""
        sql = """SELECT EXISTS (SELECT 1 FROM events INDEXED BY by_time WHERE time > ?)
            OR EXISTS (SELECT 1 FROM events INDEXED BY by_arrival WHERE received > ? AND captured = 0)"""
        return bool(self._number(sql, (moment, moment)))

    def made_here_between(self, start: int, end: int, limit: int) -> list[Event]:
        """Newest first, forgotten ones too."""
        sql = """SELECT line FROM events INDEXED BY by_time WHERE received IS NULL AND time BETWEEN ? AND ?
            ORDER BY time DESC LIMIT ?"""
        return self.index.events(sql, (start, end, limit))

    def last_made_here(self, wanted_kinds: Sequence[str], author: str) -> Event | None:
        sql = f"""SELECT line FROM events INDEXED BY made_here WHERE kind = ? AND {MADE_HERE} AND author = ?
            AND time <= ? ORDER BY time DESC LIMIT 1"""
        for until in (clock.now(), clock.FOREVER):  # if everything is dated ahead, it is our clock that is behind
            if found := [event for kind in wanted_kinds for event in self.index.events(sql, (kind, author, until))]:
                return max(found, key=lambda event: event.time)
        return None

    def count_written_since(self, moment: int, author: str, trees: Sequence[str]) -> int:
        """The author's notes, written in this clone, that the team is meant to see.

        `trees` are the log's own at that moment. Unless the index was rebuilt since, they answer instead of the clock.
        """
        level_of = "SELECT seq FROM levels WHERE tree = ?"
        levels = [level for tree in trees for (level,) in self.index.rows(level_of, (tree,))]
        source = "NOT INDEXED WHERE seq > ?" if levels else "INDEXED BY made_here WHERE time > ?"
        sql = f"""SELECT count(*) FROM events {source} AND {MADE_HERE}
            AND author = ? AND private = 0 AND hidden = 0 AND kind IN ({placeholders(kinds.NOTES)})"""
        return self._number(sql, (max(levels, default=moment), author, *kinds.NOTES))

    def received_since(self, last: Event, me: str, limit: int | None) -> tuple[list[Event], int]:
        """Others' standing notes that a pull has brought since that event, newest first; and how many there are."""
        # By the clock, or by the order of arrival in case that was wrong. A rebuilt index has that only to the second.
        later = """(received > ? AND received <= ?)
            OR (seq > (SELECT seq FROM events WHERE id = ?) AND received NOT BETWEEN ? AND ?)"""
        source = f"""events INDEXED BY by_arrival WHERE received IS NOT NULL AND ({later}) AND captured = 0
            AND hidden = 0 AND kind IN ({placeholders(kinds.NOTES)}) AND NOT instr(lower(coalesce(author, '')), ?)
            AND ended IS NULL AND (kind != 'message' OR coalesce(key, ?) = ?)"""
        bounds = (last.time, clock.now(), last.id, last.time - 2 * clock.SECOND, last.time)
        arguments = (*bounds, *kinds.NOTES, f"<{me}>", me, me)
        newest = f"SELECT line FROM {source} ORDER BY time DESC, id LIMIT ?"
        found = self.index.events(newest, (*arguments, limit or _NO_LIMIT))
        return found, self._number(f"SELECT count(*) FROM {source}", arguments)

    def session_count(self) -> int:
        return self._number("SELECT count(DISTINCT session) FROM events WHERE kind = 'request' AND hidden = 0")

    def sessions_starting_with(self, abbreviation: str, limit: int) -> list[str]:
        prefix = text.well_formed(abbreviation)
        sql = "SELECT DISTINCT session FROM events WHERE session >= ? AND session < ? ORDER BY session LIMIT ?"
        return [session for (session,) in self.index.rows(sql, (prefix, prefix + "\U0010ffff", limit))]

    def sessions_in_any_case(self, abbreviation: str) -> list[str]:
        """As `sessions_starting_with`, whatever the letters' case."""
        sql = """SELECT DISTINCT session FROM events INDEXED BY by_session
            WHERE session IS NOT NULL AND substr(session, 1, ?) = ? COLLATE NOCASE ORDER BY session"""
        return [session for (session,) in self.index.rows(sql, (len(abbreviation), abbreviation))]

    def has_setbacks(self, session: str | None, among_kinds: Sequence[str]) -> bool:
        sql = f"""SELECT 1 FROM events INDEXED BY by_session WHERE session = ?
            AND kind IN ({placeholders(among_kinds)}) AND instr(line, ?) LIMIT 1"""
        return bool(self.index.rows(sql, (session, *among_kinds, b'"setbacks":')))

    def _tagged(self, tag: str, limit: int) -> list[Event]:
        sql = """SELECT line FROM tags CROSS JOIN events USING (id) WHERE tag = ? AND hidden = 0
            ORDER BY time DESC, id DESC LIMIT ?"""
        return self.index.events(sql, (tag, limit))

    def _number(self, sql: str, arguments: Sequence[object] = ()) -> int:
        rows = self.index.rows(sql, arguments)
        return int(rows[0][0]) if rows else 0


class PrivacyLookups:
    """What the privacy rules go by. So these see forgotten events too, and what a screen would hide."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def session_bounds(self, session: str | None) -> tuple[int, int] | None:
        """The times of its first and last captured events."""
        first, last = self._index.rows(f"SELECT min(time), max(time) FROM {_CAPTURED_IN_SESSION}", (session,))[0]
        return None if first is None else (first, last)

    def session_timeline(self, session: str | None) -> list[tuple[int, str]]:
        """The time and kind of each captured event, oldest first. Each request here opens a turn."""
        sql = f"SELECT time, kind FROM {_CAPTURED_IN_SESSION} AND {OUTSIDE_TURNS} ORDER BY time"
        return self._index.rows(sql, (session,))

    def of_session(self, session: str) -> list[Event]:
        return self._events("events INDEXED BY by_session WHERE session = ? AND rank > 0 ORDER BY time", (session,))

    def sessionless_notes(self, start: int, end: int) -> list[Event]:
        """Without later forms, whose time is not when they were written."""
        source = f"""events INDEXED BY by_time WHERE time BETWEEN ? AND ? AND session IS NULL AND captured = 0
            AND revised = 0 AND kind IN ({placeholders(kinds.NOTES)}) ORDER BY time"""
        return self._events(source, (start, end, *kinds.NOTES))

    def repeating(self, sources: Sequence[str]) -> list[Event]:
        """The events that hold the words of any of these."""
        tags = json.dumps([schema.tag("copy", source) for source in sources])
        named = "SELECT id FROM tags WHERE tag IN (SELECT value FROM json_each(?))"
        return self._events(f"events WHERE rank > 0 AND id IN ({named})", (tags,))

    def states_of(self, task: Event) -> list[Event]:
        source = "events INDEXED BY by_key WHERE key = ? AND kind = 'task' AND session = ?"
        return self._events(source, (task.key, task.session))

    def private_notes(self, start: int, end: int) -> list[Event]:
        """Those that were written, and the marks that reading a transcript leaves where it sees one being written."""
        return self._events(f"{_PRIVATE_NOTES} AND time BETWEEN ? AND ?", (*_NOTES_AND_STUBS, start, end))

    def written_private_notes(self) -> list[tuple[int, str | None]]:
        """The time and session of each."""
        return self._index.rows(f"SELECT time, session FROM {_PRIVATE_NOTES} AND captured = 0", _NOTES_AND_STUBS)

    def vettings(self) -> list[Event]:
        return self._events("events INDEXED BY by_kind WHERE kind = 'vetted'", ())

    def _events(self, source: str, arguments: Sequence[object]) -> list[Event]:
        return [events.from_line(line) for (line,) in self._index.rows(f"SELECT line FROM {source}", arguments)]
