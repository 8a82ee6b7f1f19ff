"""How events get into the index's tables, and what they do to those that are there."""

import itertools
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cairn.base.streams import pages
from cairn.context import kinds, payloads
from cairn.context.events import Event
from cairn.context.index import crowding, cues
from cairn.context.index.schema import ASSIGNED, PLACED, REWORDED, parsed, tag
from cairn.context.index.selection import placeholders

_INTO_EVENTS = """INTO events
    (id, kind, time, branch, session, author, key, captured, private, received, rank, revised, line) VALUES """
_ROW = "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT = f"INSERT {_INTO_EVENTS}{_ROW}"
_ROWS_AT_ONCE = 50
# With OR FAIL, SQLite keeps no journal to undo the statement by.
_INSERT_NEW = f"INSERT OR FAIL {_INTO_EVENTS}{', '.join([_ROW] * _ROWS_AT_ONCE)}"
# Of an event's forms the fuller wins, then the earlier, then the smaller line.
_DROP_LESSER_FORMS = """DELETE FROM events WHERE seq IN (SELECT seq FROM (
    SELECT seq, row_number() OVER (PARTITION BY id ORDER BY rank DESC, time, line, seq) AS place FROM events
    WHERE id IN (SELECT id FROM events GROUP BY id HAVING count(*) > 1)) WHERE place > 1)"""
_SETTLE = """UPDATE events SET (ended, hidden) = (SELECT min(time), max(hides) FROM replaced WHERE target = events.id)
    WHERE id = ? AND EXISTS (SELECT 1 FROM replaced WHERE target = events.id)"""
_NOTE_REPLACED = """INSERT INTO replaced VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET time = min(time, excluded.time), hides = max(hides, excluded.hides)"""
_PRIVATE_ENDINGS = """SELECT target, by FROM replaced
    CROSS JOIN events AS ending ON ending.id = by CROSS JOIN events AS note ON note.id = target
    WHERE NOT hides AND ending.private = 1 AND note.private = 0 AND note.kind != 'proposal'"""
_CHUNK = 2000
_LOADING_KILOBYTES = 16_000
_UNMARKED = payloads.Marks()
_IN_CUES = ("request", "plan", "task", "reply", "report", "summary", "act", "test", "end")  # of sessions
_ENDING_EDITS = ("forget", *kinds.CLOSINGS)
_ONLY_END_THEIR_LIKE = ("goal", "task", "closing")
Stored = tuple[Event, bytes]  # with its line


def add(db: sqlite3.Connection, new_events: Iterable[Stored]) -> None:
    """Add events so that the outcome does not depend on their order."""
    if db.execute("SELECT 1 FROM events LIMIT 1").fetchall():
        _insert(db, new_events)
    else:
        with _little_memory(db):
            _load(db, new_events)


@contextmanager
def _little_memory(db: sqlite3.Connection) -> Iterator[None]:
    """A load comes back to no page, and each of its sorts would take as much again as the cache may."""
    (usual,) = db.execute("PRAGMA cache_size").fetchone()
    db.execute(f"PRAGMA cache_size = -{_LOADING_KILOBYTES}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA cache_size = {usual}")


def _insert(db: sqlite3.Connection, new_events: Iterable[Stored]) -> None:
    for pairs in pages(new_events, _CHUNK):
        for some in pages(pairs, _ROWS_AT_ONCE):
            if _are_new(db, some):
                _append(db, some)
            else:
                for event, line in some:
                    _insert_one(db, event, line)
        chunk = [event for event, _ in pairs]
        _add_tags(db, chunk)
        crowding.note(db, chunk)
        _follow_links(db, chunk)


def _load(db: sqlite3.Connection, all_events: Iterable[Stored]) -> None:
    """Into an empty table. To sort each of its indexes once is much quicker than to grow it row by row."""
    indexes = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = 'events'").fetchall()
    for name, _ in indexes:
        db.execute(f'DROP INDEX "{name}"')
    # Following a link needs the indexes, so these events wait for them.
    db.execute("CREATE TEMP TABLE linked (line BLOB)")
    for pairs in pages(all_events, _CHUNK):
        for some in pages(pairs, _ROWS_AT_ONCE):
            _append(db, some)
        chunk = [event for event, _ in pairs]
        _add_tags(db, chunk)
        _outdate(db, _cues_of(chunk))
        db.executemany("INSERT INTO linked VALUES (?)", [(line,) for event, line in pairs if _has_links(event)])
    for _, statement in indexes:
        try:
            db.execute(statement)
        except sqlite3.IntegrityError:
            db.execute(_DROP_LESSER_FORMS)
            db.execute(statement)
    crowding.note_all(db)
    for rows in pages(db.execute("SELECT line FROM linked"), _CHUNK):
        _follow_links(db, [parsed(line) for (line,) in rows])
    db.execute("DROP TABLE linked")


