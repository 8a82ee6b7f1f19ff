"""Open tasks, and which of them is next."""

from collections.abc import Iterable

from cairn.base.people import email_of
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
    return Part([*_for_the_reader(view, limit), *inferred][:limit], total(view) + len(_elsewhere(view)) + len(inferred))


def next_step(view: Viewpoint, limit: int | None) -> Item | None:
    return first_step(view, [*_for_the_reader(view, limit), *features.upcoming(view), *captured.open_tasks(view)])


def first_step(view: Viewpoint, candidates: Iterable[Item]) -> Item | None:
    free = (item for item in candidates if "blocked" not in item.flags and item.assignee in (None, _reader(view)))
    return next(free, None) or loose_ends.first(view)


@once
def total(view: Viewpoint) -> int:
    return view.log.count(view.state.tasks())


def written(view: Viewpoint, limit: int | None) -> list[Item]:
    """The branch's own."""
    return [item(view, task) for task in _ordered(view, _on_branch(view, limit))[:limit]]


@once
def _for_the_reader(view: Viewpoint, limit: int | None) -> list[Item]:
    """With what they were assigned on other branches."""
    return [item(view, task) for task in _ordered(view, [*_on_branch(view, limit), *_elsewhere(view)])[:limit]]


def _ordered(view: Viewpoint, tasks: list[Event]) -> list[Event]:
    """The reader's, then anyone's, then other people's.

    Within each, the newest `next` goes first, then work in progress, then the rest in the order written. Blocked tasks
    come after all that the reader could do.
    """
    urgent = causality.newest_first([task for task in tasks if task.kind == "next"])
    queued = [task for task in tasks if task.kind != "next"]
    queued.sort(key=lambda task: (_STATUS_ORDER.get(task.status, 1), task.time, task.id))
    turns = {_reader(view): 0, None: 1}
    return sorted(
        [*urgent, *queued],
        key=lambda task: (task.assignee not in turns, task.status == "blocked", turns.get(task.assignee, 2)),
    )


@once
def _on_branch(view: Viewpoint, limit: int | None) -> list[Event]:
    """Enough to fill the limit in any order."""
    log, state = view.log, view.state
    plain = state.tasks(*(kind for kind in kinds.TASKS if kind not in ("next", "checkpoint")))
    oldest = log.select(plain, limit and limit + len(_assigned(view)), oldest_first=True)
    found = [*log.select(state.tasks("next", "checkpoint")), *oldest, *_assigned_here(view)]
    return list({task.id: task for task in found}.values())


@once
def _assigned(view: Viewpoint) -> list[Event]:
    return view.log.assigned()


@once
def _assigned_here(view: Viewpoint) -> list[Event]:
    """To the reader."""
    ids = [task.id for task in _assigned(view) if task.assignee == _reader(view)]
    return view.log.among(view.state.tasks(), ids) if ids else []


@once
def _elsewhere(view: Viewpoint) -> list[Event]:
    if not view.is_own_present:
        return []
    here = {task.id for task in _assigned_here(view)}
    return [task for task in _assigned(view) if task.assignee == _reader(view) and task.id not in here]


def _reader(view: Viewpoint) -> str:
    return email_of(view.repo.author)


def item(view: Viewpoint, task: Event) -> Item:
    shown = Item.of(task, view.repo.author if view.state.with_private else None)
    return shown if covers(view.state.spans, task) else shown.remarked(f"from {place_name(task.branch)}")
