"""The tasks that agents ticked off. They also tick off what they skip, and never untick what is undone."""

import bisect
from collections.abc import Iterable

from cairn.briefing import captured, steering
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint, has_worked
from cairn.context.events import Event
from cairn.context.sessions import Session
from cairn.sessions import departures

_EVENTS_READ = 1000


def believable(view: Viewpoint) -> list[Item]:
    by_text: dict[str, Event] = {}
    for session in filter(view.is_still_here, view.sessions):
        if session.completed_tasks and (has_worked(session) or session is view.main_session):
            by_text |= {task.text: task for task in _standing(session) if not view.attempts.is_discarded(task)}
    return [captured.inferred(task, "task", task.text).flagged("unverified") for task in by_text.values()]


class _Moments:
    """When some of a session's events happened."""

    def __init__(self, session: Session, happened: Iterable[Event]) -> None:
        self._order = session.order
        self._moments = sorted(map(session.order, happened))

    def any_between(self, start: Event | None, end: Event) -> bool:
        first = bisect.bisect_right(self._moments, self._order(start)) if start else 0
        return first < bisect.bisect_left(self._moments, self._order(end))


def _standing(session: Session) -> list[Event]:
    steps = session.select(session.query("task", "think"), _EVENTS_READ)
    begun = {step.key: step for step in reversed(steps) if step.status == "in-progress"}
    acts = _Moments(session, session.acts)
    thoughts = [step for step in steps if step.kind == "think"] if begun else []
    retreats = _Moments(session, (thought for thought in thoughts if any(departures.found_in(thought.text))))
    redone = _redone(session)
    standing = []
    for task in session.completed_tasks:
        start = begun.get(task.key)
        was_skipped = start and session.files and not acts.any_between(start, task)
        was_taken_back = start and retreats.any_between(start, task)
        was_redone = any(session.is_after(words, task) and edits.any_between(start, task) for words, edits in redone)
        if not (was_skipped or was_taken_back or was_redone):
            standing.append(task)
    return standing


def _redone(session: Session) -> list[tuple[Event, _Moments]]:
    """Each objection of the person's, with every edit of the files that were changed in answer to it."""
    redone = []
    for found in steering.of(session):
        if found.objects and (paths := set(found.edits)):
            edits = (act for act in session.acts if not paths.isdisjoint(act.files))
            redone.append((found.words, _Moments(session, edits)))
    return redone
