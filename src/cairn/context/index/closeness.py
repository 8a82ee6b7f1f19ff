"""The knowledge that is close to a text, also where its cues are outdated or the moment is past. It only reads."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping

from cairn.base import clock
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.index import cue_store, cue_words, cues, knowledge_words
from cairn.context.index.cues import Cues, Match, Words
from cairn.context.index.database import Index
from cairn.context.index.schema import parsed
from cairn.context.index.selection import Clause, placeholders

_READ_CHARACTERS = 2000
_MOST_WEIGHED = 40  # of the notes that have no cue, and again of such findings


def to(index: Index, passage: str, until: int = clock.FOREVER) -> dict[str, float]:
    """Scores by id. Whether each still stands, and who may see it, is for the caller to ask."""

    def score(db: sqlite3.Connection) -> dict[str, float]:
        words = Words(Cues(db), passage[:_READ_CHARACTERS])
        if not words:
            return {}
        matches = dict(_by_cues(db, words)) if until == clock.FOREVER else {}
        weights = words.for_knowledge_without_cues()
        for source in _without_cues(db, until):
            matches |= {event.id: _match(event, weights) for event in _likeliest(db, source, weights)}
        telling = {name: match for name, match in matches.items() if match.is_telling(is_only_word=len(words) == 1)}
        return {name: match.score for name, match in telling.items() if match.score >= cues.CLOSE}

    return index.use(score)


def rows_of_findings(index: Index, ids: Collection[str]) -> list[int]:
    sql = "SELECT row FROM findings WHERE oid = '' AND id IN (SELECT value FROM json_each(?))"
    return [row for (row,) in index.rows(sql, (json.dumps(list(ids)),))] if ids else []


def _by_cues(db: sqlite3.Connection, words: Words) -> Iterator[tuple[str, Match]]:
    for match in Cues(db).matches(words.for_knowledge(), of_sessions=False):
        for (name,) in db.execute("SELECT name FROM cues WHERE row = ?", (match.row,)).fetchall():
            yield name, match


def _without_cues(db: sqlite3.Connection, until: int) -> Iterator[Clause]:
    """Cues are of the present, so they say nothing of an earlier moment."""
    findings = Clause("findings WHERE time <= ?", [until])
    if until != clock.FOREVER:
        stood = f"kind IN ({placeholders(kinds.KNOWLEDGE)}) AND time <= ? AND (ended IS NULL OR ended > ?)"
        yield Clause(f"events INDEXED BY by_kind WHERE hidden = 0 AND {stood}", [*kinds.KNOWLEDGE, until, until])
        yield findings
        return
    outdated = "outdated_cues CROSS JOIN events ON id = name WHERE sort = ? AND hidden = 0 AND ended IS NULL"
    yield Clause(outdated, [cues.NOTE])
    are_outdated = db.execute("SELECT 1 FROM outdated_cues WHERE sort = ?", (cues.FINDING,)).fetchall()
    if are_outdated or cue_store.has_new_findings(db):
        yield findings


def _likeliest(db: sqlite3.Connection, source: Clause, weights: Mapping[str, float]) -> list[Event]:
    """A rough look for the words' letters, so that only a few have to be parsed and weighed."""
    share = " + ".join(["(instr(said, ?) > 0) * ?"] * len(weights))
    # The offsets keep SQLite from working out `said` again for each word.
    sql = f"""SELECT line FROM (
            SELECT line, time, {share} AS share FROM (
                SELECT line, time, lower(json_extract(CAST(line AS TEXT), '$.text', '$.why')) AS said
                FROM {source.sql} LIMIT -1 OFFSET 0
            ) LIMIT -1 OFFSET 0
        ) WHERE share > 0 ORDER BY share DESC, time DESC LIMIT {_MOST_WEIGHED}"""
    wanted = [value for word, weight in weights.items() for value in (cue_words.letters(word), weight)]
    return [parsed(line) for (line,) in db.execute(sql, (*wanted, *source.arguments))]


def _match(event: Event, weights: Mapping[str, float]) -> Match:
    """What its cue would give."""
    strengths, names = knowledge_words.of(event)
    shared = strengths.keys() & weights.keys()
    score = sum(strengths[word] * weights[word] for word in sorted(shared))
    return Match(0, score, len(shared), not shared.isdisjoint(names), event.time, 0)
