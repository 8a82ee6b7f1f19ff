"""What the recent sessions leave to do, by the hosts' own task lists."""

from cairn.base import clock
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.context.sessions import Session, Turn
from cairn.sessions import intent, replies


def inferred(event: Event, kind: str, body: str) -> Item:
    return Item.of(event)._replace(kind=kind, text=body, commit=None).flagged("inferred")


@once
def open_tasks(view: Viewpoint) -> list[Item]:
    """Those in progress first."""
    here = list(filter(view.is_still_here, view.sessions))
    completed = {task.text for session in here for task in session.completed_tasks}
    by_text: dict[str, Event] = {}
    for session in here:
        if session.tasks and not _has_stale_list(view, session):
            for task in session.unfinished_tasks:
                if task.text not in completed:
                    by_text.setdefault(task.text, task)
    standing = [task for task in by_text.values() if not _is_dismissed(view, task)]
    standing.sort(key=lambda task: task.status != "in-progress")
    return [inferred(task, "task", task.text) for task in standing]


def _is_dismissed(view: Viewpoint, task: Event) -> bool:
    """`capture done` closes a task in whichever state it was named."""
    states = view.log.select(Query(("task",), session=task.session, key=task.key)) if task.key else [task]
    return not all(map(view.log.is_live, states))


def _has_stale_list(view: Viewpoint, session: Session) -> bool:
    """Agents forget to tick their lists off: more work that was then committed outdates one."""
    last_update = max(session.tasks, key=session.order)
    updated = session.corrected_time(last_update)
    # The last box is the one most often left: the work on it was done, and the conversation moved on.
    unticked = [task.status for task in session.tasks if task.status not in ("completed", "removed")]
    if unticked == ["in-progress"] and len(session.tasks) > 1 and not session.turn_is_open:
        moved_on = any(_is_work(session, turn) for turn in _turns_after(session, last_update))
        if moved_on or _is_claimed_done(view, updated) or _was_taken_up_again(session, last_update):
            return True
    committed = first_commit_since(view, updated)
    if committed is None:
        return False
    for other in view.sessions:
        for turn in other.turns:
            # The turn that wrote the list and then stopped left it as it meant to.
            has_gone_on = turn.request.time > updated or turn.last_event.time >= committed
            if turn.reply and has_gone_on and not clock.is_ahead(turn.reply.time) and _is_work(other, turn):
                return True
    return False


def _is_claimed_done(view: Viewpoint, updated: int) -> bool:
    """The "Done" that answers "commit this" is about the commit."""
    later = [turn for session in view.sessions for turn in session.turns if turn.request.time > updated]
    upkeep = [turn for turn in later if intent.is_chore(turn.request.text) or (turn.committed and not turn.edited)]
    about_upkeep = {turn.last_event.id for turn in upkeep}
    latest = view.log.select(_since(view, updated, "reply"), 2)
    return any(replies.claims_completion(reply.text) for reply in latest if reply.id not in about_upkeep)


def _was_taken_up_again(session: Session, last_update: Event) -> bool:
    """The turn was cut off in that task, and the next was told to go on and came to its end."""
    cut_off, later = session.turn_before(last_update), _turns_after(session, last_update)
    if cut_off is None or cut_off.reply or not later or later[0].reply is None:
        return False
    return intent.is_continuation(later[0].request.text) and not later[0].reply.payload(payloads.Reply).question


def _turns_after(session: Session, event: Event) -> list[Turn]:
    return [turn for turn in session.turns if session.is_after(turn.request, event)]


def _is_work(session: Session, turn: Turn) -> bool:
    """A turn that only commits or answers finishes no task."""
    if intent.is_chore(turn.request.text):
        return False
    listing = session.query("task")._replace(since=turn.request.time, until=turn.last_event.time)
    return turn.edited or session.log.latest(listing) is not None


def first_commit_since(view: Viewpoint, moment: int) -> int | None:
    """Its time, from cairn's own record, from git, or from a session's command."""
    later = _since(view, moment, "commit")
    times = [commit.time for commit in view.own_commits if moment < commit.time <= later.until]
    times += (commit.time for commit in view.log.select(later, 1, oldest_first=True))
    acts = view.log.select(_since(view, moment, "act"), 200)
    times += (act.time for act in acts if act.payload(payloads.Action).committed)
    return min(times, default=None)


def _since(view: Viewpoint, moment: int, kind: str) -> Query:
    """Without what is dated ahead, which would outdate every list until that date."""
    return view.state.on_branch(kind)._replace(since=moment, until=min(view.state.at, clock.horizon()))
