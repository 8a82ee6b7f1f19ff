"""The last session that worked, those that ran beside it, and what was said after its last edit."""

from collections.abc import Iterator

from cairn.base import clock, machine, text
from cairn.base.people import email_of, name_of
from cairn.briefing import ages, captured, retelling, session_summary
from cairn.briefing.item import place_name
from cairn.briefing.model import Fact, Part
from cairn.briefing.session_summary import SessionSummary, summarize
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import payloads
from cairn.context.sessions import Session
from cairn.sessions import replies

_ASKED_CHARACTERS = 200
_SAID_CHARACTERS = 280
_MOST_LATER_TURNS = 3


def select(view: Viewpoint, limit: int | None) -> Part:
    main = view.main_session
    if main is None:
        return Part()
    others = [session for session in view.sessions if session is not main]
    beside = [session for session in others if _ran_beside(view, session, main)]
    summaries = {session: summarize(session) for session in (main, *beside)}
    facts = [_fact("Last", view, session, summary) for session, summary in summaries.items()]
    details: dict[str, object] = {
        "last_session": summaries[main],
        "parallel_sessions": tuple(summaries[session] for session in beside),
    }
    facts += _later_turns(view, main)
    if view.later_session and view.later_session not in beside:
        details["later_session"] = later = summarize(view.later_session)
        facts.append(_fact("Later", view, view.later_session, later))
    return Part(facts=facts, details=details)


def _ran_beside(view: Viewpoint, session: Session, main: Session) -> bool:
    if session.state == "running":
        return True
    return _outlasted_start(view, session, main) and _outlasted_start(view, main, session)


def _outlasted_start(view: Viewpoint, session: Session, other: Session) -> bool:
    began = other.earliest("start", "request")
    if began is None or session.last_activity is None:
        return False
    return view.log.believed_time(session.last_activity) > view.log.believed_time(began)


def _fact(label: str, view: Viewpoint, session: Session, about: SessionSummary) -> Fact:
    remarks = tuple(text.clip(remark, 200) for remark in _remarks(view, session))
    return Fact(label, " · ".join(_clauses(view, session, about)), remarks)


def _clauses(view: Viewpoint, session: Session, about: SessionSummary) -> Iterator[str]:
    age = ages.of(about.time) if about.time else None
    yield ", ".join(filter(None, (about.agent, age, about.state)))
    request, is_mid_turn = retelling.last_request(session), retelling.is_mid_turn(session)
    if request and not retelling.is_shown(view, request):
        asked = retelling.telling_request(view, session, request, session_summary.REQUEST_CHARACTERS)
        if not asked and (is_mid_turn or not about.summary):  # it is all there is
            asked = session_summary.asked(request)
        if asked:
            yield f"asked: {asked}"
    if is_mid_turn:
        yield from _unfinished(session)
    elif about.summary:
        yield f"said: {about.summary}"


def _unfinished(session: Session) -> Iterator[str]:
    """With no reply, the agent's narration and its last action tell how far the turn got."""
    thought = session.latest("think", captured=True)
    if thought and not session.is_after(session.request, thought):
        yield f"last said: {replies.outcome(thought.text, _SAID_CHARACTERS)}"
    if action := session.latest("act"):
        yield f"last action: {text.clip(action.text, 100)}"


def _later_turns(view: Viewpoint, session: Session) -> Iterator[Fact]:
    """How the conversation ended, if it went on after the turn that Last is from."""
    if session.main_reply is None or session.closing_note or retelling.is_mid_turn(session):
        return
    told = [turn for turn in session.turns if turn.reply or turn.edited]
    later = [turn for turn in told if session.is_after(turn.request, session.main_reply)]
    for turn in later[-_MOST_LATER_TURNS:]:
        if clauses := retelling.clauses(view, session, turn, _ASKED_CHARACTERS, _SAID_CHARACTERS):
            yield Fact("Later", " · ".join(clauses))


def _remarks(view: Viewpoint, session: Session) -> Iterator[str]:
    if view.is_own_session(session.id):
        yield "this session"
    if session.last_activity and view.attempts.is_discarded(session.last_activity):
        yield "its work was set aside"
    if session.last_event and email_of(session.last_event.author) != email_of(view.repo.author):
        yield name_of(session.last_event.author)
    place = session.start.payload(payloads.Start) if session.start else payloads.Start()
    if place.machine and not machine.is_this(place.machine_id, place.machine):
        yield f"on {place.machine}"
    if place.worktree and place.worktree != view.repo.root.name:
        yield f"in {place.worktree}"
    if session.last_activity and not view.is_still_here(session):
        yield f"moved to {place_name(session.last_activity.branch)}"
    if session.files:
        yield f"edited {text.first_few(session.files, 3)}"
    if _left_uncommitted(view, session):
        yield "made no commit after that"


def _left_uncommitted(view: Viewpoint, session: Session) -> bool:
    """Of a teammate's session, the commands are not known."""
    edit = next((act for act in session.acts if act.files), None)
    if edit is None or edit.abridged or not view.is_still_here(session):
        return False
    return captured.first_commit_since(view, edit.time - clock.SECOND) is None
