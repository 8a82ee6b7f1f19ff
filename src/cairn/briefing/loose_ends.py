"""What a conversation left hanging: an interrupted request, a question, or a fault that was found and not mended."""

import itertools

from cairn.base import clock, text
from cairn.briefing import captured, session_summary
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import payloads, sessions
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
    is_being_answered = session.state == "running" and not view.is_own_session(session.id)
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
    is_recent = view.state.at - reply.time < _WAITS or not clock.has_come(reply.time + _WAITS)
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
    """The person's latest report, unless work followed it or someone has since said that it is mended."""
    since: list[Turn] = []
    for turn in session.turns[::-1][:_MOST_TURNS_TO_A_REPORT]:
        since.insert(0, turn)
        if turn.reply and complaints.says_mended(turn.reply.text):
            return None
        request = turn.request
        asked = "" if intent.is_plan(request.text) else request.text
        stated = complaints.reported(asked)
        if complaint := stated or complaints.pasted(asked):
            if _was_worked_on(since) or (not stated and _was_looked_into(since)) or not view.log.is_live(request):
                return None
            item = captured.inferred(request, "finding", text.clip(complaint, _FINDING_CHARACTERS))
            return item.remarked("you reported this, and nothing since says it is fixed")
        if complaints.says_mended(request.text):
            return None
    return None


def _was_worked_on(since: list[Turn]) -> bool:
    """By a turn that finished. Once code was changed for it, a note in the docs or a commit does not finish that."""
    in_code = [turn for turn in since if any(map(sessions.is_code, turn.edits))]
    working = in_code or [turn for turn in since if turn.worked]
    logging = [turn for before, turn in itertools.pairwise(since) if _agrees_to_logging(before, turn)]
    return any(turn.reply and turn not in logging for turn in working)


def _agrees_to_logging(before: Turn, turn: Turn) -> bool:
    question = _question(before.reply) if before.reply else None
    if question is None or not follow_ups.agrees(turn.request.text):
        return False
    return complaints.proposes_logging(question.text) or complaints.proposes_logging(before.request.text)


def _was_looked_into(since: list[Turn]) -> bool:
    """A log may come with any language, in which "it works now" would go unseen. So an answer or a command will do."""
    return since[0].reply is not None or any(turn.reply and turn.acts and not turn.edited for turn in since)
