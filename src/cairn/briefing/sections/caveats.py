"""Where the agent said that it took something back or left it out. A plan or a ticked task no longer shows that."""

from cairn.briefing import captured
from cairn.briefing.item import Item
from cairn.briefing.model import Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.sessions import departures

_EVENTS_READ = 150
_MOST = 3
_MID_TURN = "said in mid-turn, so later work may differ"


def select(view: Viewpoint, limit: int | None) -> Part:
    session = view.main_session
    if session is None or not view.is_still_here(session):
        return Part()
    # By the phrase that marks each: an agent that says it again is most often retelling.
    found: dict[str, Item] = {}
    for event in session.select(session.query("reply", "think")._replace(captured=True), _EVENTS_READ):
        for phrase, words in departures.found_in(event.text):
            if view.could_lead_here(event) and view.log.is_live(event):
                item = captured.inferred(event, event.kind, words)
                found.setdefault(phrase, item.remarked(_MID_TURN) if event.kind == "think" else item)
    return Part(list(found.values())[:_MOST])
