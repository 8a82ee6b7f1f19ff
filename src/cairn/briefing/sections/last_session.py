"""The last session, and those that ran beside it."""

from collections.abc import Iterator

from cairn.base import clock, machine, text
from cairn.base.people import email_of, name_of
from cairn.briefing.item import place_name
from cairn.briefing.model import Fact, Part
from cairn.briefing.session_summary import SessionSummary, summarize
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import payloads
from cairn.context.sessions import Session
from cairn.sessions import intent

_SHORTEST_TELLING_REQUEST = 16


def select(view: Viewpoint, limit: int | None) -> Part:
    if not view.sessions:
        return Part()
    last, *earlier = view.sessions
    shown = [last, *(session for session in earlier if _ran_beside(view, session, last))]
    summaries = [summarize(session) for session in shown]
    facts = [_fact(view, session, summary) for session, summary in zip(shown, summaries, strict=True)]
    return Part(facts=facts, details={"last_session": summaries[0], "parallel_sessions": tuple(summaries[1:])})


def _ran_beside(view: Viewpoint, session: Session, last: Session) -> bool:
    if session.state == "running":
        return True
    began = last.earliest("start", "request")
    if began is None or session.last_activity is None:
        return False
    return view.log.believed_time(session.last_activity) > view.log.believed_time(began)


def _fact(view: Viewpoint, session: Session, about: SessionSummary) -> Fact:
    remarks = tuple(text.clip(remark, 200) for remark in _remarks(view, session))
    return Fact("Last", " · ".join(_clauses(session, about)), remarks)


def _clauses(session: Session, about: SessionSummary) -> Iterator[str]:
    age = clock.age(about.time) if about.time else None
    yield ", ".join(filter(None, (about.agent, age, about.state)))
    is_all_there_is = session.turn_is_open or not about.summary
    if len(about.request) >= _SHORTEST_TELLING_REQUEST or (about.request and is_all_there_is):
        yield f"asked: {about.request}"
    if session.turn_is_open and (action := session.latest("act")):
        yield f"last action: {text.clip(action.text, 100)}"
    if about.summary:
        yield f"said: {about.summary}"
    reply = session.latest("reply")
    if reply and reply.text and reply != session.main_reply and not session.closing_note:
        yield f"and last: {text.clip(intent.summary(reply.text), 120)}"


def _remarks(view: Viewpoint, session: Session) -> Iterator[str]:
    if session.id == view.own_session:
        yield "this session"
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
