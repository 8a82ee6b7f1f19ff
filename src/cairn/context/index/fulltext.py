"""Ranked search of notes, sessions and memory, on SQLite's FTS5.

The full-text table is brought up to date only when someone searches, so writing a note never pays for it.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cairn.context import kinds, payloads
from cairn.context.events import Event
from cairn.context.index import terms
from cairn.context.index.schema import meta, parsed, transaction
from cairn.context.index.selection import placeholders
from cairn.context.log import Log
from cairn.context.query import Span

_TABLES = (
    "DROP TABLE IF EXISTS search",
    "DROP TABLE IF EXISTS documents",
    "CREATE VIRTUAL TABLE search USING fts5(words, content='', tokenize='porter unicode61 remove_diacritics 2')",
    # Memory files have negative rowids in `search`. A table without content needs the old words to delete a row.
    "CREATE TABLE documents (row INTEGER PRIMARY KEY, agent TEXT, path BLOB, text TEXT, words TEXT)",
)
_CANDIDATES = 300
_WITH_NEIGHBOURS = 40
_NEIGHBOURS = 3
_NEIGHBOUR_SHARE = 0.3
# What was written on purpose answers more questions than what was captured, whose weights are in the table of kinds.
_WRITTEN = 1.3
_REPLACED = 0.7
_TELLING = ("request", "reply", "think", *kinds.KNOWLEDGE, "observe", "act")


class Filters(NamedTuple):
    kinds: Sequence[str] = ()
    spans: Sequence[Span] | None = None
    author: str | None = None
    since: int = 0
    with_private: bool = True

    @property
    def admit_memory(self) -> bool:
        """Memory has no branch, author or date."""
        return not (self.spans or self.author or self.since) and (not self.kinds or "memory" in self.kinds)


class Document(NamedTuple):
    agent: str
    path: str
    text: str


class Hit(NamedTuple):
    score: float
    source: Event | Document


def search(log: Log, query: str, filters: Filters, limit: int) -> list[Hit]:
    if not (wanted := terms.of_query(query)):
        return []
    log.index.use(_update)
    hits = log.index.use(lambda db: _candidates(db, wanted, filters, max(_CANDIDATES, limit)))
    scores = {hit.source.id: hit for hit in hits if isinstance(hit.source, Event)}
    # A note is also found by the notes around it: an answer seldom repeats the words of its question.
    for neighbour, score in _lent(log, hits[:_WITH_NEIGHBOURS], filters):
        own = scores[neighbour.id].score if neighbour.id in scores else 0
        scores[neighbour.id] = Hit(own + score, neighbour)
    ranked = [*scores.values(), *(hit for hit in hits if isinstance(hit.source, Document))]
    return _distinct(sorted(ranked, key=_order))[:limit]


def set_documents(log: Log, agent: str, version: str, read: Callable[[], Iterable[Document]]) -> None:
    """Make an agent's searchable memory that of `version`. `read` is called only if it is not that already."""

    def replace(db: sqlite3.Connection) -> None:
        _update(db)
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


def _update(db: sqlite3.Connection) -> None:
    if meta(db, "searched") == db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0]:
        return
    with transaction(db):
        if (done := meta(db, "searched")) is None:
            for statement in _TABLES:
                db.execute(statement)
        rows = db.execute("SELECT seq, line FROM events WHERE seq > ?", (done or 0,))
        texts = ((seq, text_of(parsed(line))) for seq, line in rows)
        db.executemany(
            "INSERT INTO search (rowid, words) VALUES (?, ?)",
            ((seq, terms.of_text(body)) for seq, body in texts if body),
        )
        db.execute("REPLACE INTO meta SELECT 'searched', coalesce(max(seq), 0) FROM events")


def _candidates(db: sqlite3.Connection, wanted: list[str], filters: Filters, limit: int) -> list[Hit]:
    match = " OR ".join(wanted)
    where, arguments = _conditions(filters)
    sql = f"""SELECT seq, -bm25(search) AS score FROM search CROSS JOIN events ON seq = search.rowid
        WHERE search MATCH ? AND {where}
        ORDER BY score * (CASE captured WHEN 1 THEN 1 ELSE 2 END) DESC, time DESC LIMIT ?"""
    found = dict(db.execute(sql, (match, *arguments, limit)))
    if filters.admit_memory:
        sql = "SELECT rowid, -bm25(search) FROM search WHERE search MATCH ? AND rowid < 0 ORDER BY 2 DESC LIMIT ?"
        found |= dict(db.execute(sql, (match, limit)))
    if not found:
        return []
    # BM25 lets one rare word outweigh the rest of a question, so the share of its words that match counts too.
    among_found = f"SELECT rowid FROM search WHERE search MATCH ? AND +rowid IN ({','.join(map(str, found))})"
    words_matched = Counter(row for term in wanted for (row,) in db.execute(among_found, (term,)))
    hits = []
    for row, score in found.items():
        weight, source = _weighted_source(db, row)
        hits.append(Hit(score * weight * (words_matched[row] / len(wanted)) ** 0.5, source))
    return sorted(hits, key=_order)


