"""Matching a text with the cues: for each session and each piece of knowledge, the words that bring it to mind.

They are made ahead of time by `recall/cueing.py`. The prompt's hook imports this, so it stays light.
"""

import json
import math
import os
import sqlite3

from cairn.context.index import FILE_NAME, VERSION, cue_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

SESSION, NOTE, FINDING = "session", "note", "finding"
TABLES = (
    # `item` is the ITEM to offer, and `words` what to take out of `cue_words` when the cue goes.
    """CREATE TABLE cues (
        row INTEGER PRIMARY KEY, sort TEXT NOT NULL, name TEXT NOT NULL, time INTEGER NOT NULL,
        edited INTEGER NOT NULL, item TEXT NOT NULL, words TEXT NOT NULL)""",
    "CREATE UNIQUE INDEX cues_by_name ON cues (sort, name)",
    "CREATE INDEX cues_by_time ON cues (sort, time)",
    """CREATE TABLE cue_words (
        of_session INTEGER, word TEXT, row INTEGER, strength REAL NOT NULL, is_key INTEGER NOT NULL,
        PRIMARY KEY (of_session, word, row)) WITHOUT ROWID""",
    # How many cues have each word. Every cue has the empty word.
    "CREATE TABLE cue_counts (word TEXT PRIMARY KEY, sessions INTEGER, knowledge INTEGER) WITHOUT ROWID",
    # The cues that are to be made again. All findings go together, under the empty name.
    "CREATE TABLE outdated_cues (turn INTEGER PRIMARY KEY AUTOINCREMENT, sort TEXT, name TEXT, UNIQUE (sort, name))",
)
TABLE_NAMES = ("cues", "cue_words", "cue_counts", "outdated_cues")
# Knowledge is scored by the cosine between its words and the text's.
CLOSE = 0.25
_LONGEST_VECTOR = 6  # so that a long text can still be close to a short note
_FOREIGN = 0.6  # of a text's words, if they are new to the project
# How much work one text may make.
_MOST_MATCHES = 40
_IS_CURRENT = """NOT EXISTS (
    SELECT 1 FROM outdated_cues AS due WHERE due.sort = cues.sort AND due.name IN (cues.name, ''))"""
_MOST_WORDS = 32
_MOST_ROWS = 6000


class Match:
    """A cue that has some of a query's words."""

    __slots__ = ("edited", "has_key_word", "row", "score", "time", "words")

    def __init__(self, row: int, score: float, words: int, has_key_word: int, time: int, edited: int) -> None:
        self.row = row
        self.score = score  # the sum of each shared word's strength in the cue, times its weight in the query
        self.words = words
        self.has_key_word = bool(has_key_word)
        self.time = time
        self.edited = edited  # how many files, if it is a session

    def is_telling(self, is_only_word: bool) -> bool:
        """One plain word in common is chance, unless the query has no other."""
        return self.words > 1 or self.has_key_word or is_only_word


class Cues:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def counts(self, words: "Iterable[str]") -> dict[str, tuple[int, int]]:
        """How many sessions, and how much knowledge, have each word that any has."""
        sql = "SELECT word, sessions, knowledge FROM json_each(?) CROSS JOIN cue_counts ON word = value"
        rows = self._db.execute(sql, (json.dumps(list(words)),))
        return {word: (sessions, knowledge) for word, sessions, knowledge in rows if sessions or knowledge}

    def matches(self, weights: "Mapping[str, float]", of_sessions: bool) -> list[Match]:
        """The best, and among equals the newest. An outdated cue may hold what was forgotten, so it is left out."""
        if not weights:
            return []
        sql = f"""SELECT row, score, shared, has_key, time, edited FROM (
                SELECT row, sum(strength * value) AS score, count(*) AS shared, max(is_key) AS has_key
                FROM json_each(?) CROSS JOIN cue_words ON of_session = ? AND word = key
                GROUP BY row ORDER BY score DESC, row DESC LIMIT {_MOST_MATCHES}
            ) CROSS JOIN cues USING (row)
            WHERE {_IS_CURRENT}"""
        return [Match(*row) for row in self._db.execute(sql, (json.dumps(weights), of_sessions))]

    def sessions_since(self, moment: int, most: int) -> int:
        sql = f"SELECT count(*) FROM (SELECT 1 FROM cues WHERE sort = '{SESSION}' AND time > ? LIMIT ?)"
        return int(self._db.execute(sql, (moment, most)).fetchone()[0])

    def row_of_session(self, name: str | None) -> int:
        """0 if it has none."""
        found = self._db.execute(f"SELECT row FROM cues WHERE sort = '{SESSION}' AND name = ?", (name,)).fetchone()
        return int(found[0]) if found else 0

    def item(self, row: int) -> "dict[str, Any]":
        sql = "SELECT item, needs FROM cues LEFT JOIN crowded USING (name) WHERE row = ?"
        return _offer(*self._db.execute(sql, (row,)).fetchone())

    def items_named(self, names: "Iterable[str]") -> "list[dict[str, Any]]":
        """In the order of the names, without those that are gone or outdated."""
        sql = f"""SELECT item, needs FROM json_each(?)
            CROSS JOIN cues ON sort IN ('{SESSION}', '{NOTE}', '{FINDING}') AND name = value
            LEFT JOIN crowded USING (name)
            WHERE {_IS_CURRENT} ORDER BY key"""
        return [_offer(*row) for row in self._db.execute(sql, (json.dumps(list(names)),))]


