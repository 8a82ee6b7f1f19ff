"""The one rule for the goal: what was written, else what the sessions worked on, else the branch's name.

A goal that was cleared stays cleared.
"""

import re

from cairn.briefing import captured, purpose, session_summary
from cairn.briefing.item import Item
from cairn.briefing.purpose import Purpose
from cairn.briefing.viewpoint import Viewpoint, has_worked_by_shell, once
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.context.sessions import Session, Turn
from cairn.sessions import intent, prose

_MOST_REQUESTS = 60
_FIRST_SESSIONS = 5
_MOST_PLANS = 5
_GO_AHEAD_CHARACTERS = 90
_TELLING_TITLE = 5  # words
_EXPLANATION_CHARACTERS = 300


@once
def current(view: Viewpoint) -> list[Item]:
    """Several, if they were set concurrently."""
    if written := view.state.goals():
        return [Item.of(goal) for goal in written if goal.text]
    if not view.is_known:
        return []
    if found := _inferred(view):
        item = captured.inferred(found.source, "goal", found.text)._replace(why=found.explained)
        if found.go_ahead:
            answer = session_summary.asked(found.go_ahead, _GO_AHEAD_CHARACTERS)
            return [item.remarked(f"proposed, and answered: {answer}")]
        return [item]
    if view.branch is None or view.is_default:
        return []
    words = re.sub(r"[-_]+", " ", view.branch)
    return [Item(None, "goal", words, flags=("inferred",), remarks=("from the branch name",), branch=view.branch)]


def _inferred(view: Viewpoint) -> Purpose | None:
    """The latest plan; else the first session that edited for more than a chore; else the first to state anything."""
    telling = _on_default_branch(view) if view.is_default else _on_topic_branch(view)
    if plan := _latest_plan(view, telling):
        return Purpose(plan, _intent(plan), explained=_explanation(view, plan))
    fallback = None
    for session in telling:
        found = _purpose(view, session)
        if found and found.led_to_edits and not found.is_chore:
            return found
        fallback = fallback or found
    return fallback


def _on_default_branch(view: Viewpoint) -> list[Session]:
    """Everything passes through the default branch, so only its latest work says what it is about now."""
    if view.main_session is None:
        return []
    candidates = view.sessions[view.sessions.index(view.main_session) :]
    latest = next((session for session in candidates if not _only_continues(session)), None)
    return [latest] if latest and view.is_still_here(latest) else []


def _on_topic_branch(view: Viewpoint) -> list[Session]:
    """Its first few sessions and its last few, the earliest first."""
    signs = view.state.on_branch("request", "reply")._replace(captured=True, within_turns=False)
    first = dict.fromkeys(event.session for event in view.log.select(signs, _MOST_REQUESTS, oldest_first=True))
    recent = {session.id: session for session in reversed(view.sessions)}
    earliest = [name for name in first if name][:_FIRST_SESSIONS]
    names = dict.fromkeys([*earliest, *recent])
    found = [recent.get(name) or Session(view.log, name, view.state.at, view.state.with_private) for name in names]
    return [session for session in found if session.id in recent or not session.is_helper]


def _latest_plan(view: Viewpoint, telling: list[Session]) -> Event | None:
    if not telling:
        return None
    plans = _stated(view, telling[0], "plan")
    if not view.is_default:
        plans += view.log.select(view.state.on_branch("plan"), _MOST_PLANS)
    return max(filter(_intent, plans), key=view.log.believed_time, default=None)


def _explanation(view: Viewpoint, plan: Event) -> str | None:
    """A plan's first sentences, where its title only names a topic."""
    if plan.abridged or plan.session is None or prose.length_in_words(_intent(plan)) >= _TELLING_TITLE:
        return None
    # A plan that was pasted into a request has only its title in its own event.
    request = Session(view.log, plan.session, view.state.at, view.state.with_private).request_of(plan)
    body = request.text if request and plan.text == _intent(plan) else plan.text
    told = [piece for piece in prose.pieces(body) if piece.role == "sentence" and piece.is_finished]
    first = [piece for piece in told if piece.line == told[0].line and piece.words >= _TELLING_TITLE]
    return prose.opening(first, _EXPLANATION_CHARACTERS) or None


def _purpose(view: Viewpoint, session: Session) -> Purpose | None:
    brought = _brought_along(view, session)

    def counts(turn: Turn) -> bool:
        return covers(view.state.spans, turn.last_event) or turn.request.id in brought

    worked_on = purpose.of(session.turns, counts)
    requests = _stated(view, session, "request")
    if worked_on or not requests:
        return worked_on
    return purpose.stated(requests[0], led_to_edits=bool(session.files) or has_worked_by_shell(session))


def _brought_along(view: Viewpoint, session: Session) -> set[str]:
    """The requests whose edits on the default branch were still uncommitted when the session moved here."""
    brought: set[str] = set()
    for turn in session.turns:
        if covers(view.state.spans, turn.last_event):
            break
        if turn.committed or not view.is_on_default_branch(turn.last_event):
            brought.clear()
        else:
            brought.add(turn.request.id)
    return brought


def _stated(view: Viewpoint, session: Session, kind: str) -> list[Event]:
    """Its intents. One that moved here brings those from the default branch along; from another, as a last resort."""
    opening = session.select(session.query("request", "plan"), _MOST_REQUESTS, oldest_first=True)
    stated = list(filter(_intent, opening))
    arrival = view.log.earliest(session.query("request", "reply", "act")._replace(spans=view.state.spans))
    here = [event for event in stated if covers(view.state.spans, event)]
    before = [event for event in stated if session.is_after(arrival, event) and event not in here]
    if here:
        before = [event for event in before if view.is_on_default_branch(event)]
    return [event for event in (*before, *here) if event.kind == kind]


def _only_continues(session: Session) -> bool:
    """A session that was told no more than "carry on" is about whatever the one before it was."""
    if session.intent:
        return False
    opening = session.earliest("request")
    return opening is None or not opening.text or intent.is_continuation(opening.text)


def _intent(event: Event) -> str:
    return event.payload(payloads.Intent).intent
