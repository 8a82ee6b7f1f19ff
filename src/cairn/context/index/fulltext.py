"""The searchable text of notes, sessions, findings and memory, in SQLite's FTS5.

The full-text table is brought up to date only when someone searches, so writing a note never pays for it.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.index import terms
from cairn.context.index.schema import meta, parsed, transaction
from cairn.context.log import Log

# Tables of another layout are made anew.
_LAYOUT = 2
_TABLES = (
    "DROP TABLE IF EXISTS search",
    "DROP TABLE IF EXISTS documents",
    "DROP TABLE IF EXISTS commit_messages",
    "DROP TABLE IF EXISTS session_lengths",
    "CREATE VIRTUAL TABLE search USING fts5(words, content='', tokenize='porter unicode61 remove_diacritics 2')",
    # A table without content needs the old words to delete a row.
    "CREATE TABLE documents (row INTEGER PRIMARY KEY, agent TEXT, path BLOB, text TEXT, words TEXT)",
    """CREATE TABLE commit_messages (
        row INTEGER PRIMARY KEY, oid TEXT UNIQUE, id TEXT, time INTEGER, author TEXT, message TEXT, words TEXT)""",
    "CREATE TABLE session_lengths (session TEXT PRIMARY KEY, characters INTEGER NOT NULL) WITHOUT ROWID",
    "DELETE FROM meta WHERE name LIKE 'searched%' OR name LIKE 'documents %'",
    f"REPLACE INTO meta VALUES ('search layout', {_LAYOUT})",
)
# One table holds all texts, so that their scores compare. An event's rowid there is its `seq`, a memory file's is
# negative, and those of commit messages and findings start here.
COMMITS = 2**47
FINDINGS = 2**48


class Document(NamedTuple):
    agent: str
    path: str
    text: str


def set_documents(log: Log, agent: str, version: str, read: Callable[[], Iterable[Document]]) -> None:
    """Make an agent's searchable memory that of `version`. `read` is called only if it is not that already."""

    def replace(db: sqlite3.Connection) -> None:
        update(db)
        if meta(db, f"documents {agent}") == version:
            return
        with transaction(db):
            db.execute(
                "INSERT INTO search (search, rowid, words) SELECT 'delete', -row, words FROM documents WHERE agent = ?",
                (agent,),
            )
            db.execute("DELETE FROM documents WHERE agent = ?", (agent,))
            for document in read():
                words = terms.of_text(f"{document.path.encode(errors='replace').decode()} {document.text}")
                values = (agent, document.path.encode(errors="surrogateescape"), document.text, words)
                row = db.execute("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)", values).lastrowid or 0
                db.execute("INSERT INTO search (rowid, words) VALUES (?, ?)", (-row, words))
            db.execute("REPLACE INTO meta VALUES (?, ?)", (f"documents {agent}", version))

    log.index.use(replace)


def text_of(source: Event | Document) -> str:
    if isinstance(source, Document):
        return source.text
    said = f"{source.text}: {source.why}" if source.why else source.text
    run = source.payload(payloads.TestRun)  # a command and a feature's check keep their output in the same field
    key = source.key if source.kind == "checkpoint" else None
    other_files = [path for path in source.files if path not in source.text]
    return "\n".join([*filter(None, (key, said, run.output)), *run.failed, *other_files])


def update(db: sqlite3.Connection) -> None:
    _make_tables(db)
    _update_events(db)
    _update_findings(db)


def _make_tables(db: sqlite3.Connection) -> None:
    if meta(db, "search layout") == _LAYOUT:
        return
    with transaction(db):
        if meta(db, "search layout") != _LAYOUT:  # or another process was quicker
            for statement in _TABLES:
                db.execute(statement)


def _update_findings(db: sqlite3.Connection) -> None:
    """A finding that was read again has a new row, and its old words match a row that is gone."""
    unsearched = "SELECT row, line FROM findings WHERE row > coalesce((SELECT value FROM meta WHERE name = ?), 0)"
    if db.execute(unsearched, ("searched findings",)).fetchone() is None:
        return
    with transaction(db):
        for row, line in db.execute(unsearched, ("searched findings",)).fetchall():
            words = terms.of_text(text_of(parsed(line)))
            db.execute("INSERT INTO search (rowid, words) VALUES (?, ?)", (FINDINGS + row, words))
        db.execute("REPLACE INTO meta SELECT 'searched findings', max(row) FROM findings")


def _update_events(db: sqlite3.Connection) -> None:
    if meta(db, "searched") == db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0]:
        return
    lengths: Counter[str] = Counter()

    def unsearched() -> Iterator[tuple[int, str]]:
        # A commit's message comes from git, which has all of it and knows whether a branch still reaches it.
        sql = "SELECT seq, line FROM events WHERE seq > ? AND kind != 'commit'"
        for seq, line in db.execute(sql, (meta(db, "searched") or 0,)):
            event = parsed(line)
            if body := text_of(event):
                if event.session:
                    lengths[event.session] += len(body)
                yield seq, terms.of_text(body)

    with transaction(db):
        db.executemany("INSERT INTO search (rowid, words) VALUES (?, ?)", unsearched())
        db.executemany(
            """INSERT INTO session_lengths VALUES (?, ?)
            ON CONFLICT DO UPDATE SET characters = characters + excluded.characters""",
            lengths.items(),
        )
        db.execute("REPLACE INTO meta SELECT 'searched', coalesce(max(seq), 0) FROM events")