def _are_new(db: sqlite3.Connection, pairs: list[Stored]) -> bool:
    ids = list({event.id for event, _ in pairs})
    known = f"SELECT 1 FROM events WHERE id IN ({placeholders(ids)})"
    return len(ids) == len(pairs) and not db.execute(known, ids).fetchall()


def _append(db: sqlite3.Connection, pairs: list[Stored]) -> None:
    rows = itertools.starmap(_row, pairs)
    if len(pairs) == _ROWS_AT_ONCE:
        db.execute(_INSERT_NEW, list(itertools.chain.from_iterable(rows)))
    else:
        db.executemany(_INSERT, rows)


def _row(event: Event, line: bytes) -> tuple[object, ...]:
    marks = _revision(event)
    return (
        event.id,
        event.kind,
        event.time,
        event.branch or "",
        event.session,
        marks.reviser or event.author,
        event.key,
        int(event.captured),  # sqlite3 looks for an adapter for each bool, and for no int
        int(event.private),
        event.received,
        event.rank,
        marks.revised,
        line,
    )


def _insert_one(db: sqlite3.Connection, event: Event, line: bytes) -> None:
    row = _row(event, line)
    try:
        db.execute(_INSERT, row)
    except sqlite3.IntegrityError:
        rank, moment, other = db.execute("SELECT rank, time, line FROM events WHERE id = ?", (event.id,)).fetchone()
        # The order of `_DROP_LESSER_FORMS`.
        if (-event.rank, event.time, line) < (-rank, moment, other):
            db.execute("DELETE FROM events WHERE id = ?", (event.id,))
            db.execute(_INSERT, row)


def _revision(event: Event) -> payloads.Marks:
    """Few events are revised, and reading every one's marks would slow a rebuild."""
    return event.marks if "revised" in event.data else _UNMARKED


def _has_links(event: Event) -> bool:
    """Whether `_follow_links` does more for it than to outdate its own cues."""
    return bool(event.replaces or "quotes" in event.data or event.kind == "transition")


def _follow_links(db: sqlite3.Connection, chunk: list[Event]) -> None:
    _settle(db, chunk)
    _outdate_cues(db, [*chunk, *_hide_quoting(db, chunk), *_end_edits(db, chunk)])


def _settle(db: sqlite3.Connection, chunk: list[Event]) -> None:
    """End what these events replace, and those of them that something had replaced before they came."""
    links = [
        (target, event.id, _revision(event).revised or event.time, event.kind == "forget")
        for event in chunk
        for target in event.replaces
    ]
    db.executemany(_NOTE_REPLACED, links)
    ids = [event.id for event in chunk]
    replaced_early = db.execute(f"SELECT target FROM replaced WHERE target IN ({placeholders(ids)})", ids).fetchall()
    db.executemany(_SETTLE, [*replaced_early, *((target,) for target, *_ in links)])


def has_private_endings(db: sqlite3.Connection) -> bool:
    return db.execute(f"{_PRIVATE_ENDINGS} LIMIT 1").fetchone() is not None


def drop_private_endings(db: sqlite3.Connection) -> None:
    """Only for a copy of the index."""
    links = db.execute(_PRIVATE_ENDINGS).fetchall()
    targets = [(target,) for target, _ in links]
    db.executemany("DELETE FROM replaced WHERE target = ? AND by = ?", links)
    db.executemany("UPDATE events SET ended = NULL WHERE id = ?", targets)
    db.executemany(_SETTLE, targets)


def _hide_quoting(db: sqlite3.Connection, chunk: list[Event]) -> list[Event]:
    """A `forget` names only the notes that its clone knew to quote the source, and one from version 0.1 names none."""
    quoting = [event for event in chunk if "quotes" in event.data and event.marks.quoted]
    for target in (target for event in chunk if event.kind == "forget" for target in event.replaces):
        rows = db.execute("SELECT line FROM tags CROSS JOIN events USING (id) WHERE tag = ?", (tag("copy", target),))
        quoting += (parsed(line) for (line,) in rows)
    hidden = []
    for note in quoting:
        sources = note.marks.quoted
        sql = f"SELECT ?, by, time, hides FROM replaced WHERE hides AND target IN ({placeholders(sources)})"
        if links := db.execute(sql, (note.id, *sources)).fetchall():
            db.executemany(_NOTE_REPLACED, links)
            db.execute(_SETTLE, (note.id,))
            hidden.append(note)
    return hidden


