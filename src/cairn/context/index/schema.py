"""The index's tables. `insertion.py` fills them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from cairn.context import events
from cairn.context.events import Event
from cairn.context.index import crowding, cues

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
PLACED = "placed"
ASSIGNED = "assigned"
REWORDED = "reworded"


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