def _offer(item: str, needs: int | None) -> "dict[str, Any]":
    """An ITEM, with `short_id` where the usual digits would not do."""
    offer: dict[str, Any] = json.loads(item)
    return offer | {"short_id": offer["id"][:needs]} if needs else offer


class Words:
    """One passage's words, each weighed by how often it is said and how rare it is in this project."""

    def __init__(self, cues: Cues, passage: str) -> None:
        self._said = cue_words.of(passage)
        self._counts = cues.counts(["", *self._said])
        self.is_foreign = len(self._said.keys() - self._counts.keys()) > _FOREIGN * len(self._said)

    def for_knowledge(self) -> dict[str, float]:
        weights, length = self._vector()
        return {word: weights[word] / length for word in self._worth_looking_up(weights, of_sessions=False)}

    def for_knowledge_without_cues(self) -> dict[str, float]:
        """Also the words that no cue has."""
        weights, length = self._vector()
        heaviest = sorted(weights, key=lambda word: (-weights[word], word))[:_MOST_WORDS]
        return {word: weights[word] / length for word in heaviest}

    def _vector(self) -> tuple[dict[str, float], float]:
        weights = self._weights({word: sum(counts) for word, counts in self._counts.items()})
        return weights, min(max(math.hypot(*weights.values()), 1), _LONGEST_VECTOR)

    def for_sessions(self) -> dict[str, float]:
        weights = self._weights({word: counts[0] for word, counts in self._counts.items()})
        looked_up = self._worth_looking_up(weights, of_sessions=True)
        if not looked_up:
            return {}
        # Words that no session has count against all of them: the prompt is about something new.
        known = sum(weight for word, weight in weights.items() if self._counts.get(word, (0, 0))[0])
        total = sum(weights[word] for word in looked_up) * sum(weights.values()) / known
        return {word: weights[word] / total for word in looked_up}

    def __len__(self) -> int:
        return len(self._said)

    def _weights(self, having: dict[str, int]) -> dict[str, float]:
        """1 for a word that is said once and that one cue has. A young project cannot tell yet which are common."""
        everything = having.get("", 0) + 10
        return {
            word: (1 + math.log(times)) * (1 - math.log(having.get(word) or 1, everything))
            for word, times in self._said.items()
        }

    def _worth_looking_up(self, weights: dict[str, float], of_sessions: bool) -> list[str]:
        found, rows = [], 0
        for word in sorted(weights, key=lambda word: (-weights[word], word)):
            sessions, knowledge = self._counts.get(word, (0, 0))
            having = sessions if of_sessions else knowledge
            if having and rows + having <= _MOST_ROWS:
                found.append(word)
                rows += having
        return found[:_MOST_WORDS]


class Glance:
    """A look at the index that never waits, builds or mends. `cues` is None unless it is at the log's tip."""

    def __init__(self, state_dir: str, tip: str) -> None:
        self._path = os.path.join(state_dir, FILE_NAME)
        self._tip = tip
        self._db: sqlite3.Connection | None = None

    def __enter__(self) -> Cues | None:
        if not os.path.exists(self._path):
            return None
        try:
            db = self._db = sqlite3.connect(self._path, timeout=0, isolation_level=None)
            db.execute("BEGIN")  # so that all answers are of one moment
            if db.execute("PRAGMA user_version").fetchone() != (VERSION,):
                return None
            return (
                Cues(db) if db.execute("SELECT value FROM meta WHERE name = 'tip'").fetchone() == (self._tip,) else None
            )
        except sqlite3.DatabaseError:  # locked or damaged, which catch-up sees to
            return None

    def __exit__(self, *_: object) -> None:
        if self._db:
            self._db.close()
