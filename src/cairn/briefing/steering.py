"""The times that the person steered a session, and the proposal that a short answer of theirs was about."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from cairn.base import text
from cairn.briefing.model import LONGEST_LINE
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.sessions import Session, Turn
from cairn.sessions import follow_ups, intent, prose, questions

_MOST_WORDS = 40
_SHORTEST = 3  # words
_PROPOSAL_CHARACTERS = 300


class Steering(NamedTuple):
    words: Event
    occasion: str
    led_to_edits: bool
    edits: list[str]  # their paths, where this clone has them

    @property
    def objects(self) -> bool:
        """To what was done, rather than adding to what is wanted."""
        return follow_ups.redirects(self.words.text)

    @property
    def binds(self) -> bool:
        """The rest only cleared something up in passing."""
        return self.led_to_edits or self.words.within in ("plan", "refusal") or follow_ups.forbids(self.words.text)


def of(session: Session) -> list[Steering]:
    """The latest first."""
    found = [each for each in (*_inside_turns(session), *_between_turns(session)) if _steers(each.words)]
    return sorted(found, key=lambda each: session.order(each.words), reverse=True)


def _inside_turns(session: Session) -> Iterator[Steering]:
    """An answer to the agent's question is a decision, and corrects nothing."""
    for event in session.select(session.words(), _MOST_WORDS):
        if occasion := _occasion(event):
            turn = session.turn_before(event)
            acts = turn.acts if turn else []
            edits = [path for act in acts if session.is_after(act, event) for path in act.files]
            yield Steering(event, occasion, bool(edits), edits)


def _occasion(event: Event) -> str | None:
    if event.within == "typed" and not event.text.endswith(("?", "？")):
        return "said while the agent worked"
    if event.within == "plan":
        return "refusing a plan"
    if event.within == "refusal":
        return f"refusing {text.clip(event.payload(payloads.Request).refused, 80) or 'a tool call'}"
    return None


def _between_turns(session: Session) -> Iterator[Steering]:
    turns = session.turns[-_MOST_WORDS:]
    for position, (previous, turn) in enumerate(itertools.pairwise(turns), start=1):
        asked = turn.request.text
        # An objection to edits may first bring a proposal, which the next turn carries out.
        is_taken_up = previous.edited and any(_takes_up(turn, after) for after in turns[position + 1 : position + 2])
        led_to_edits = turn.edited or is_taken_up
        edits = [*turn.edits, *turns[position + 1].edits] if is_taken_up else turn.edits
        if "?" in asked and not led_to_edits:
            continue  # a doubt that was answered
        if _was_stopped(previous, turn):
            yield Steering(turn.request, "after an interrupt", led_to_edits, edits)
        elif follow_ups.redirects(asked):
            yield Steering(turn.request, "", led_to_edits, edits)


def _takes_up(proposing: Turn, turn: Turn) -> bool:
    return turn.edited and proposal_answered(proposing, turn.request) is not None


def _was_stopped(previous: Turn, turn: Turn) -> bool:
    """Not a request that was only sent again, nor one that came before the agent had done anything."""
    is_sent_again = turn.request.text.startswith(previous.request.text)
    return previous.reply is None and bool(previous.acts) and not is_sent_again


def _steers(event: Event) -> bool:
    words = intent.gist(event.text, LONGEST_LINE)
    if prose.length_in_words(words) < _SHORTEST or intent.is_plan(event.text) or follow_ups.only_praises(words):
        return False
    return follow_ups.redirects(words) or not (intent.is_chore(words) or intent.is_continuation(words))


def proposal_answered(previous: Turn | None, request: Event) -> str | None:
    """For a go-ahead, a choice or a refusal: the option that it names, or else the whole offer."""
    if previous is None or previous.reply is None or previous.reply.abridged or request.within:
        return None
    question, asked = questions.closing(previous.reply.text), request.text
    if question is None or not question.invites_work:
        return None
    chosen = question.option_named_in(asked) if follow_ups.is_brief(asked) else None
    # A bare yes picks none of a list.
    is_clear = question.offers_work or not follow_ups.is_brief(asked)
    if chosen or (is_clear and (follow_ups.agrees(asked) or follow_ups.declines(asked))):
        return text.clip(chosen or question.offer, _PROPOSAL_CHARACTERS)
    return None
