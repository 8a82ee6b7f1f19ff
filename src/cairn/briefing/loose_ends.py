"""What a conversation left hanging: an interrupted request, a question, or a fault that was found and not mended."""

from cairn.base import clock, text
from cairn.briefing import captured, session_summary
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.sessions import Session, Turn
from cairn.sessions import complaints, defects, follow_ups, intent, questions, replies
from cairn.sessions.questions import Question

_WAITS = 14 * clock.DAY
_REQUEST_CHARACTERS = 600
_FINDING_CHARACTERS = 450
_MOST_TURNS_BACK = 4
_MOST_TURNS_TO_A_REPORT = 8


@once
def first(view: Viewpoint) -> Item | None:
    """The main session's goes before that of a session which only read afterwards."""
    for session in filter(None, (view.main_session, view.later_session)):
        if view.is_still_here(session) and not session.closing_note and (found := _of(view, session)):
            return found
    return None


def _of(view: Viewpoint, session: Session) -> Item | None:
    if session.turn_is_open and session.request:
        return _interrupted_request(view, session, session.request)
    reply = session.latest("reply")
    if reply is None or not view.log.is_live(reply):
        return None
    question = _question(reply)
    if question and not question.offers_to_commit:
        return _unanswered(view, reply, question)
    if fault := _left_behind(view, session) or _reported_failure(view, session):
        return fault
    return _unanswered(view, reply, question) if question and view.uncommitted else None


def _interrupted_request(view: Viewpoint, session: Session, request: Event) -> Item | None:
    asked = session_summary.asked(request, _REQUEST_CHARACTERS)
    is_being_answered = session.state == "running" and session.id != view.own_session
    if not asked or is_being_answered or not view.log.is_live(request):
        return None
    if plan := _unstarted_plan(session, request):
        # Under the request's id, which `capture done` can close.
        item = captured.inferred(request, "plan", plan.payload(payloads.Intent).intent or asked)
        about = replies.outcome(plan.text, _FINDING_CHARACTERS) if not plan.abridged else None
        return item._replace(why=about).remarked("planned, and not carried out in that session")
    item = captured.inferred(request, "request", asked).remarked("the request that was interrupted")
    previous = session.turns[-2].reply if len(session.turns) > 1 else None
    question = _question(previous) if previous and follow_ups.leans_back(request.text) else None
    return item._replace(why=f"in answer to: {question.text}") if question else item


def _unstarted_plan(session: Session, request: Event) -> Event | None:
    """Hosts offer to carry a plan out in a fresh session, which leaves the one that wrote it cut off."""
    plan = session.latest("plan")
    if plan is None or intent.is_plan(request.text) or not session.is_after(plan, request):
        return None
    return None if any(act.files and session.is_after(act, plan) for act in session.acts) else plan


def _question(reply: Event) -> Question | None:
    if reply.abridged:
        return None
    if reply.text.endswith("…"):  # it was stored without its end, apart from the question
        stored = reply.payload(payloads.Reply).question
        return Question(stored) if stored else None
    return questions.closing(reply.text)


def _unanswered(view: Viewpoint, reply: Event, question: Question) -> Item:
    is_recent = min(view.state.at, clock.now()) - reply.time < _WAITS
    item = captured.inferred(reply, "question", question.text)
    return item.remarked("waiting on you" if is_recent else "left unanswered")


def _left_behind(view: Viewpoint, session: Session) -> Item | None:
    """From the last turn that edited on. Whatever was raised before it, that turn may have dealt with."""
    answer, has_worked = "", False
    for turn in session.turns[::-1][:_MOST_TURNS_BACK]:
        if follow_ups.declines(answer) or follow_ups.agrees(answer):
            break
        has_worked |= turn.worked
        if turn.reply and (found := _raised(turn.reply, has_worked)):
            return found if view.log.is_live(turn.reply) else None
        if turn.edited or (turn.committed and not intent.is_chore(turn.request.text)):
            break
        answer = turn.request.text
    return None


def _raised(reply: Event, has_worked: bool) -> Item | None:
    """`has_worked` says whether anything was changed in the reply's turn or since."""
    find = defects.left if has_worked else defects.diagnosed
    if fault := find(reply.text, _FINDING_CHARACTERS):
        return captured.inferred(reply, "finding", fault).remarked("found, and not fixed in that session")
    question = _question(reply)
    if question and question.offers_work and not has_worked:
        return captured.inferred(reply, "question", question.text).remarked("offered, and not taken up")
    return None


def _reported_failure(view: Viewpoint, session: Session) -> Item | None:
    """The person's latest report, unless its own turn dealt with it or someone has since said that it is mended."""
    for turn in session.turns[::-1][:_MOST_TURNS_TO_A_REPORT]:
        if turn.worked and turn.reply and complaints.says_mended(turn.reply.text):
            return None
        request = turn.request
        complaint = None if intent.is_plan(request.text) else complaints.reported(request.text)
        if complaint:
            if _dealt_with_it(turn) or not view.log.is_live(request):
                return None
            item = captured.inferred(request, "finding", text.clip(complaint, _FINDING_CHARACTERS))
            return item.remarked("you reported this, and nothing since says it is fixed")
        if complaints.says_mended(request.text):
            return None
    return None


def _dealt_with_it(turn: Turn) -> bool:
    """It changed something, and ended with no further work to propose."""
    if turn.reply is None or not turn.worked:
        return False
    question = _question(turn.reply)
    return question is None or not question.invites_work
