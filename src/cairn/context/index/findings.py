"""The table of findings. They are worked out from events and commits, so only the index has them."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cairn.base import clock
from cairn.context import events, payloads
from cairn.context.events import Event
from cairn.context.index import crowding
from cairn.context.index.database import Index
from cairn.context.index.schema import COMMITTING, meta, parsed, transaction
from cairn.context.index.selection import placeholders

_AMONG = "IN (SELECT value FROM json_each(?))"
_IS_SHOWN = "(SELECT hidden = 0 AND rank > 0 FROM events WHERE events.id = {})"
# A finding has no life of its own: it goes when a source does, or when something replaces either of its names.
_HAS_SOURCES = f"(source IS NULL OR {_IS_SHOWN.format('source')}) AND (other IS NULL OR {_IS_SHOWN.format('other')})"
_IS_SETTLED = "EXISTS (SELECT 1 FROM replaced WHERE target IN (findings.id, fingerprint) AND replaced.time <= ?)"
_STANDS = f"{_HAS_SOURCES} AND NOT {_IS_SETTLED}"
ReadSession = Callable[[str, int, Sequence[Event]], Iterable[Event]]


class Wanted(NamedTuple):
    commits: Sequence[str] = ()  # those whose findings count
    grades: Sequence[str] = ()
    until: int = clock.FOREVER
    prefix: str = ""  # of the id
    rows: Sequence[int] | None = None
    sessions: Sequence[str] | None = None
    of_sessions: int | None = None  # at most so many from sessions, the newest
    with_any_commit: bool = False


def sources(finding: Event) -> list[str]:
    """The events whose words it holds. One that git gave has none."""
    said = finding.payload(payloads.Finding)
    own = finding.id if said.signal == "distill" else None
    return [name for name in (finding.marks.quotes, said.also_quotes or own) if name]


def update(index: Index, rules: int, source_kinds: Sequence[str], read: ReadSession) -> None:
    """Have each session that gained such an event read again, from that event's time."""
    last, done, by_rules = index.use(_progress)
    if by_rules != rules:
        index.use(lambda db: _start_over(db, rules))
        done = 0
    if done == last:
        return
    sql = f"""SELECT session, min(time) FROM events NOT INDEXED WHERE seq > ? AND session IS NOT NULL AND rank = 2
        AND (kind IN ({placeholders(source_kinds)}) OR {COMMITTING}) GROUP BY session"""
    new: list[Event] = []
    screen, index.screen = index.screen, None  # the table is for every reader
    try:
        for session, since in index.rows(sql, (done, *source_kinds)):
            earlier = index.events("SELECT line FROM findings WHERE session = ? ORDER BY time", (session,))
            new += read(session, since, earlier)
    finally:
        index.screen = screen

    def store(db: sqlite3.Connection) -> None:
        with transaction(db):
            if meta(db, "found") == done:  # or another process was quicker, or the index is a new one
                _insert(db, new)
                db.execute("REPLACE INTO meta VALUES ('found', ?)", (last,))

    index.use(store)
    index.outdate_crowding()


def unread_commits(index: Index, oids: Sequence[str]) -> list[str]:
    sql = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT oid FROM read_commits)"
    return [oid for (oid,) in index.rows(sql, (json.dumps(oids),))] if oids else []


def add_commits(index: Index, oids: Sequence[str], found: Sequence[Event]) -> None:
    def store(db: sqlite3.Connection) -> None:
        with transaction(db):
            _insert(db, found)
            db.executemany("INSERT OR IGNORE INTO read_commits VALUES (?)", zip(oids))

    index.use(store)
    index.outdate_crowding()


def select(index: Index, wanted: Wanted) -> list[Event]:
    """Those that stand. No screen is applied, since that judges events of the log."""
    where, arguments = _STANDS, list[object]((wanted.until,))
    if wanted.grades:
        where += f" AND grade IN ({placeholders(wanted.grades)})"
        arguments += wanted.grades
    if wanted.prefix:
        where += " AND substr(id, 1, ?) = ?"
        arguments += [len(wanted.prefix), wanted.prefix]
    if wanted.rows is not None:
        where += f" AND row {_AMONG}"
        arguments.append(json.dumps(wanted.rows))
    if wanted.sessions is not None:
        where += f" AND (session IS NULL OR session {_AMONG})"
        arguments.append(json.dumps(wanted.sessions))
    of_sessions = f"SELECT line FROM findings WHERE {where} AND oid = '' AND time <= ? ORDER BY time DESC LIMIT ?"
    found = index.rows(
        of_sessions, (*arguments, wanted.until, -1 if wanted.of_sessions is None else wanted.of_sessions)
    )
    if wanted.with_any_commit:
        found += index.rows(f"SELECT line FROM findings WHERE {where} AND oid != ''", arguments)
    elif wanted.commits:
        of_commits = f"SELECT line FROM findings WHERE {where} AND oid {_AMONG}"
        found += index.rows(of_commits, (*arguments, json.dumps(wanted.commits)))
    return index.as_shown(index.use(lambda _: [parsed(line) for (line,) in found]))


def settled(index: Index, until: int) -> list[Event]:
    """Those that had been kept, dropped or replaced by then."""
    return index.events(f"SELECT line FROM findings WHERE {_IS_SETTLED}", (until,))


def reviewed(index: Index, prefix: str) -> list[Event]:
    """Those with such an id that were kept, dropped or replaced, unless anything about them was forgotten."""
    is_hidden = f"""EXISTS (SELECT 1 FROM replaced WHERE target IN (findings.id, fingerprint)
        AND (hides OR NOT {_IS_SHOWN.format("replaced.by")}))"""
    where = f"substr(id, 1, ?) = ? AND {_HAS_SOURCES} AND {_IS_SETTLED} AND NOT {is_hidden}"
    return index.events(f"SELECT line FROM findings WHERE {where}", (len(prefix), prefix, clock.FOREVER))


def has(index: Index, prefix: str) -> bool:
    """Whether it stands or not."""
    return bool(index.rows("SELECT 1 FROM findings WHERE substr(id, 1, ?) = ?", (len(prefix), prefix)))


def _progress(db: sqlite3.Connection) -> tuple[int, int, int | None]:
    last = db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0]
    return last, meta(db, "found") or 0, meta(db, "finding rules")


def _start_over(db: sqlite3.Connection, rules: int) -> None:
    with transaction(db):
        db.execute("DELETE FROM findings")
        db.execute("DELETE FROM read_commits")
        db.execute("REPLACE INTO meta VALUES ('found', 0), ('finding rules', ?)", (rules,))


def _insert(db: sqlite3.Connection, found: Sequence[Event]) -> None:
    for finding in found:
        source, other, *_ = *sources(finding), None, None
        oid = "" if source else finding.head
        where = (source, other, oid, finding.session)
        db.execute(
            "REPLACE INTO findings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (finding.id, finding.key, finding.grade, finding.time, *where, events.to_line(finding)),
        )
    crowding.note(db, found)
