"""Open tasks, and which of them is next."""

from collections.abc import Iterable

from cairn.briefing import captured, loose_ends
from cairn.briefing.item import Item, place_name
from cairn.briefing.model import Part
from cairn.briefing.sections import features
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import causality, kinds
from cairn.context.events import Event
from cairn.context.lineage import covers

_STATUS_ORDER: dict[str | None, int] = {"in-progress": 0, "blocked": 2}


def select(view: Viewpoint, limit: int | None) -> Part:
    inferred = captured.open_tasks(view)
    return Part([*written(view, limit), *inferred][:limit], total(view) + len(inferred))


def next_step(view: Viewpoint, limit: int | None) -> Item | None:
    return first_step(view, [*written(view, limit), *features.upcoming(view), *captured.open_tasks(view)])


def first_step(view: Viewpoint, candidates: Iterable[Item]) -> Item | None:
    unblocked = (item for item in candidates if "blocked" not in item.flags)
    return next(unblocked, None) or loose_ends.first(view)


@once
def total(view: Viewpoint) -> int:
    return view.log.count(view.state.tasks())


@once
def written(view: Viewpoint, limit: int | None) -> list[Item]:
    """The newest `next` first, then work in progress, then the rest in the order written, and blocked tasks last."""
    log, state = view.log, view.state
    urgent = causality.newest_first(log.select(state.tasks("next")))
    plain_kinds = [kind for kind in kinds.TASKS if kind not in ("next", "checkpoint")]
    queued = log.select(state.tasks(*plain_kinds), limit, oldest_first=True) + log.select(state.tasks("checkpoint"))
    queued.sort(key=lambda task: (_STATUS_ORDER.get(task.status, 1), task.time, task.id))
    return [_item(view, task) for task in [*urgent, *queued][:limit]]


def _item(view: Viewpoint, task: Event) -> Item:
    item = Item.of(task)
    return item if covers(view.state.spans, task) else item.remarked(f"from {place_name(task.branch)}")
