"""The one rule for the goal: what was written, else what the sessions were asked for, else the branch's name.

A goal that was cleared stays cleared.
"""

import re

from cairn.briefing import captured
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.context.query import Query
from cairn.context.sessions import Session
from cairn.sessions import intent


@once
def current(view: Viewpoint) -> list[Item]:
    """Several, if they were set concurrently."""
    if written := view.state.goals():
        return [Item.of(goal) for goal in written if goal.text]
    if not view.is_known:
        return []
    if source := _inferred_from(view):
        return [captured.inferred(source, "goal", _intent(source))]
    if view.branch is None or view.is_default:
        return []
    words = re.sub(r"[-_]+", " ", view.branch)
    return [Item(None, "goal", words, flags=("inferred",), remarks=("from the branch name",), branch=view.branch)]


def _inferred_from(view: Viewpoint) -> Event | None:
    """The latest plan, or else the earliest request that is not a chore."""
    stated = _on_default_branch(view) if view.is_default else _on_topic_branch(view)
    if plans := [event for event in stated if event.kind == "plan" and _intent(event)]:
        return max(plans, key=view.log.believed_time)
    requests = [event for event in stated if event.kind == "request"]
    return min(requests, key=lambda request: request.time, default=None)


def _on_default_branch(view: Viewpoint) -> list[Event]:
    """Everything passes through the default branch, so only its latest session says what it is about now."""
    latest = next((session for session in view.sessions if not _only_continues(session)), None)
    if latest is None or not view.is_still_here(latest):
        return []
    return _stated(view, latest.query("request", "plan"))


def _on_topic_branch(view: Viewpoint) -> list[Event]:
    stated = _stated(view, view.state.on_branch("request")) + view.log.select(view.state.on_branch("plan"), 5)
    return stated + _carried_here(view, from_anywhere=not stated)


def _carried_here(view: Viewpoint, from_anywhere: bool) -> list[Event]:
    """A session that moved here from the default branch brings its intent along; from another, as a last resort."""
    first = view.log.earliest(view.state.on_branch("request", "reply", "act")._replace(captured=True))
    if first is None or first.session is None:
        return []
    said = Query(("request", "plan"), session=first.session, until=first.time, with_private=view.state.with_private)
    before = _stated(view, said)
    if from_anywhere:
        return before
    default = view.state.lineage.spans(view.workspace.default_branch.name)
    return [event for event in before if covers(default, event) or event.branch in ("main", "master")]


def _only_continues(session: Session) -> bool:
    """A session that was told no more than "carry on" is about whatever the one before it was."""
    if session.intent:
        return False
    opening = session.earliest("request")
    return opening is None or not opening.text or intent.is_continuation(opening.text)


def _stated(view: Viewpoint, query: Query) -> list[Event]:
    return [event for event in view.log.select(query, 60, oldest_first=True) if _intent(event)]


def _intent(event: Event) -> str:
    return event.payload(payloads.Intent).intent
