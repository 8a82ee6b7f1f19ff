"""How well a text, and the session that it is from, match a query."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.index import matching
from cairn.context.index.fulltext import Document
from cairn.context.index.matching import Match, Other, Terms

_FINDING_WEIGHTS = {"quoted": 1.2, "candidate": 1.05}
# What was written on purpose answers more questions than what was captured, whose weights are in the table of kinds.
_WRITTEN = 1.3
_REPLACED = 0.7
# In terms. A question asks for one passage, and an issue for a piece of work.
_QUESTION, _ISSUE = 10, 40
_SESSION_SHARE_OF_A_QUESTION, _SESSION_SHARE_OF_AN_ISSUE = 0.2, 0.35
# BM25's k1 and b. A session that keeps coming back to a word is about it, so repeats count for long.
_SATURATION, _LENGTH_SHARE = 2.0, 0.75
_Key = TypeVar("_Key")


def length_of(wanted: Sequence[str]) -> float:
    """From 0 for a question to 1 for an issue or a log."""
    return min(1.0, max(0.0, (len(wanted) - _QUESTION) / (_ISSUE - _QUESTION)))


def weight(source: Event | Document) -> float:
    if isinstance(source, Document):
        return _WRITTEN
    return _FINDING_WEIGHTS[source.grade] if source.grade else _weight_of_kind(source.kind, source.captured)


def of_texts(matches: Sequence[Match], others: Sequence[Other], known: Terms, length: float) -> dict[int, float]:
    """By row, as shares of the best."""

    def of_words(row: int, bm25: float) -> float:
        # BM25 favours a line of narration with one of a question's words over a long reply with all of them, so how
        # much of the question a text covers counts too. Of an issue, the longest text always covers most.
        covered = sum(known.rarity[term] for term in known.of_row[row])
        return float(bm25 ** ((1 + length) / 2) * covered ** (1 - length))

    scores = {other.row: of_words(other.row, other.bm25) * weight(other.source) for other in others}
    for match in matches:
        score = of_words(match.row, match.bm25) * _weight_of_kind(match.kind, match.captured)
        scores[match.row] = score * _REPLACED if match.ended else score
    return _as_shares(scores)


def of_sessions(matches: Sequence[Match], known: Terms, lengths: Mapping[str, int]) -> dict[str, float]:
    """BM25 with a session as one document, as shares of the best. A word counts once for each event that has it."""
    mentions: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for match in matches:
        if match.session and match.session in lengths:
            for term in known.of_row[match.row]:
                mentions[term][match.session] += _weight_of_kind(match.kind, match.captured)
    usual = sum(lengths.values()) / max(len(lengths), 1)
    scores: dict[str, float] = defaultdict(float)
    for term, by_session in mentions.items():
        if term in known.commonplace:
            continue  # most of its mentions were not counted
        rarity = matching.rarity(len(by_session), len(lengths))
        for session, count in by_session.items():
            damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * lengths[session] / usual)
            scores[session] += rarity * count / (count + damping)
    return _as_shares(scores)


def with_session(own: float, source: Event | Match | Document, sessions: Mapping[str, float], length: float) -> float:
    around = 1.0  # for what was written to be read alone, which no session's narration should overtake
    if not isinstance(source, Document) and source.captured:
        around = sessions.get(source.session or "", own)
    share = _SESSION_SHARE_OF_A_QUESTION * (1 - length) + _SESSION_SHARE_OF_AN_ISSUE * length
    return float(own ** (1 - share) * around**share)


def _weight_of_kind(kind: str, captured: bool) -> float:
    return kinds.of(kind).weight if captured else _WRITTEN


def _as_shares(scores: Mapping[_Key, float]) -> dict[_Key, float]:
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}
