"""What the full-text table holds of a query's words."""

import itertools
import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cairn.context.events import Event
from cairn.context.index import commit_messages
from cairn.context.index.filters import Filters
from cairn.context.index.fulltext import COMMITS, FINDINGS, Document
from cairn.context.index.schema import parsed

# Time grows with the terms and with the rows that have them. The commonest cost most and say least, so they go first.
_FEWEST_TERMS = 12
_MOST_TERMS = 256
_MOST_ROWS = 25_000
# A term is commonplace if this share of all texts has it, and at least so many. It then tells few of them apart.
_COMMONPLACE_SHARE = 0.2
_FEWEST_COMMONPLACE = 5000
# Of the events that have only such terms, the latest are scored: so many of any kind, and so many written ones.
_LATEST = 500
_MOST_COMBINED = 3  # so many again for each combination of these terms
_ANY_EVENT = f"search.rowid > 0 AND search.rowid < {COMMITS}"


class Terms(NamedTuple):
    rarity: dict[str, float]  # the rarest first
    of_row: dict[int, list[str]]  # by the row of `search` that has them
    commonplace: list[str]  # for these, `of_row` has only the events that are worth scoring

    @property
    def match(self) -> str:
        return " OR ".join(self.rarity)


class Match(NamedTuple):
    """An event, before it is worth reading."""

    row: int
    bm25: float
    session: str | None
    kind: str
    captured: bool
    ended: int | None
    time: int


class Other(NamedTuple):
    """A memory file, a commit's message or a finding."""

    row: int
    bm25: float
    source: Event | Document


def look_up(db: sqlite3.Connection, wanted: list[str], filters: Filters, limit: int) -> Terms:
    """Those of the terms that anything has, wherever in the query they stand."""
    counting = "SELECT count(*) FROM search WHERE search MATCH ?"
    counts = {term: db.execute(counting, (term,)).fetchone()[0] for term in wanted}
    total = db.execute("SELECT count(*) FROM search_docsize").fetchone()[0]
    found, room = Terms({}, defaultdict(list), []), _MOST_ROWS
    for term in sorted(filter(counts.get, wanted), key=counts.__getitem__)[:_MOST_TERMS]:
        room -= counts[term]
        if room < 0 and len(found.rarity) >= _FEWEST_TERMS:
            break
        found.rarity[term] = rarity(counts[term], total)
        if counts[term] >= max(_FEWEST_COMMONPLACE, total * _COMMONPLACE_SHARE):
            found.commonplace.append(term)
            continue
        for (row,) in db.execute("SELECT rowid FROM search WHERE search MATCH ?", (term,)):
            found.of_row[row].append(term)
    if found.commonplace:
        _add_commonplace(db, found, filters, max(_LATEST, limit))
    return found


def _add_commonplace(db: sqlite3.Connection, terms: Terms, filters: Filters, latest: int) -> None:
    """To the events that have a rarer term, to the latest ones, and to all that is no event."""
    rows = [*terms.of_row, *_latest(db, " OR ".join(terms.commonplace), filters, latest)]
    # Words that are each commonplace may seldom come together.
    for together in _combinations(terms.commonplace):
        rows += _last_indexed(db, " AND ".join(together), filters, latest)
    chosen = _among(rows)
    for term in terms.commonplace:
        for where, arguments in (chosen, ("search.rowid < 0", []), (f"search.rowid >= {COMMITS}", [])):
            for (row,) in db.execute(f"SELECT rowid FROM search WHERE search MATCH ? AND {where}", (term, *arguments)):
                terms.of_row[row].append(term)


def _combinations(commonplace: list[str]) -> list[tuple[str, ...]]:
    """Of the rarest few."""
    rarest = commonplace[:_MOST_COMBINED]
    return [each for size in range(2, len(rarest) + 1) for each in itertools.combinations(rarest, size)]


