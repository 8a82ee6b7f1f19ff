"""The searchable commit messages. They come from git, so only the index has them."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence

from cairn.base import clock
from cairn.context import events
from cairn.context.events import Event
from cairn.context.index import fulltext, terms
from cairn.context.index.database import Index
from cairn.context.index.fulltext import COMMITS, FINDINGS
from cairn.context.index.schema import meta, transaction
from cairn.git.records import Commit

_VERSION = "searched commits"
# A message goes with its commit's event, if that was forgotten or purged.
_IS_HIDDEN = "SELECT 1 FROM events WHERE events.id = {} AND (hidden OR events.rank = 0)"


def set_all(
    index: Index, version: str, reached: Callable[[], Sequence[str]], read: Callable[[Sequence[str]], Iterable[Commit]]
) -> None:
    """Make the searchable commits those of `version`. Nothing is called if they are that already."""

    def replace(db: sqlite3.Connection) -> None:
        fulltext.update(db)
        if meta(db, _VERSION) == version:
            return
        wanted = set(reached())
        with transaction(db):
            known = {oid for (oid,) in db.execute("SELECT oid FROM commit_messages")}
            for oid in known - wanted:
                _remove(db, oid)
            for commit in read(sorted(wanted - known)):
                _add(db, commit)
            db.execute("REPLACE INTO meta VALUES (?, ?)", (_VERSION, version))

    index.use(replace)


def matching(db: sqlite3.Connection, match: str) -> Iterable[tuple[int, float, Event]]:
    """Each with its rowid in `search` and its BM25, the best first. One that cairn saw being made has its branch."""
    sql = f"""SELECT search.rowid, -bm25(search) AS score, own.id, oid, coalesce(seen.time, own.time), own.author,
            branch, message
        FROM search CROSS JOIN commit_messages AS own ON row = search.rowid - {COMMITS}
        LEFT JOIN events AS seen ON seen.id = own.id
        WHERE search MATCH ? AND search.rowid > {COMMITS} AND search.rowid < {FINDINGS}
            AND NOT EXISTS ({_IS_HIDDEN.format("own.id")})
        ORDER BY score DESC, own.time DESC"""
    for row, score, event_id, oid, time, author, branch, message in db.execute(sql, (match,)).fetchall():
        subject, _, body = message.partition("\n")
        said = Event(event_id, "commit", time, subject.strip(), body.strip() or None, author)
        yield row, score, said._replace(branch=branch or None, key=oid, captured=True)


def _add(db: sqlite3.Connection, commit: Commit) -> None:
    event_id = events.derived_id("git", commit.oid, "commit")
    if db.execute(_IS_HIDDEN.format("?"), (event_id,)).fetchone():
        return
    words = terms.of_text(commit.message)
    time = min(commit.time, clock.FOREVER - 1)  # git takes any date
    values = (commit.oid, event_id, time, commit.author, commit.message, words)
    row = db.execute("INSERT INTO commit_messages VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0
    db.execute("INSERT INTO search (rowid, words) VALUES (?, ?)", (COMMITS + row, words))


def _remove(db: sqlite3.Connection, oid: str) -> None:
    db.execute(
        f"""INSERT INTO search (search, rowid, words)
        SELECT 'delete', {COMMITS} + row, words FROM commit_messages WHERE oid = ?""",
        (oid,),
    )
    db.execute("DELETE FROM commit_messages WHERE oid = ?", (oid,))
