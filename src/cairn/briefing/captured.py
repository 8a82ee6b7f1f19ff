"""What the recent sessions leave to do: the tasks of the hosts' own lists, and a turn that was not finished."""

from cairn.base import clock
from cairn.briefing import session_summary
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.context.sessions import Session
from cairn.sessions import intent


def inferred(event: Event, kind: str, body: str) -> Item:
    return Item.of(event)._replace(kind=kind, text=body, commit=None).flagged("inferred")


@once
def completed_tasks(view: Viewpoint) -> list[Item]:
    by_text: dict[str, Event] = {}
    for session in filter(view.is_still_here, view.sessions):
        by_text |= {task.text: task for task in session.tasks if task.status == "completed"}
    return [inferred(task, "task", task.text) for task in by_text.values()]


@once
def open_tasks(view: Viewpoint) -> list[Item]:
    """Those in progress first."""
    completed = {item.text for item in completed_tasks(view)}
    by_text: dict[str, Event] = {}
    for session in filter(view.is_still_here, view.sessions):
        if session.tasks and not _has_stale_list(view, session):
            for task in session.unfinished_tasks:
                if task.text not in completed:
                    by_text.setdefault(task.text, task)
    standing = [task for task in by_text.values() if not _is_dismissed(view, task)]
    standing.sort(key=lambda task: task.status != "in-progress")
    return [inferred(task, "task", task.text) for task in standing]


def loose_end(view: Viewpoint) -> Item | None:
    """An interrupted request, or else the question that the agent ended on."""
    if not view.sessions:
        return None
    session = view.sessions[0]
    if not view.is_still_here(session) or session.closing_note:
        return None
    if session.turn_is_open and session.request:
        return _interrupted_request(view, session, session.request)
    return _closing_question(view, session)


def _interrupted_request(view: Viewpoint, session: Session, request: Event) -> Item | None:
    asked = session_summary.asked(request)
    is_being_answered = session.state == "running" and session.id != view.own_session
    if not asked or is_being_answered or not view.log.is_live(request):
        return None
    return inferred(request, "request", asked).remarked("the request that was interrupted")


def _closing_question(view: Viewpoint, session: Session) -> Item | None:
    reply = session.latest("reply")
    if reply is None:
        return None
    question = reply.payload(payloads.Reply).question
    if not question or not view.log.is_live(reply):
        return None
    if intent.offers_to_commit(question) and not view.uncommitted:
        return None
    return inferred(reply, "question", question).remarked("waiting on you")


def _is_dismissed(view: Viewpoint, task: Event) -> bool:
    """`capture done` closes a task in whichever state it was named."""
    states = view.log.select(Query(("task",), session=task.session, key=task.key)) if task.key else [task]
    return not all(map(view.log.is_live, states))


def _has_stale_list(view: Viewpoint, session: Session) -> bool:
    """Agents forget to tick their lists off: a commit and a finished turn after the last update outdate one."""
    last_update = max(session.tasks, key=session.order)
    updated = session.corrected_time(last_update)
    replies = view.log.select(_since(view, updated, "reply"), 2)
    # The last box is the one most often left: the work on it was done, and the conversation moved on.
    unticked = [task.status for task in session.tasks if task.status not in ("completed", "removed")]
    if unticked == ["in-progress"] and len(session.tasks) > 1 and not session.turn_is_open:
        moved_on = session.is_after(session.request, last_update)
        if moved_on or any(intent.claims_completion(reply.text) for reply in replies):
            return True
    return bool(replies) and _has_committed_since(view, updated)


def _has_committed_since(view: Viewpoint, moment: int) -> bool:
    later = _since(view, moment, "commit")
    if view.log.latest(later):
        return True
    if view.own_commits and moment < view.own_commits[0].time <= later.until:
        return True
    return any(act.payload(payloads.Action).committed for act in view.log.select(_since(view, moment, "act"), 200))


def _since(view: Viewpoint, moment: int, kind: str) -> Query:
    """Without what is dated ahead, which would outdate every list until that date."""
    return view.state.on_branch(kind)._replace(since=moment, until=min(view.state.at, clock.horizon()))
