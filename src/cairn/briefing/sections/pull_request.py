"""The pull request that a session opened for the branch."""

from cairn.base import clock
from cairn.briefing import ages
from cairn.briefing.model import Fact, Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.lineage import covers

_MOST_ACTS = 1000


def select(view: Viewpoint, limit: int | None) -> Part:
    for act in _acts(view):
        if act.data and (number := act.payload(payloads.Action).pull_request):
            merged = view.state.lineage.merges(view.branch)
            remarks = (ages.of(act.time), "merged") if merged else (ages.of(act.time),)
            details = {"number": number, "time": clock.to_datetime(act.time), "merged": bool(merged)}
            return Part(facts=[Fact("PR", f"#{number}", remarks)], details={"pull_request": details})
    return Part()


def _acts(view: Viewpoint) -> list[Event]:
    """On the default branch, an earlier session's pull request was for other work."""
    if not view.is_default:
        return view.log.select(view.state.on_branch("act"), _MOST_ACTS)
    acts = view.main_session.acts if view.main_session else []
    return [act for act in acts if covers(view.state.spans, act)]