def _weighted_source(db: sqlite3.Connection, row: int) -> tuple[float, Event | Document]:
    if row < 0:
        agent, path, body = db.execute("SELECT agent, path, text FROM documents WHERE row = ?", (-row,)).fetchone()
        return _WRITTEN, Document(agent, path.decode(errors="surrogateescape"), body)
    line, ended = db.execute("SELECT line, ended FROM events WHERE seq = ?", (row,)).fetchone()
    event = parsed(line)
    return _weight(event) * (_REPLACED if ended else 1), event


def _weight(event: Event) -> float:
    return kinds.of(event.kind).weight if event.captured else _WRITTEN


def _lent(log: Log, hits: list[Hit], filters: Filters) -> list[tuple[Event, float]]:
    """Each event near a hit in its session, with the best share of a score that one lends it."""
    neighbours: dict[str, Event] = {}
    shares: dict[str, float] = {}
    for score, event in hits:
        if not isinstance(event, Event) or not event.session:
            continue
        for earlier in (True, False):
            for distance, neighbour in enumerate(_nearest(log, event, filters, earlier)):
                if neighbour.text and neighbour.kind in (filters.kinds or _TELLING):
                    share = score * _NEIGHBOUR_SHARE * min(1, _weight(neighbour)) * 0.75**distance
                    neighbours[neighbour.id] = neighbour
                    shares[neighbour.id] = max(share, shares.get(neighbour.id, 0.0))
    return [(neighbour, shares[neighbour.id]) for neighbour in neighbours.values()]


def _nearest(log: Log, event: Event, filters: Filters, earlier: bool) -> list[Event]:
    """On one side of an event in its session, the nearest first."""
    where, arguments = _conditions(filters._replace(kinds=()))
    comparison, order = ("<", "DESC") if earlier else (">", "ASC")
    near: list[Event] = []
    for kind in _TELLING:
        written_only = "AND captured = 0" if kind in ("observe", "act") else ""
        sql = f"""SELECT line FROM events INDEXED BY by_session WHERE session = ? AND kind = ?
            AND time {comparison} ? AND {where} {written_only} ORDER BY time {order} LIMIT {_NEIGHBOURS}"""
        near += log.index.events(sql, (event.session, kind, event.time, *arguments))
    near.sort(key=lambda neighbour: (abs(neighbour.time - event.time), neighbour.id))
    return near[:_NEIGHBOURS]


def _conditions(filters: Filters) -> tuple[str, list[object]]:
    parts: list[tuple[str, Sequence[object]]] = [("hidden = 0 AND time >= ?", [filters.since])]
    if filters.kinds:
        parts.append((f"kind IN ({placeholders(filters.kinds)})", filters.kinds))
    if filters.spans:
        either = " OR ".join(["(branch = ? AND time >= ? AND time < ?)"] * len(filters.spans))
        parts.append(
            (f"({either})", [value for span in filters.spans for value in (span.branch, span.start, span.end)])
        )
    if filters.author:
        parts.append(("(instr(lower(author), lower(?)) OR instr(author, ?))", [filters.author] * 2))
    if not filters.with_private:
        parts.append(("private = 0", []))
    return " AND ".join(sql for sql, _ in parts), [value for _, values in parts for value in values]


def _order(hit: Hit) -> tuple[float, int, str]:
    source = hit.source
    return (-hit.score, -source.time, source.id) if isinstance(source, Event) else (-hit.score, 0, source.path)


def _distinct(hits: list[Hit]) -> list[Hit]:
    """An agent reads one file and runs one command many times."""
    found: dict[object, Hit] = {}
    for hit in hits:
        source = hit.source
        found.setdefault(source.text if isinstance(source, Event) and source.captured else id(source), hit)
    return list(found.values())
