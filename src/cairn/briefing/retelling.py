"""A turn as "asked" and "said", without the words that another line of the briefing has already."""

from cairn.base import text
from cairn.briefing import loose_ends, session_summary, steering
from cairn.briefing.sections import corrections, goal
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.events import Event
from cairn.context.sessions import Session, Turn
from cairn.sessions import defects, follow_ups, intent, replies

_SHORTEST_TELLING_REQUEST = 16
_MOST_THOUGHTS = 200


def clauses(view: Viewpoint, session: Session, turn: Turn, asked_characters: int, said_characters: int) -> list[str]:
    reply = turn.reply.text if turn.reply else ""
    # Of a turn that only looked, the fault that it found says most.
    finding = None if turn.worked else defects.diagnosed(reply, said_characters)
    if finding and _leads(view, turn, finding):
        return []
    found = []
    if asked := telling_request(view, session, turn.request, asked_characters):
        found.append(f"asked: {asked}")
    if turn.reply is None and turn.edits:
        found += _cut_off(session, turn, said_characters)
    elif was_doubted(session, turn):
        return found
    elif said := finding or replies.outcome(reply, said_characters):
        found.append(f"said: {said}")
    return found


def telling_request(view: Viewpoint, session: Session, request: Event, characters: int) -> str | None:
    """None if another line has it, or if it says nothing."""
    if is_shown(view, request):
        return None
    asked = session_summary.asked(request, characters)
    previous = session.turn_before(request)
    proposal = steering.proposal_answered(previous, request)
    if previous and proposal and not states_goal(view, previous):
        return f"{asked} · in answer to: {proposal}"
    return asked if len(asked) >= _SHORTEST_TELLING_REQUEST else None


def _cut_off(session: Session, turn: Turn, characters: int) -> list[str]:
    found = [f"cut off after editing {text.first_few(list(dict.fromkeys(turn.edits)), 3)}"]
    for thought in session.select(session.query("think")._replace(captured=True), _MOST_THOUGHTS):
        own_turn = session.turn_before(thought) if session.is_after(thought, turn.request) else None
        if own_turn is turn and (reached := replies.progress(thought.text, characters)):
            return [*found, f"last said: {reached}"]
    return found


def was_doubted(session: Session, turn: Turn) -> bool:
    """Whether it only answered, and was questioned and answered again. The second answer is the one that stands."""
    following = next((other for other in session.turns if session.is_after(other.request, turn.request)), None)
    if following is None or following.reply is None or turn.worked or following.worked:
        return False
    return follow_ups.doubts(following.request.text)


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


def is_shown(view: Viewpoint, request: Event) -> bool:
    """Whether the request is the goal, the next step or the correction."""
    goals = goal.current(view)
    if intent.is_plan(request.text) and any(item.text == intent.plan_title(request.text) for item in goals):
        return True
    leading = filter(None, (*goals, loose_ends.first(view), *corrections.latest(view)))
    # A reported failure is only a part of its request.
    return any(item.id == request.id and item.kind != "finding" for item in leading)


def states_goal(view: Viewpoint, turn: Turn) -> bool:
    return any(item.id in (turn.request.id, turn.last_event.id) for item in goal.current(view) if item.id)
