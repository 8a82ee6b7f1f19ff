"""Read the index as it is, for a repair. `Index` would first bring its rows in step with the damaged log."""

import contextlib
import sqlite3
from collections.abc import Iterator

from cairn.clone.project import Project
from cairn.context import events
from cairn.context.events import Event
from cairn.context.index.database import path_of


def tip(project: Project) -> str | None:
    """The commit of the log that the index was last in step with."""
    found = next(_column(project, "SELECT value FROM meta WHERE name = 'tip'"), None)
    return str(found) if found else None


def readable_events(project: Project) -> Iterator[Event]:
    for line in _column(project, "SELECT line FROM events ORDER BY seq"):
        with contextlib.suppress(ValueError):
            if isinstance(line, bytes):
                yield events.from_line(line)


def is_whole(project: Project) -> bool:
    return list(_column(project, "PRAGMA quick_check")) == ["ok"]


def _column(project: Project, sql: str) -> Iterator[object]:
    path = path_of(project)
    if not path.exists() or not project.writable:
        return
    with (
        contextlib.suppress(sqlite3.DatabaseError, UnicodeDecodeError),
        contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=60)) as db,
    ):
        for (value,) in db.execute(sql):
            yield value
