"""Writing the cues, and the list of those that are outdated."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from cairn.context.index import cues
from cairn.context.index.cues import Cues
from cairn.context.index.database import Index
from cairn.context.index.schema import meta, transaction

_COUNT = """INSERT INTO cue_counts VALUES (?, ?, ?)
    ON CONFLICT DO UPDATE SET sessions = sessions + excluded.sessions, knowledge = knowledge + excluded.knowledge"""
_Answer = TypeVar("_Answer")
_LAST_FINDING = "SELECT coalesce(max(row), 0) FROM findings"


class Cue(NamedTuple):
    name: str
    time: int
    item: Mapping[str, Any]
    strengths: Mapping[str, float]  # by word
    key_words: Collection[str]  # those that say what it is about
    edited: int = 0


class Outdated(NamedTuple):
    turn: int  # changes each time that it is outdated anew
    sort: str
    name: str


def ask(index: Index, question: Callable[[Cues], _Answer]) -> _Answer:
    """For whoever may wait for the index. The prompt's hook takes a `Glance`."""
    return index.use(lambda db: question(Cues(db)))


def outdated(index: Index, limit: int) -> list[Outdated]:
    """Knowledge before sessions, and the latest first."""
    sql = f"SELECT turn, sort, name FROM outdated_cues ORDER BY sort = '{cues.SESSION}', turn DESC LIMIT ?"
    return [Outdated(*row) for row in index.rows(sql, (limit,))]


def has_new_findings(db: sqlite3.Connection) -> bool:
    return bool(db.execute(_LAST_FINDING).fetchone()[0] != (meta(db, "cued findings") or 0))


def notice_new_findings(index: Index) -> None:
    def compare(db: sqlite3.Connection) -> None:
        if has_new_findings(db):
            with transaction(db):
                db.execute("REPLACE INTO outdated_cues (sort, name) VALUES (?, '')", (cues.FINDING,))
                db.execute(f"REPLACE INTO meta SELECT 'cued findings', ({_LAST_FINDING})")

    index.use(compare)


def notice_commits(index: Index, oids: Sequence[str]) -> None:
    """`oids` are the commits whose findings count."""
    digest = hashlib.sha256(" ".join(oids).encode()).hexdigest()

    def compare(db: sqlite3.Connection) -> None:
        if meta(db, "cued commits") != digest:
            with transaction(db):
                db.execute("REPLACE INTO outdated_cues (sort, name) VALUES (?, '')", (cues.FINDING,))
                db.execute("REPLACE INTO meta VALUES ('cued commits', ?)", (digest,))

    index.use(compare)


def items_of_findings(index: Index) -> dict[str, Any]:
    return {
        name: json.loads(item)
        for name, item in index.rows("SELECT name, item FROM cues WHERE sort = ?", (cues.FINDING,))
    }


def renew(index: Index, made: Iterable[tuple[Outdated, Sequence[str], Sequence[Cue]]]) -> None:
    """For each that was outdated: the names of the cues that go, and the cues that come."""
    listed = list(made)

    def store(db: sqlite3.Connection) -> None:
        with transaction(db):
            for due, gone, new in listed:
                # If it is not there, another process was quicker, or it was outdated again meanwhile.
                if db.execute("DELETE FROM outdated_cues WHERE (turn, sort, name) = (?, ?, ?)", due).rowcount:
                    for name in {*gone, *(cue.name for cue in new)}:
                        _remove(db, due.sort, name)
                    for cue in new:
                        _add(db, due.sort, cue)

    index.use(store)


def _add(db: sqlite3.Connection, sort: str, cue: Cue) -> None:
    words = list(cue.strengths)
    about = (sort, cue.name, cue.time, cue.edited, json.dumps(cue.item), json.dumps(words))
    row = db.execute("INSERT INTO cues VALUES (NULL, ?, ?, ?, ?, ?, ?)", about).lastrowid
    db.executemany(
        "INSERT INTO cue_words VALUES (?, ?, ?, ?, ?)",
        (
            (sort == cues.SESSION, word, row, strength, word in cue.key_words)
            for word, strength in cue.strengths.items()
        ),
    )
    _count(db, sort, words, 1)


def _remove(db: sqlite3.Connection, sort: str, name: str) -> None:
    for row, listed in db.execute("SELECT row, words FROM cues WHERE sort = ? AND name = ?", (sort, name)).fetchall():
        words = json.loads(listed)
        db.executemany(
            "DELETE FROM cue_words WHERE of_session = ? AND word = ? AND row = ?",
            ((sort == cues.SESSION, word, row) for word in words),
        )
        db.execute("DELETE FROM cues WHERE row = ?", (row,))
        _count(db, sort, words, -1)


def _count(db: sqlite3.Connection, sort: str, words: list[str], change: int) -> None:
    changes = (change, 0) if sort == cues.SESSION else (0, change)
    db.executemany(_COUNT, ((word, *changes) for word in ("", *words)))
