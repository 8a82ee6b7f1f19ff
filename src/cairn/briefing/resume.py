"""The briefing from end to end."""

from cairn.briefing import fit, select
from cairn.briefing.model import Briefing
from cairn.briefing.viewpoint import Viewpoint


def briefing(view: Viewpoint, budget: int | None) -> Briefing:
    """With no budget, nothing is left out or shortened."""
    if budget is None:
        return select.select(view, None)
    return fit.fit(select.select(view, fit.candidates_for(budget)), budget)
