"""A query as SQL."""

import itertools
import json
from collections.abc import Iterator, Sized
from typing import NamedTuple

from cairn.base import clock
from cairn.context import kinds
from cairn.context.query import Query, Span

_AMONG = "id IN (SELECT value FROM json_each(?))"
_NAMING = "SELECT id FROM tags WHERE tag IN (SELECT 'file:' || value FROM json_each(?))"
# "0" is the character after "/".
_NAMING_INSIDE = """SELECT tags.id FROM json_each(?) CROSS JOIN tags
    ON tag > 'file:' || value || '/' AND tag < 'file:' || value || '0'"""
OUTSIDE_TURNS = "(kind != 'request' OR key IS NULL)"


class Clause(NamedTuple):
    sql: str
    arguments: list[object]


def placeholders(values: Sized) -> str:
    return ",".join("?" * len(values))


def sources(query: Query, ordered: bool) -> Iterator[Clause]:
    """One FROM clause for each kind and span, so that each is a single range of one index."""
    for kind, span in _ranges(query):
        conditions, arguments = _conditions(query, kind, span)
        yield Clause(f"events INDEXED BY {_best_index(query, kind, span, ordered)} WHERE {conditions}", arguments)


def each_conditions(query: Query) -> Iterator[Clause]:
    """As `sources`, for a caller that finds the rows in another way."""
    for kind, span in _ranges(query):
        yield _conditions(query, kind, span)


def _ranges(query: Query) -> Iterator[tuple[str | None, Span | None]]:
    spans = (None,) if query.spans is None else query.spans
    return itertools.product(query.kinds or (None,), spans)


def _conditions(query: Query, kind: str | None, span: Span | None) -> Clause:
    timely, arguments = _timely(query, span)
    terms = ["hidden = 0", timely]
    columns = {"kind": kind, "branch": span.branch if span else None, "session": query.session, "key": query.key}
    for column, value in columns.items():
        if value is not None:
            terms.append(f"{column} = ?")
            arguments.append(value)
    if kind is None:
        terms.append(f"kind NOT IN ({placeholders(kinds.MASKS)})")
        arguments += kinds.MASKS
    if query.live:
        terms.append("captured = 0")
    elif query.captured is not None:
        terms.append(f"captured = {int(query.captured)}")
    if query.files:
        terms.append(f"id IN ({_NAMING} UNION ALL {_NAMING_INSIDE})")
        arguments += [json.dumps(list(query.files)), json.dumps(list(query.folders))]
    if not query.within_turns:
        terms.append(OUTSIDE_TURNS)
    if not query.with_private:
        terms.append("private = 0")
    return Clause(" AND ".join(terms), arguments)


def _timely(query: Query, span: Span | None) -> Clause:
    """Within the span and the query's bounds, and not ended if it has to be live."""
    start, end = (span.start, span.end - 1) if span else (0, clock.FOREVER)
    condition = "time >= ? AND time <= ?"
    arguments: list[object] = [max(query.since, start), min(query.until, end)]
    if span and (span.also or span.without):
        condition = f"({condition} AND NOT {_AMONG} OR time >= ? AND time <= ? AND {_AMONG})"
        arguments += [json.dumps(span.without), query.since, query.until, json.dumps(span.also)]
    if query.live and query.until == clock.FOREVER:
        return Clause(f"{condition} AND ended IS NULL", arguments)
    if query.live:
        condition += f" AND (ended IS NULL OR ended > {query.until}) AND revised <= {query.until}"
    if query.standing:
        return Clause(f"({condition} OR {_AMONG})", [*arguments, json.dumps(list(query.standing))])
    return Clause(condition, arguments)


def _best_index(query: Query, kind: str | None, span: Span | None, ordered: bool) -> str:
    if query.key is not None:
        return "by_key"
    if query.session is not None:
        return "by_session"
    if kind is None:
        return "by_time"
    if ordered and not span:
        return "by_kind"  # the others are sorted by branch first
    if query.live and query.until == clock.FOREVER:
        return "live"
    if query.captured is False and not query.live:
        return "written"
    return "by_branch" if span else "by_kind"
