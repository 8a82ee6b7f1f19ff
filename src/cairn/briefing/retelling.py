"""A turn as "asked" and "said", without the words that another line of the briefing has already."""

from cairn.briefing import loose_ends, session_summary
from cairn.briefing.sections import corrections, goal
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.events import Event
from cairn.context.sessions import Session, Turn
from cairn.sessions import defects, intent, replies

_SHORTEST_TELLING_REQUEST = 16


def clauses(view: Viewpoint, turn: Turn, asked_characters: int, said_characters: int) -> list[str]:
    reply = turn.reply.text if turn.reply else ""
    # Of a turn that only looked, the fault that it found says most.
    finding = None if turn.edited else defects.diagnosed(reply, said_characters)
    if finding and _leads(view, turn, finding):
        return []
    found = []
    asked = session_summary.asked(turn.request, asked_characters)
    if is_telling(asked) and not is_shown(view, turn.request):
        found.append(f"asked: {asked}")
    if said := finding or replies.outcome(reply, said_characters):
        found.append(f"said: {said}")
    return found


def _leads(view: Viewpoint, turn: Turn, finding: str) -> bool:
    """Whether the finding is in the goal or the next step."""
    leading = [item for item in (*goal.current(view), loose_ends.first(view)) if item and item.id == turn.last_event.id]
    return any(item.kind == "finding" or finding in item.text for item in leading)


def is_mid_turn(session: Session) -> bool:
    """Whether the open turn is what there is to tell. One that was cut off before it did anything is not."""
    if not session.turn_is_open or session.closing_note:
        return False
    return session.main_reply is None or session.state == "running" or any(turn.acts for turn in session.turns[-1:])


def last_request(session: Session) -> Event | None:
    """The one whose turn the Last line tells of."""
    if session.main_reply is None or is_mid_turn(session):
        return session.request
    return session.request_of(session.main_reply)


def is_telling(asked: str) -> bool:
    return len(asked) >= _SHORTEST_TELLING_REQUEST


def is_shown(view: Viewpoint, request: Event) -> bool:
    """Whether the request is the goal, the next step or the correction."""
    goals = goal.current(view)
    if intent.is_plan(request.text) and any(item.text == intent.plan_title(request.text) for item in goals):
        return True
    return any(item and item.id == request.id for item in (*goals, loose_ends.first(view), *corrections.latest(view)))


def states_goal(view: Viewpoint, turn: Turn) -> bool:
    return any(item.id in (turn.request.id, turn.last_event.id) for item in goal.current(view) if item.id)
