"""How the main session got to its last turn: what it opened with, what it found, and what it edited on the way."""

import itertools

from cairn.briefing import retelling
from cairn.briefing.item import Item
from cairn.briefing.model import Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.sessions import Session, Turn
from cairn.sessions import defects, intent

_LATEST_EDITING = 2
_MOST_DIAGNOSES = 4
_ASKED_CHARACTERS = 300
_SAID_CHARACTERS = 280


def select(view: Viewpoint, limit: int | None) -> Part:
    session = view.main_session
    if session is None or not view.is_still_here(session):
        return Part()
    items = []
    for turn in _telling(view, session):
        if clauses := retelling.clauses(view, session, turn, _ASKED_CHARACTERS, _SAID_CHARACTERS):
            items.append(Item.of(turn.last_event)._replace(text=" · ".join(clauses), commit=None, files=()))
    return Part(items)


def _telling(view: Viewpoint, session: Session) -> list[Turn]:
    last = retelling.last_request(session)
    before = [turn for turn in session.turns if last and session.is_after(last, turn.request)]
    here = [turn for turn in before if view.could_lead_here(turn.last_event)]
    editing = [turn for turn in here if turn.edited]
    further = [turn for turn in editing[1:] if not intent.is_chore(turn.request.text)]
    chosen = [turn for turn in before if retelling.states_goal(view, turn)]
    chosen += [turn for turn in here[:1] if turn is session.turns[0]]
    chosen += [*_last_diagnosis(here), *editing[:1], *further[-_LATEST_EDITING:]]
    if retelling.is_mid_turn(session):
        chosen += [turn for turn in here if turn.reply][-1:]
    ids = {turn.request.id for turn in chosen}
    for turn, following in itertools.pairwise(here[:2]):
        if retelling.was_doubted(session, turn):
            ids.add(following.request.id)
    return [turn for turn in before if turn.request.id in ids]


def _last_diagnosis(turns: list[Turn]) -> list[Turn]:
    """Among the turns before the first edit. The earlier ones are often wrong guesses."""
    looking = list(itertools.takewhile(lambda turn: not turn.edited, turns))
    for turn in looking[::-1][:_MOST_DIAGNOSES]:
        if turn.reply and defects.diagnosed(turn.reply.text, _SAID_CHARACTERS):
            return [turn]
    return []
