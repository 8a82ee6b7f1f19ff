"""The index's tables, and how events get into them."""

import itertools
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from cairn.context import events, kinds, payloads
from cairn.context.events import Event
from cairn.context.index import crowding, cues
from cairn.context.index.selection import placeholders

COMMITTING = """(kind = 'act' AND instr(line, CAST('"message":' AS BLOB)))"""
MADE_HERE = "received IS NULL AND (captured = 0 OR kind = 'request')"
STATEMENTS = (
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    # `ended` is when the event was first replaced. Rows are never updated in place: a fuller form gets a new `seq`.
    # For a note's later form, `revised` is when that was written, and `author` who wrote it.
    """CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, kind TEXT NOT NULL, time INTEGER NOT NULL,
        branch TEXT NOT NULL, session TEXT, author TEXT, key TEXT, captured INTEGER NOT NULL,
        private INTEGER NOT NULL, received INTEGER, rank INTEGER NOT NULL, ended INTEGER,
        hidden INTEGER NOT NULL DEFAULT 0, revised INTEGER NOT NULL, line BLOB NOT NULL)""",
    "CREATE UNIQUE INDEX by_id ON events (id)",
    "CREATE INDEX by_time ON events (time)",
    "CREATE INDEX by_kind ON events (kind, time)",
    "CREATE INDEX by_branch ON events (kind, branch, time)",
    "CREATE INDEX by_session ON events (session, kind, time) WHERE session IS NOT NULL",
    "CREATE INDEX by_key ON events (key, kind, time) WHERE key IS NOT NULL",
    "CREATE INDEX by_arrival ON events (received) WHERE received IS NOT NULL AND captured = 0",
    "CREATE INDEX written ON events (kind, branch, time) WHERE captured = 0",
    f"CREATE INDEX made_here ON events (kind, author, time, private, hidden) WHERE {MADE_HERE}",
    "CREATE INDEX live ON events (kind, branch, time, private) WHERE ended IS NULL AND hidden = 0 AND captured = 0",
    "CREATE INDEX private_events ON events (time) WHERE private = 1",
    # How far `seq` had got at each tree of the log. It tells what came later without asking a clock.
    "CREATE TABLE levels (tree TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TABLE replaced (target TEXT, by TEXT, time INTEGER, hides INTEGER, PRIMARY KEY (target, by)) WITHOUT ROWID",
    "CREATE TABLE tags (tag TEXT, id TEXT, PRIMARY KEY (tag, id)) WITHOUT ROWID",
    # A finding comes from the events `source` and `other`, or else from the commit `oid`.
    """CREATE TABLE findings (
        row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, fingerprint TEXT NOT NULL, grade TEXT NOT NULL,
        time INTEGER NOT NULL, source TEXT, other TEXT, oid TEXT NOT NULL, session TEXT, line BLOB NOT NULL,
        UNIQUE (oid, id))""",
    "CREATE INDEX findings_by_time ON findings (oid, time)",
    "CREATE INDEX findings_by_session ON findings (session) WHERE session IS NOT NULL",
    "CREATE INDEX findings_by_id ON findings (id)",
    "CREATE TABLE read_commits (oid TEXT PRIMARY KEY) WITHOUT ROWID",
    crowding.TABLE,
    *cues.TABLES,
)
_INTO_EVENTS = """INTO events
    (id, kind, time, branch, session, author, key, captured, private, received, rank, revised, line) VALUES """
_ROW = "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT = f"INSERT {_INTO_EVENTS}{_ROW}"
_ROWS_AT_ONCE = 50
# With OR FAIL, SQLite keeps no journal to undo the statement by.
_INSERT_NEW = f"INSERT OR FAIL {_INTO_EVENTS}{', '.join([_ROW] * _ROWS_AT_ONCE)}"
_SETTLE = """UPDATE events SET (ended, hidden) = (SELECT min(time), max(hides) FROM replaced WHERE target = events.id)
    WHERE id = ? AND EXISTS (SELECT 1 FROM replaced WHERE target = events.id)"""
_NOTE_REPLACED = """INSERT INTO replaced VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET time = min(time, excluded.time), hides = max(hides, excluded.hides)"""
_PRIVATE_ENDINGS = """SELECT target, by FROM replaced
    CROSS JOIN events AS ending ON ending.id = by CROSS JOIN events AS note ON note.id = target
    WHERE NOT hides AND ending.private = 1 AND note.private = 0 AND note.kind != 'proposal'"""
