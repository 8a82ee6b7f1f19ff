"""The last time that the person steered the work."""

import itertools
from collections.abc import Iterator

from cairn.base import text
from cairn.briefing import captured, loose_ends, session_summary
from cairn.briefing.item import Item
from cairn.briefing.model import LONGEST_LINE, Part
from cairn.briefing.sections import goal
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.context.sessions import Session, Turn
from cairn.sessions import follow_ups, intent, misread

_MOST_WORDS = 40
_SHORTEST = 3  # words


def select(view: Viewpoint, limit: int | None) -> Part:
    return Part(latest(view))


@once
def latest(view: Viewpoint) -> list[Item]:
    """One, or none."""
    session = view.main_session
    if session is None:
        return []
    shown = {item.id for item in (*goal.current(view), loose_ends.first(view)) if item}
    shown.update(misread.sent_by_hooks(view.repo.state_dir))
    found = [*_inside_turns(session), *_between_turns(session)]
    for event, occasion in sorted(found, key=lambda pair: session.order(pair[0]), reverse=True):
        if event.id not in shown and covers(view.state.spans, event) and _steers(event) and view.log.is_live(event):
            item = captured.inferred(event, "request", session_summary.asked(event, LONGEST_LINE))
            return [item.remarked(occasion) if occasion else item]
    return []


def _inside_turns(session: Session) -> Iterator[tuple[Event, str]]:
    """An answer to the agent's question is a decision, and corrects nothing."""
    for event in session.select(session.words(), _MOST_WORDS):
        refused = text.clip(event.payload(payloads.Request).refused, 80)
        if event.within == "typed" and not event.text.endswith("?"):
            yield event, "said while the agent worked"
        elif event.within == "plan":
            yield event, "refusing a plan"
        elif event.within == "refusal":
            yield event, f"refusing {refused or 'a tool call'}"


def _between_turns(session: Session) -> Iterator[tuple[Event, str]]:
    for previous, turn in itertools.pairwise(session.turns[-_MOST_WORDS:]):
        asked = turn.request.text
        if "?" in asked and not turn.edited:
            continue  # a doubt that was answered
        if _was_stopped(previous, turn):
            yield turn.request, "after an interrupt"
        elif follow_ups.redirects(asked):
            yield turn.request, ""


def _was_stopped(previous: Turn, turn: Turn) -> bool:
    """Not a request that was only sent again, nor one that came before the agent had done anything."""
    is_sent_again = turn.request.text.startswith(previous.request.text)
    return previous.reply is None and bool(previous.acts) and not is_sent_again


def _steers(event: Event) -> bool:
    words = intent.gist(event.text, LONGEST_LINE)
    if intent.length_in_words(words) < _SHORTEST or intent.is_plan(event.text):
        return False
    return follow_ups.redirects(words) or not (intent.is_chore(words) or intent.is_continuation(words))
