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
from cairn.context.lineage import covers
from cairn.context.log import Log
from cairn.context.query import Span

_TABLES = (
    "DROP TABLE IF EXISTS search",
    "DROP TABLE IF EXISTS documents",
    "CREATE VIRTUAL TABLE search USING fts5(words, content='', tokenize='porter unicode61 remove_diacritics 2')",
    # Memory files have negative rowids in `search`. A table without content needs the old words to delete a row.
    "CREATE TABLE documents (row INTEGER PRIMARY KEY, agent TEXT, path BLOB, text TEXT, words TEXT)",
)
# The rowids in `search` of findings start here.
_FINDINGS = 2**48
_CANDIDATES = 300
_FINDING_WEIGHTS = {"quoted": 1.2, "candidate": 1.05}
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

    def admit(self, finding: Event) -> bool:
        is_by_author = not self.author or self.author.lower() in (finding.author or "").lower()
        is_on_branch = not self.spans or covers(list(self.spans), finding)
        is_of_kind = not self.kinds or finding.kind in self.kinds
        return is_by_author and is_on_branch and is_of_kind and finding.time >= self.since


class Document(NamedTuple):
    agent: str
    path: str
    text: str


class Hit(NamedTuple):
    score: float
    source: Event | Document


Standing = Callable[[list[int]], list[Event]]  # of these rows of the findings, those that stand


def search(log: Log, query: str, filters: Filters, limit: int, standing: Standing) -> list[Hit]:
    if not (wanted := terms.of_query(query)):
        return []
    log.index.use(_update)
    rows = log.index.use(lambda db: _matching_findings(db, wanted))
    found = [finding for finding in standing(list(rows)) if filters.admit(finding)] if rows else []
    by_id = {finding.id: finding for finding in found}
    findings = {row: (score, by_id[name]) for row, (score, name) in rows.items() if name in by_id}
    hits = log.index.use(lambda db: _candidates(db, wanted, filters, max(_CANDIDATES, limit), findings))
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
    _update_events(db)
    _update_findings(db)


def _update_findings(db: sqlite3.Connection) -> None:
    """A finding that was read again has a new row, and its old words match a row that is gone."""
    unsearched = "SELECT row, line FROM findings WHERE row > coalesce((SELECT value FROM meta WHERE name = ?), 0)"
    if db.execute(unsearched, ("searched findings",)).fetchone() is None:
        return
    with transaction(db):
        for row, line in db.execute(unsearched, ("searched findings",)).fetchall():
            words = terms.of_text(text_of(parsed(line)))
            db.execute("INSERT INTO search (rowid, words) VALUES (?, ?)", (_FINDINGS + row, words))
        db.execute("REPLACE INTO meta SELECT 'searched findings', max(row) FROM findings")


def _update_events(db: sqlite3.Connection) -> None:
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


def _matching_findings(db: sqlite3.Connection, wanted: list[str]) -> dict[int, tuple[float, str]]:
    """The score and id of each, by its row."""
    sql = f"""SELECT row, -bm25(search) AS score, id FROM search CROSS JOIN findings ON row = search.rowid - {_FINDINGS}
        WHERE search MATCH ? AND search.rowid > {_FINDINGS} ORDER BY score DESC LIMIT {_CANDIDATES}"""
    return {row: (score, name) for row, score, name in db.execute(sql, (" OR ".join(wanted),))}


def _candidates(
    db: sqlite3.Connection, wanted: list[str], filters: Filters, limit: int, findings: dict[int, tuple[float, Event]]
) -> list[Hit]:
    match = " OR ".join(wanted)
    where, arguments = _conditions(filters)
    sql = f"""SELECT seq, -bm25(search) AS score FROM search CROSS JOIN events ON seq = search.rowid
        WHERE search MATCH ? AND {where}
        ORDER BY score * (CASE captured WHEN 1 THEN 1 ELSE 2 END) DESC, time DESC LIMIT ?"""
    found = dict(db.execute(sql, (match, *arguments, limit)))
    if filters.admit_memory:
        sql = "SELECT rowid, -bm25(search) FROM search WHERE search MATCH ? AND rowid < 0 ORDER BY 2 DESC LIMIT ?"
        found |= dict(db.execute(sql, (match, limit)))
    found |= {_FINDINGS + row: score for row, (score, _) in findings.items()}
    if not found:
        return []
    # BM25 lets one rare word outweigh the rest of a question, so the share of its words that match counts too.
    among_found = f"SELECT rowid FROM search WHERE search MATCH ? AND +rowid IN ({','.join(map(str, found))})"
    words_matched = Counter(row for term in wanted for (row,) in db.execute(among_found, (term,)))
    hits = []
    for row, score in found.items():
        if row > _FINDINGS:
            source: Event | Document = findings[row - _FINDINGS][1]
            weight = _weight(findings[row - _FINDINGS][1])
        else:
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
    if event.grade:
        return _FINDING_WEIGHTS[event.grade]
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
    # A proposal is found as the candidate that is made of it.
    parts: list[tuple[str, Sequence[object]]] = [("hidden = 0 AND kind != 'proposal' AND time >= ?", [filters.since])]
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
    """An agent reads one file and runs one command many times. A finding stands for a source that has no more."""
    found: dict[object, Hit] = {}
    for hit in hits:
        source = hit.source
        name = source.text if isinstance(source, Event) and source.captured else id(source)
        if name not in found:
            found[name] = hit
        elif isinstance(source, Event) and source.grade:
            found[name] = found[name]._replace(source=source)
    return list(found.values())
