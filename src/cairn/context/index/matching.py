"""What the full-text table holds of a query's words."""

import itertools
import math
import sqlite3
from collections import defaultdict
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


class Terms(NamedTuple):
    rarity: dict[str, float]  # the rarest first
    of_row: dict[int, list[str]]  # by the row of `search` that has them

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


def look_up(db: sqlite3.Connection, wanted: list[str]) -> Terms:
    """Those of the terms that anything has, wherever in the query they stand."""
    counting = "SELECT count(*) FROM search WHERE search MATCH ?"
    counts = {term: db.execute(counting, (term,)).fetchone()[0] for term in wanted}
    total = db.execute("SELECT count(*) FROM search_docsize").fetchone()[0]
    found, room = Terms({}, defaultdict(list)), _MOST_ROWS
    for term in sorted(filter(counts.get, wanted), key=counts.__getitem__)[:_MOST_TERMS]:
        room -= counts[term]
        if room < 0 and len(found.rarity) >= _FEWEST_TERMS:
            break
        found.rarity[term] = rarity(counts[term], total)
        for (row,) in db.execute("SELECT rowid FROM search WHERE search MATCH ?", (term,)):
            found.of_row[row].append(term)
    return found


def rarity(having: int, total: int) -> float:
    """BM25's inverse document frequency, in the form that stays above zero."""
    return math.log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))


def events(db: sqlite3.Connection, terms: Terms, filters: Filters) -> list[Match]:
    where, arguments = filters.conditions()
    sql = f"""SELECT seq, -bm25(search), session, kind, captured, ended, time
        FROM search CROSS JOIN events ON seq = search.rowid
        WHERE search MATCH ? AND search.rowid > 0 AND search.rowid < {COMMITS} AND {where}"""
    return list(map(Match._make, db.execute(sql, (terms.match, *arguments))))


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
