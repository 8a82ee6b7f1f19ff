"""The list of open tasks."""

from cairn.base.people import is_someone_else
from cairn.briefing.item import Item
from cairn.briefing.sections import tasks
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds


def listing(view: Viewpoint, all_branches: bool, mine: bool) -> list[Item]:
    """In the briefing's order, and then those of other branches."""
    found = list(tasks.select(view, None).items)
    if all_branches:
        listed = {item.id for item in found}
        others = [task for task in view.log.select(view.state.in_project(*kinds.TASKS)) if task.id not in listed]
        others.sort(key=lambda task: (task.branch or "", task.time))
        found += (tasks.item(view, task) for task in others)
    if mine:
        return [item for item in found if not is_someone_else(item.assignee or item.author, view.repo.author)]
    return found
