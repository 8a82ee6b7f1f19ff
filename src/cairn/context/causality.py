"""Order that holds when a clock is wrong: a new event says what its clone had already seen.

Times are stored as the clock gave them. Correcting them, or counting on from the latest, would spread one wrong clock
to everything written after it.
"""

import heapq
from collections import Counter

from cairn.base import clock
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.state import State

_MOST_NAMED = 200


def with_predecessors(log: Log, note: Event) -> Event:
    """A new `next` names the open ones that are not dated before it. While clocks are right there are none."""
    if note.kind != "next":
        return note
    later = log.select(State(log, note.branch).tasks("next")._replace(since=note.time))
    return note.without("after").with_payload(payloads.Next(after=[task.id for task in later]))


def newest_first(notes: list[Event]) -> list[Event]:
    """By time, except that a note comes before those that it names. It is the same in every clone."""
    by_id = {note.id: note for note in notes}
    earlier = {note.id: by_id.keys() & note.payload(payloads.Next).after for note in notes}
    ranks = {note.id: rank for rank, note in enumerate(sorted(notes, key=lambda n: (n.time, n.id), reverse=True))}
    waiting = Counter(name for names in earlier.values() for name in names)
    ready = sorted((rank, name) for name, rank in ranks.items() if not waiting[name])
    ordered = []
    while ready:
        _, name = heapq.heappop(ready)
        ordered.append(by_id.pop(name))
        for other in earlier[name]:
            waiting[other] -= 1
            if not waiting[other]:
                heapq.heappush(ready, (ranks[other], other))
    # Only edited data can name each other in a circle, and that must hide nothing.
    return ordered + sorted(by_id.values(), key=lambda note: ranks[note.id])


def with_open_tasks(log: Log, commit: Event) -> Event:
    """A `commit` event names the goal and tasks that stood, so that they are found there whatever the times say."""
    state = State(log, commit.branch)
    standing = [*state.goals(), *log.select(state.tasks(), _MOST_NAMED)]
    # A commit that no hook saw is recorded late. What has been written since is dated between it and now.
    ids = [
        note.id
        for note in standing
        if note.head != commit.commit and not (commit.time < note.time <= clock.now() and not note.received)
    ]
    return commit.with_payload(payloads.Commit(open=ids))
