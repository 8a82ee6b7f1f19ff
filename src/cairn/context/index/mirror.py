"""Read the whole log from the index, which tells an event's kind without its line being parsed.

The refs are the only truth, so the rows must prove that they are the log's lines: their checksum has to be the one that
was taken as those were read from git. It is not if a line is damaged or gone, or if an event has several forms.
The other columns are not checked, so they may keep an event back, but must never let one out.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from cairn.base.errors import CairnError
from cairn.base.progress import OnProgress
from cairn.context.events import Event
from cairn.context.index.schema import meta

# An event's id, its kind, its session or "", whether it is captured and in its fullest form, and its line.
Row = tuple[str, str, str, bool, bytes]
_ROWS = "SELECT id, kind, coalesce(session, ''), captured AND rank = 2, line FROM events ORDER BY seq"
_PAGE = 1000


def summed(db: sqlite3.Connection, from_git: Iterable[tuple[Event, bytes]]) -> Iterator[tuple[Event, bytes]]:
    """Pass on what is being indexed, and then add its lines to the checksum."""
    total = meta(db, "checksum") or 0
    for pair in from_git:
        total += zlib.crc32(pair[1])
        yield pair
    db.execute("REPLACE INTO meta VALUES ('checksum', ?)", (total,))


def rows(path: Path, tree: str | None, what: str, on_progress: OnProgress) -> Iterator[Row] | None:
    """One for each well-formed line in that tree of the log. None if the index at the path cannot prove that."""
    with suppress(sqlite3.Error, TypeError, UnicodeDecodeError), ExitStack() as cleanup:
        # A connection of its own keeps seeing the rows that it has checked, whoever writes meanwhile.
        db = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, isolation_level=None)
        cleanup.callback(db.close)
        db.execute("BEGIN")
        if meta(db, "tree") == tree and meta(db, "checksum") == _checksum_of_rows(db):
            cleanup.pop_all()
            return _read(db, what, on_progress)
    return None


def _checksum_of_rows(db: sqlite3.Connection) -> int:
    return sum(zlib.crc32(line) for (line,) in db.execute("SELECT line FROM events"))


def _read(db: sqlite3.Connection, what: str, on_progress: OnProgress) -> Iterator[Row]:
    with closing(db):
        try:
            (total,) = db.execute("SELECT count(*) FROM events").fetchone()
            cursor = db.execute(_ROWS)
            done = 0
            while page := cursor.fetchmany(_PAGE):
                on_progress(what, done, total)
                yield from page
                done += len(page)
            on_progress(what, total, total)
        except sqlite3.Error as error:
            raise CairnError(f"the index cannot be read ({error})", "run `cairn doctor`") from None