_CHUNK = 2000
PLACED = "placed"
ASSIGNED = "assigned"
REWORDED = "reworded"
_UNMARKED = payloads.Marks()
_IN_CUES = ("request", "plan", "task", "reply", "report", "summary", "act", "test", "end")  # of sessions
_ENDING_EDITS = ("forget", *kinds.CLOSINGS)
_ONLY_END_THEIR_LIKE = ("goal", "task", "closing")


def tag(name: Literal["copy", "edit", "file", "patch", "branch_patch", "old", "pull_request"], value: object) -> str:
    return f"{name}:{value}"


def meta(db: sqlite3.Connection, name: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def parsed(line: bytes) -> Event:
    try:
        return events.from_line(line)
    except (ValueError, TypeError, AttributeError):
        raise sqlite3.DatabaseError("a row is damaged") from None


def insert(db: sqlite3.Connection, new_events: Iterable[tuple[Event, bytes]]) -> None:
    """Add events, each with its line, so that the outcome does not depend on their order."""
    stream = iter(new_events)
    while pairs := list(itertools.islice(stream, _CHUNK)):
        for start in range(0, len(pairs), _ROWS_AT_ONCE):
            _insert_some(db, pairs[start : start + _ROWS_AT_ONCE])
        chunk = [event for event, _ in pairs]
        tags = [(name, event.id) for event in chunk for name in _tags(event)]
        db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", tags)
        crowding.note(db, chunk)
        _settle(db, chunk)
        _outdate_cues(db, [*chunk, *_hide_quoting(db, chunk), *_end_edits(db, chunk)])


def _insert_some(db: sqlite3.Connection, pairs: list[tuple[Event, bytes]]) -> None:
    ids = list({event.id for event, _ in pairs})
    known = f"SELECT 1 FROM events WHERE id IN ({placeholders(ids)})"
    if len(ids) == _ROWS_AT_ONCE and not db.execute(known, ids).fetchall():
        db.execute(_INSERT_NEW, list(itertools.chain.from_iterable(itertools.starmap(_row, pairs))))
    else:
        for event, line in pairs:
            _insert_one(db, event, line)


def _row(event: Event, line: bytes) -> tuple[object, ...]:
    marks = _revision(event)
    where = (event.branch or "", event.session, marks.reviser or event.author, event.key)
    # sqlite3 looks for an adapter for each bool, and for no int.
    state = (int(event.captured), int(event.private), event.received, event.rank, marks.revised)
    return (event.id, event.kind, event.time, *where, *state, line)


def _insert_one(db: sqlite3.Connection, event: Event, line: bytes) -> None:
    row = _row(event, line)
    try:
        db.execute(_INSERT, row)
    except sqlite3.IntegrityError:
        rank, moment, other = db.execute("SELECT rank, time, line FROM events WHERE id = ?", (event.id,)).fetchone()
        # The fuller form wins, then the earlier, then the smaller line.
        if (-event.rank, event.time, line) < (-rank, moment, other):
            db.execute("DELETE FROM events WHERE id = ?", (event.id,))
            db.execute(_INSERT, row)


def _revision(event: Event) -> payloads.Marks:
    """Few events are revised, and reading every one's marks would slow a rebuild."""
    return event.marks if "revised" in event.data else _UNMARKED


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
    quoting = [event for event in chunk if event.data and event.marks.quoted]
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
    outdated = [(cues.NOTE, event.id) for event in changing if event.kind in kinds.KNOWLEDGE]
    outdated += [(cues.SESSION, event.session) for event in changing if event.session and event.kind in _IN_CUES]
    if retiring:
        outdated.append((cues.FINDING, ""))
    outdated += [cue for event in chunk if event.kind == "transition" for cue in _cues_judged_by(db, event)]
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


def _tags(event: Event) -> Iterator[str]:
    """Further names that an event is looked up by."""
    if not event.data and not event.files:
        return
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
        yield tag("pull_request", event.payload(payloads.Action).pull_request)
    elif not event.captured:
        yield from (tag("file", path) for path in event.files)
