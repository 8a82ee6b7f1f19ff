"""The tasks that agents ticked off. They also tick off what they skip, and never untick what is undone."""

from cairn.briefing import captured, steering
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.events import Event
from cairn.context.sessions import Session
from cairn.sessions import departures

_EVENTS_READ = 1000


def believable(view: Viewpoint) -> list[Item]:
    by_text: dict[str, Event] = {}
    for session in filter(view.is_still_here, view.sessions):
        if session.completed_tasks and (session.has_worked or session is view.main_session):
            by_text |= {task.text: task for task in _standing(session)}
    return [captured.inferred(task, "task", task.text).flagged("unverified") for task in by_text.values()]


def _standing(session: Session) -> list[Event]:
    """Without those from before the person objected and the work was redone."""
    redone = [found.words for found in steering.of(session) if found.led_to_edits and found.objects]
    steps = session.select(session.query("task", "think"), _EVENTS_READ)
    since = [task for task in session.completed_tasks if not any(session.is_after(words, task) for words in redone)]
    return [task for task in since if not _was_passed_over(session, task, steps)]


def _was_passed_over(session: Session, task: Event, steps: list[Event]) -> bool:
    """While it was in progress an agent that edits did nothing, or said that it was taking something back."""
    begun = next((step for step in steps if step.key == task.key and step.status == "in-progress"), None)
    if begun is None:
        return False
    during = [
        step for step in (*steps, *session.acts) if session.is_after(step, begun) and session.is_after(task, step)
    ]
    if session.files and not any(step.kind == "act" for step in during):
        return True
    return any(any(departures.found_in(step.text)) for step in during if step.kind == "think")
