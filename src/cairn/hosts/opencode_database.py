"""Read sessions from OpenCode's database, without writing to it or beside it."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.base import limits
from cairn.hosts.contract import UnreadableError
from cairn.hosts.fields import embedded, word

Record = dict[str, Any]

_WAIT_SECONDS = 2
# In SQLite's header, the format versions for writing and for reading.
_VERSIONS = slice(18, 20)
_WAL_VERSIONS = b"\2\2"
_MESSAGES = "SELECT id, CAST(data AS TEXT) FROM message WHERE session_id = ? ORDER BY id"
_PARTS = "SELECT id, CAST(data AS TEXT) FROM part WHERE message_id = ? ORDER BY id"
_SESSIONS = "SELECT id, parent_id, directory, time_created, permission FROM session"


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def sessions(self) -> list[Record]:
        """In the shape that an export gives them."""
        for query in (_MESSAGES, _PARTS):  # so that an unknown schema is told once, not for each session
            self._connection.execute(query, ("",))
        return self._sessions(_SESSIONS)

    def session(self, name: str) -> Record | None:
        return next(iter(self._sessions(f"{_SESSIONS} WHERE id = ?", name)), None)

    def children(self, name: str) -> list[Record]:
        return self._sessions(f"{_SESSIONS} WHERE parent_id = ? ORDER BY id", name)

    def _sessions(self, query: str, *arguments: str) -> list[Record]:
        found = []
        for name, parent, directory, created, permission in self._connection.execute(query, arguments):
            rules = embedded(f'{{"permission": {word(permission)}}}')
            found.append({"id": name, "parentID": parent, "directory": directory, "time": {"created": created}} | rules)
        return found

    def messages(self, session: str) -> Iterator[Record]:
        return self._rows(_MESSAGES, session)

    def parts(self, message: str) -> Iterator[Record]:
        return self._rows(_PARTS, message)

    def _rows(self, query: str, owner: str) -> Iterator[Record]:
        for name, data in self._connection.execute(query, (owner,)):
            if not (row := embedded(data)):
                raise sqlite3.DataError  # without it, what follows could be taken for part of another turn
            yield row | {"id": name}


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Database]:
    """All that is read in it is of one moment."""
    try:
        with contextlib.closing(_connect(path.resolve())) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.TRANSCRIPT_LINE_BYTES)
            connection.execute("BEGIN")
            yield Database(connection)
    except sqlite3.Error as error:
        raise UnreadableError(path, *_explained(error)) from None


def _connect(path: Path) -> sqlite3.Connection:
    """Even a read-only connection creates the -wal and -shm files. Unless both exist, nobody has the database open."""
    with open(path, "rb") as file:
        uses_wal = file.read(_VERSIONS.stop)[_VERSIONS] == _WAL_VERSIONS
    address = f"{path.as_uri()}?mode=ro"
    if not uses_wal or (os.path.exists(f"{path}-wal") and os.path.exists(f"{path}-shm")):
        return sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS)
    if not os.path.exists(f"{path}-wal"):
        return sqlite3.connect(f"{address}&immutable=1", uri=True)
    raise UnreadableError(path, "in a database that was not closed", "start OpenCode once, then try again")


def _explained(error: sqlite3.Error) -> tuple[str, str]:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return "in a database that is locked", "run `cairn capture session --all` when OpenCode is idle"
    if name == "SQLITE_ERROR":
        return "in a database whose tables cairn does not know", "the host's format may have changed; upgrade cairn"
    return "in a database that is damaged or holds an entry over 64 MiB", "try `opencode export ID`, and name that file"
