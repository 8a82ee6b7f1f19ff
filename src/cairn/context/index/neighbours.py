"""What was said around an event in its session. An answer seldom repeats the words of its question."""

from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.index.filters import Filters
from cairn.context.index.selection import placeholders
from cairn.context.log import Log

_NEAREST = 3
_NEAREST_SHARE = 0.3
_FADING = 0.75
_CONCLUSION_SHARE = 0.6
# Commands and lists of tasks weigh less than this, and answer nothing.
_TELLING_WEIGHT = 0.75
_SAID = tuple(name for name in kinds.named("session") if kinds.of(name).weight >= _TELLING_WEIGHT)
_WRITTEN = (*kinds.KNOWLEDGE, *kinds.STEPS)


def shares(log: Log, event: Event, filters: Filters) -> list[tuple[Event, float]]:
    """The events that gain from a hit, each with its share of the score. Narration lends, but never gains."""
    any_kind = filters._replace(kinds=())
    found = []
    for earlier in (True, False):
        for between, near in enumerate(_beside(log, event, any_kind, earlier)):
            found.append((near, _NEAREST_SHARE * _FADING**between))
    if event.captured and event.kind in kinds.STEPS and (conclusion := _conclusion(log, event, any_kind)):
        found.append((conclusion, _CONCLUSION_SHARE))
    return [(near, share) for near, share in found if near.text and filters.admit_kind(near.kind)]


def _beside(log: Log, event: Event, filters: Filters, earlier: bool) -> list[Event]:
    """On one side, the nearest first."""
    where, arguments = filters.conditions()
    comparison, order = ("<", "DESC") if earlier else (">", "ASC")
    telling = (*_SAID, *_WRITTEN)
    sql = f"""SELECT line FROM events INDEXED BY by_session WHERE session = ? AND kind IN ({placeholders(telling)})
        AND time {comparison} ? AND {where} AND (captured = 0 OR kind IN ({placeholders(_SAID)}))
        ORDER BY time {order} LIMIT {_NEAREST}"""
    return log.index.events(sql, (event.session, *telling, event.time, *arguments, *_SAID))


def _conclusion(log: Log, step: Event, filters: Filters) -> Event | None:
    """The plan or reply that a step led to, unless its turn was cut short."""
    where, arguments = filters.conditions()
    sql = f"""SELECT line FROM events INDEXED BY by_session WHERE session = ? AND kind IN ({placeholders(_SAID)})
        AND time > ? AND {where} AND (kind != 'request' OR key IS NULL) ORDER BY time LIMIT 1"""
    following = log.index.events(sql, (step.session, *_SAID, step.time, *arguments))
    return following[0] if following and following[0].kind != "request" else None