def _end_edits(db: sqlite3.Connection, chunk: list[Event]) -> list[Event]:
    """Only an open note can be edited, so an edit of one that is closed or hidden was made without sight of that."""
    edits = [event for event in chunk if event.replaces and event.edit_of]
    for target in (target for event in chunk if event.kind in _ENDING_EDITS for target in event.replaces):
        rows = db.execute("SELECT line FROM tags CROSS JOIN events USING (id) WHERE tag = ?", (tag("edit", target),))
        edits += (parsed(line) for (line,) in rows)
    ended = []
    for form in edits:
        sql = f"""SELECT ?, by, replaced.time, hides FROM replaced CROSS JOIN events ON id = by
            WHERE target IN (SELECT value FROM json_each(?)) AND kind IN ({placeholders(_ENDING_EDITS)})"""
        if links := db.execute(sql, (form.id, json.dumps(form.edit_of), *_ENDING_EDITS)).fetchall():
            db.executemany(_NOTE_REPLACED, links)
            db.execute(_SETTLE, (form.id,))
            ended.append(form)
    return ended


def _outdate_cues(db: sqlite3.Connection, chunk: list[Event]) -> None:
    """In the same transaction as the events, so that what was forgotten or replaced is never offered."""
    changing = list(chunk)
    retiring = [event for event in chunk if event.replaces and kinds.of(event.kind).role not in _ONLY_END_THEIR_LIKE]
    for target in (target for event in retiring for target in event.replaces):
        changing += (parsed(line) for (line,) in db.execute("SELECT line FROM events WHERE id = ?", (target,)))
    outdated = _cues_of(changing)
    if retiring:
        outdated.append((cues.FINDING, ""))
    outdated += [cue for event in chunk if event.kind == "transition" for cue in _cues_judged_by(db, event)]
    _outdate(db, outdated)


def _cues_of(changing: list[Event]) -> list[tuple[str, str]]:
    of_notes = [(cues.NOTE, event.id) for event in changing if event.kind in kinds.KNOWLEDGE]
    return of_notes + [(cues.SESSION, event.session) for event in changing if event.session and event.kind in _IN_CUES]


def _outdate(db: sqlite3.Connection, outdated: list[tuple[str, str]]) -> None:
    db.executemany("REPLACE INTO outdated_cues (sort, name) VALUES (?, ?)", dict.fromkeys(outdated))


def _cues_judged_by(db: sqlite3.Connection, event: Event) -> Iterator[tuple[str, str]]:
    """A cue says whether its session was set aside. Work that lands after all may be of any earlier try."""
    transition = event.payload(payloads.Transition)
    if transition.verdict not in kinds.SET_ASIDE and not transition.work:
        return
    rows = db.execute("SELECT line FROM events WHERE key IS ? AND kind = 'transition'", (event.key,))
    ledger = [parsed(line) for (line,) in rows]
    if not any(each.payload(payloads.Transition).verdict in kinds.SET_ASIDE for each in ledger):
        return
    start = min(each.payload(payloads.Transition).began or each.time for each in ledger)
    wanted = (*kinds.KNOWLEDGE, "request")
    sql = f"SELECT id, kind, session FROM events WHERE kind IN ({placeholders(wanted)}) AND time BETWEEN ? AND ?"
    for name, kind, session in db.execute(sql, (*wanted, start, event.time)).fetchall():
        if kind != "request":
            yield cues.NOTE, name
        elif session:
            yield cues.SESSION, session
    yield cues.FINDING, ""


def _add_tags(db: sqlite3.Connection, chunk: list[Event]) -> None:
    telling = [event for event in chunk if event.data or (event.files and not event.captured)]
    tags = [(name, event.id) for event in telling for name in _tags(event)]
    db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", tags)


def _tags(event: Event) -> Iterator[str]:
    """Further names that an event is looked up by."""
    marks = event.marks
    if marks != _UNMARKED:
        yield from (tag("copy", source) for source in (marks.copy, *marks.quoted) if source)
        yield from (tag("edit", earlier) for earlier in event.edit_of)
        if marks.placed:
            yield PLACED
        if marks.reworded:
            yield REWORDED
    if event.assignee:
        yield ASSIGNED
    if event.kind in kinds.GIT:
        change = event.payload(payloads.Rewrite)
        if change.patch:
            yield tag("patch", change.patch)
        if change.branch_patch:
            yield tag("branch_patch", change.branch_patch)
        yield from (tag("old", old) for old in change.old)
    elif "pull_request" in event.data:
        yield tag("pull_request", event.pull_request)
    elif not event.captured:
        yield from (tag("file", path) for path in event.files)
