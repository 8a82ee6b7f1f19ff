"""Ask each section what it has to say."""

from cairn.briefing.layout import SECTIONS
from cairn.briefing.model import Draft
from cairn.briefing.sections import goal, knowledge, news, tasks
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds


def select(view: Viewpoint, most_lines: int | None) -> Draft:
    """With `most_lines`, no section is asked for more items than could be shown."""
    limit = _fair_share(view, most_lines) if most_lines else None
    parts = {section: section.select(view, limit) for section in SECTIONS}
    parts = knowledge.with_pins_in_place(parts, goal.current(view))
    warnings = [notice for part in parts.values() for notice in part.warnings]
    warnings.sort(key=lambda notice: not notice.urgent)
    step = tasks.next_step(view, limit)
    return news.marked(Draft(view.branch, view.at_commit, view.repo.author, goal.current(view), step, parts, warnings))


def _fair_share(view: Viewpoint, lines: int) -> int:
    """Sections take turns, so the budget is spent before any of them gets more lines than this."""
    totals = [tasks.total(view), *(knowledge.total(view, kind) for kind in kinds.lists())]
    for share in range(1, min(lines, max(totals) + 1)):
        if sum(min(total, share) for total in totals) >= lines:
            return share + 1
    return lines + 1
