"""The few ids whose usual short form would name something else too. They are noted as they come, so no reader looks."""

import json
import sqlite3
from collections.abc import Iterable, Mapping

from cairn.base import ids
from cairn.base.records import is_oid
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.index.selection import placeholders

TABLE = "CREATE TABLE crowded (name TEXT PRIMARY KEY, needs INTEGER NOT NULL) WITHOUT ROWID"
# All that `show` finds in the index by its start. A commit's id is the key of its event.
_COLUMNS = (("events", "id"), ("findings", "id"), ("events", "session"), ("events", "key"))
# No name has more in common with it than the next in either direction.
_NEIGHBOURS = """SELECT value,
    (SELECT max({column}) FROM {table} WHERE {column} < value AND {column} >= substr(value, 1, ?2)) AS before,
    (SELECT min({column}) FROM {table} WHERE {column} > value AND {column} < substr(value, 1, ?2) || ?3) AS after
    FROM json_each(?1) WHERE before IS NOT NULL OR after IS NOT NULL"""
_STARTS_OF_OTHERS = """SELECT substr(key, 1, ?1) FROM events WHERE key IS NOT NULL
    UNION ALL SELECT substr(id, 1, ?1) FROM findings"""
_LAST_CHARACTER = "\U0010ffff"
_NOTE = "INSERT INTO crowded VALUES (?, ?) ON CONFLICT DO UPDATE SET needs = max(needs, excluded.needs)"


def note(db: sqlite3.Connection, added: Iterable[Event]) -> None:
    """After events or findings were inserted."""
    _note(db, {name for event in added for name in (event.id, event.session, event.commit) if name})


def note_all(db: sqlite3.Connection) -> None:
    """As `note` for every event. One pass over the sorted ids leaves only a few of them to look up."""
    names = {session for (session,) in db.execute("SELECT DISTINCT session FROM events WHERE session > ''")}
    keys = db.execute(f"SELECT key FROM events WHERE kind IN ({placeholders(kinds.GIT)})", kinds.GIT)
    names.update(key for (key,) in keys if is_oid(key))
    starts_of_others = {start for (start,) in db.execute(_STARTS_OF_OTHERS, (ids.DIGITS,))}
    earlier_start = None
    for (name,) in db.execute("SELECT id FROM events ORDER BY id"):
        start = name[: ids.DIGITS]
        if start == earlier_start or start in starts_of_others:
            names.add(name)
        earlier_start = start
    _note(db, names)


def _note(db: sqlite3.Connection, names: set[str]) -> None:
    arguments = (json.dumps(sorted(names)), ids.DIGITS, _LAST_CHARACTER)
    for table, column in _COLUMNS:
        if not db.execute(f"SELECT 1 FROM {table} WHERE {column} IS NOT NULL LIMIT 1").fetchall():
            continue
        sql = _NEIGHBOURS.format(table=table, column=column)
        for name, *neighbours in db.execute(sql, arguments).fetchall():
            for neighbour in filter(None, neighbours):
                needs = ids.needed(name, [neighbour])
                db.executemany(_NOTE, [(each, needs) for each in (name, neighbour) if needs > len(ids.short(each))])


def read(db: sqlite3.Connection) -> dict[str, str]:
    """Each one's marked form."""
    return {name: ids.crowded(name, needs) for name, needs in db.execute("SELECT name, needs FROM crowded")}


def marked(event: Event, crowded: Mapping[str, str]) -> Event:
    if event.id in crowded:
        event = event._replace(id=crowded[event.id])
    if event.session and event.session in crowded:
        event = event._replace(session=crowded[event.session])
    return event
