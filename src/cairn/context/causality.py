"""Order that holds when a clock is wrong: a new event says what its clone had already seen.

Times are stored as the clock gave them. Correcting them, or counting on from the latest, would spread one wrong clock
to everything written after it.
"""

import heapq
from collections import Counter

from cairn.base import clock
from cairn.context import payloads
from cairn.context.events import Event, by_time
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
    newest = sorted(notes, key=by_time, reverse=True)
    places = {note.id: place for place, note in enumerate(newest)}
    predecessors = {note.id: by_id.keys() & note.payload(payloads.Next).after for note in notes}
    successors_left = Counter(earlier for ids in predecessors.values() for earlier in ids)
    ready = [place for place, note in enumerate(newest) if not successors_left[note.id]]
    ordered = []
    while ready:
        note = by_id.pop(newest[heapq.heappop(ready)].id)
        ordered.append(note)
        for earlier in predecessors[note.id]:
            successors_left[earlier] -= 1
            if not successors_left[earlier]:
                heapq.heappush(ready, places[earlier])
    # Only edited data can name each other in a circle, and that must hide nothing.
    return ordered + [note for note in newest if note.id in by_id]


def with_open_tasks(log: Log, commit: Event) -> Event:
    """A `commit` event names the goal and tasks that stood, so that they are found there whatever the times say."""
    state = State(log, commit.branch)
    standing = [*state.goals(), *log.select(state.tasks(), _MOST_NAMED)]
    stood = [note.id for note in standing if not _is_written_after(note, commit)]
    return commit.with_payload(payloads.Commit(open=stood))


def _is_written_after(note: Event, commit: Event) -> bool:
    """A commit that no hook saw is recorded late. What has been written since is dated between it and now."""
    return note.head == commit.commit or (not note.received and commit.time < note.time <= clock.now())
