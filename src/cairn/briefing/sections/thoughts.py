"""The branch's latest written thoughts. An agent's captured narration is not among them."""

from cairn.base import clock
from cairn.briefing.item import Item, with_fate
from cairn.briefing.model import Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds

_MOST = 3
_RECENT = 14 * clock.DAY


def select(view: Viewpoint, limit: int | None) -> Part:
    """Recent for the branch, so that work which was put aside keeps its last thoughts."""
    thoughts = view.log.most_recent(view.state.on_branch("think")._replace(live=True), _MOST)
    activity = view.log.most_recent(view.state.on_branch(*kinds.ACTIVITY), 1) if thoughts else []
    since = view.log.believed_time(activity[0]) - _RECENT if activity else 0
    return Part([with_fate(Item.of(each), each, view.attempts) for each in thoughts if each.time >= since])
