"""A search's hits, each thing once and the best first."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from cairn.context import forms, payloads
from cairn.context.events import Event
from cairn.context.index import fulltext, matching, neighbours, scores, terms
from cairn.context.index.filters import Filters, commit_of
from cairn.context.index.fulltext import Document
from cairn.context.index.matching import Match, Other, Terms
from cairn.context.log import Log
from cairn.context.query import Query

_CANDIDATES = 300
_WITH_NEIGHBOURS = 40
# For a long query: what each further hit from a session loses, and how many come before the other sessions' hits.
_REPEAT_LOSS = 0.3
_MOST_OF_A_SESSION = 4

Standing = Callable[[list[int]], list[Event]]  # of these rows of the findings, those that stand


class Found(NamedTuple):
    source: Event | Document
    words: list[str]  # those of the query that it has


class _Hit(NamedTuple):
    score: float
    source: Event | Document
    row: int = 0  # in `search`, if its own words match


def search(log: Log, query: str, filters: Filters, limit: int, standing: Standing) -> list[Found]:
    if not (wanted := terms.of_query(query)):
        return []
    length = scores.length_of(wanted)

    def ranked(db: sqlite3.Connection) -> list[Found]:
        fulltext.update(db)
        known = matching.look_up(db, wanted, filters, limit)
        if not known.rarity:
            return []
        matches = matching.events(db, known, filters)
        others = _others(db, known, filters, max(_CANDIDATES, limit), standing)
        own = scores.of_texts(matches, others, known, length)
        sessions = scores.of_sessions(matches, known, matching.session_lengths(db))

        def promise(match: Match) -> tuple[float, int]:
            return scores.with_session(own[match.row], match, sessions, length), match.time

        hits = [_Hit(own[other.row], other.source, other.row) for other in others]
        for match in _candidates(sorted(matches, key=promise, reverse=True), limit):
            if event := matching.read(db, match):
                hits.append(_Hit(own[match.row], event, match.row))
        hits = _with_neighbours(log, hits, filters)
        hits = [hit._replace(score=scores.with_session(hit.score, hit.source, sessions, length)) for hit in hits]
        hits = _spread(_distinct(log, sorted(hits, key=_order)), length)
        return [Found(hit.source, terms.words_of(known.of_row[hit.row])) for hit in hits[:limit]]

    return log.index.use(ranked)


def _others(db: sqlite3.Connection, known: Terms, filters: Filters, limit: int, standing: Standing) -> list[Other]:
    found = matching.documents(db, known, limit) if filters.admit_memory else []
    if filters.admit_kind("commit"):
        found += matching.commits(db, known, filters, limit)
    if rows := matching.findings(db, known, _CANDIDATES):
        by_id = {finding.id: finding for finding in standing(list(rows)) if filters.admit(finding)}
        for row, (bm25, name) in rows.items():
            if name in by_id:
                found.append(Other(fulltext.FINDINGS + row, bm25, by_id[name]))
    return found


def _candidates(matches: list[Match], limit: int) -> list[Match]:
    """The first, which are worth reading. One long session does not take up all the room."""
    taken: Counter[str | None] = Counter()
    best = []
    for match in matches:
        taken[match.session] += 1
        if match.session is None or taken[match.session] <= max(_CANDIDATES // 3, limit):
            best.append(match)
        if len(best) == max(_CANDIDATES, limit):
            break
    return best


def _with_neighbours(log: Log, hits: list[_Hit], filters: Filters) -> list[_Hit]:
    """Each event near a good hit gains the best share of a score that one lends it."""
    lent: dict[str, _Hit] = {}
    for score, source, _ in sorted(hits, key=_order)[:_WITH_NEIGHBOURS]:
        if isinstance(source, Event) and source.session:
            for event, share in neighbours.shares(log, source, filters):
                gain = score * share * min(1, scores.weight(event))
                if event.id not in lent or gain > lent[event.id].score:
                    lent[event.id] = _Hit(gain, event)
    gained = []
    for hit in hits:
        loan = lent.pop(hit.source.id, None) if isinstance(hit.source, Event) else None
        gained.append(hit._replace(score=hit.score + loan.score) if loan else hit)
    return [*gained, *lent.values()]


def _spread(hits: list[_Hit], length: float) -> list[_Hit]:
    """Much of one session matches a long query, and its first few hits already lead to it."""
    seen: Counter[str] = Counter()
    first: list[_Hit] = []
    surplus: list[_Hit] = []
    for hit in hits:
        earlier = 0
        if isinstance(hit.source, Event) and hit.source.session:
            earlier = seen[hit.source.session]
            seen[hit.source.session] += 1
        if earlier >= _MOST_OF_A_SESSION and length >= 0.5:
            surplus.append(hit)
        else:
            first.append(hit._replace(score=hit.score * (1 - _REPEAT_LOSS * length) ** earlier))
    return [*sorted(first, key=_order), *surplus]


def _order(hit: _Hit) -> tuple[float, int, str]:
    source = hit.source
    return (-hit.score, -source.time, source.id) if isinstance(source, Event) else (-hit.score, 0, source.path)


def _distinct(log: Log, hits: list[_Hit]) -> list[_Hit]:
    """An agent reads one file and runs one command many times. Each thing has its best place and its best form."""
    commits: dict[str, str] = {}  # by subject
    for hit in hits:
        if isinstance(hit.source, Event) and hit.source.text and (oid := commit_of(hit.source)):
            commits.setdefault(hit.source.text, oid)
    notes = [hit.source for hit in hits if isinstance(hit.source, Event) and forms.is_written(hit.source)]
    earlier_forms = {note.id for note in notes} - {note.id for note in forms.without_earlier(log, notes)}
    found: dict[object, _Hit] = {}
    for hit in hits:
        source = hit.source
        if isinstance(source, Event) and source.id in earlier_forms:
            continue
        name: object = id(source)
        if isinstance(source, Event) and source.captured:
            name = commit_of(source) or _commit_told(source, commits) or source.text
        if name not in found:
            found[name] = hit
        elif _form(log, source) > _form(log, found[name].source):
            found[name] = hit._replace(score=found[name].score)
    return list(found.values())


def _commit_told(event: Event, commits: dict[str, str]) -> str | None:
    """Which of the commits a session's finding or command tells of."""
    if event.grade:
        return commits.get(event.text)
    action = event.payload(payloads.Action)
    if not action.committed:
        return None
    if action.message:  # kept only if it has a body
        return commits.get(action.message.partition("\n")[0])
    for subject, oid in commits.items():
        if f"'{subject}'" in event.text or f'"{subject}"' in event.text:
            return oid
    return None


def _form(log: Log, source: Event | Document) -> int:
    """A finding stands for a source that has no more, and a commit for the command that made it.

    A commit that the log has stays one, since programs look for it by its kind.
    """
    if isinstance(source, Document):
        return 0
    if source.kind == "commit":
        return 3 if log.latest(Query(("commit",), key=source.commit)) else 1
    return 2 if source.grade else 0