def _last_indexed(db: sqlite3.Connection, match: str, filters: Filters, limit: int, sort: str = "TRUE") -> list[int]:
    where, arguments = filters.conditions()
    sql = f"""SELECT seq FROM search CROSS JOIN events ON seq = search.rowid
        WHERE search MATCH ? AND {sort} AND {where} ORDER BY search.rowid DESC LIMIT ?"""
    return [row for (row,) in db.execute(sql, (match, *arguments, limit))]


def _latest(db: sqlite3.Connection, match: str, filters: Filters, limit: int) -> list[int]:
    """Written notes have a share of their own, or a few days of captured steps would crowd them out."""
    where, arguments = filters.conditions()
    written = "+search.rowid IN (SELECT seq FROM events INDEXED BY written WHERE captured = 0)"
    rows = _last_indexed(db, match, filters, limit) + _last_indexed(db, match, filters, limit, written)
    # Rows are in the order of indexing, which after an import or a rebuild is not that of time.
    sql = f"SELECT seq FROM events WHERE {where} ORDER BY time DESC LIMIT ?"
    return rows + [row for (row,) in db.execute(sql, (*arguments, limit))]


def _among(rows: Iterable[int]) -> tuple[str, list[object]]:
    """A condition for those of the rows that are events. The plus keeps FTS5 from searching anew for each."""
    of_events = [row for row in rows if 0 < row < COMMITS]
    sql = "search.rowid BETWEEN ? AND ? AND +search.rowid IN (SELECT value FROM json_each(?))"
    return sql, [min(of_events, default=1), max(of_events, default=0), json.dumps(of_events)]


def rarity(having: int, total: int) -> float:
    """BM25's inverse document frequency, in the form that stays above zero."""
    return math.log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))


def events(db: sqlite3.Connection, terms: Terms, filters: Filters) -> list[Match]:
    where, arguments = filters.conditions()
    rows, row_arguments = _among(terms.of_row) if terms.commonplace else (_ANY_EVENT, [])
    sql = f"""SELECT seq, -bm25(search), session, kind, captured, ended, time
        FROM search CROSS JOIN events ON seq = search.rowid
        WHERE search MATCH ? AND {rows} AND {where}"""
    return list(map(Match._make, db.execute(sql, (terms.match, *row_arguments, *arguments))))


def read(db: sqlite3.Connection, match: Match) -> Event | None:
    """None if another process has since put a fuller form in its place."""
    found = db.execute("SELECT line FROM events WHERE seq = ?", (match.row,)).fetchone()
    return parsed(found[0]) if found else None


def documents(db: sqlite3.Connection, terms: Terms, limit: int) -> list[Other]:
    sql = """SELECT search.rowid, -bm25(search) AS score, agent, path, text
        FROM search CROSS JOIN documents ON row = -search.rowid
        WHERE search MATCH ? AND search.rowid < 0 ORDER BY score DESC LIMIT ?"""
    return [
        Other(row, score, Document(agent, path.decode(errors="surrogateescape"), body))
        for row, score, agent, path, body in db.execute(sql, (terms.match, limit))
    ]


def commits(db: sqlite3.Connection, terms: Terms, filters: Filters, limit: int) -> list[Other]:
    found = commit_messages.matching(db, terms.match)
    admitted = (Other(row, score, message) for row, score, message in found if filters.admit(message))
    return list(itertools.islice(admitted, limit))


def findings(db: sqlite3.Connection, terms: Terms, limit: int) -> dict[int, tuple[float, str]]:
    """The BM25 and id of each, by its row in the table of findings."""
    sql = f"""SELECT row, -bm25(search) AS score, id FROM search CROSS JOIN findings ON row = search.rowid - {FINDINGS}
        WHERE search MATCH ? AND search.rowid > {FINDINGS} ORDER BY score DESC LIMIT ?"""
    return {row: (score, name) for row, score, name in db.execute(sql, (terms.match, limit))}


def session_lengths(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT session, characters FROM session_lengths"))
