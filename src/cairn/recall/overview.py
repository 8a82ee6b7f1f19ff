"""Where the work stopped on each branch."""

from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, text, values
from cairn.briefing import captured
from cairn.briefing.sections import goal, tasks
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds
from cairn.context.lineage import is_temporary
from cairn.workspace import Workspace

_CHARACTERS = 300


class Stop(NamedTuple):
    branch: str | None
    goal: str | None
    next: str | None
    time: datetime | None


class BranchOverview(NamedTuple):
    branch: str | None
    goal: str | None
    next: str | None
    time: datetime | None
    current: bool
    exists: bool
    merged_into: str | None

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def stop(view: Viewpoint) -> Stop:
    # A goal without an id only repeats the branch's name. Features are left out: this runs after every write.
    goals = [item for item in goal.current(view) if item.id]
    step = tasks.first_step(view, [*tasks.written(view, 1), *captured.open_tasks(view)])
    last = view.log.latest(view.state.on_branch(*kinds.ACTIVITY))
    return Stop(
        view.branch,
        text.clip(goals[0].text, _CHARACTERS) if goals else None,
        text.clip(step.text, _CHARACTERS) if step else None,
        clock.to_datetime(last.time) if last else None,
    )


def branches(workspace: Workspace) -> list[BranchOverview]:
    """The latest first. A renamed branch is listed under its new name, and a session's own only while it lasts."""
    found = []
    local = workspace.repo.refs("refs/heads/")
    for name in workspace.log.branches((*kinds.ACTIVITY, "rename")) - {""}:
        if is_temporary(name) and f"refs/heads/{name}" not in local:
            continue
        view = Viewpoint(workspace, f"refs/heads/{name}")
        if view.tip or not view.state.lineage.renamed_to(name):
            found.append(BranchOverview(*stop(view), view.is_checked_out, bool(view.tip), _merged_into(view)))
    return sorted(found, key=lambda overview: (overview.time or clock.EPOCH, overview.branch), reverse=True)


def _merged_into(view: Viewpoint) -> str | None:
    """None also if the branch has gone on since."""
    merges = view.state.lineage.merges(view.branch)
    if not merges or view.log.latest(view.state.on_branch("commit")._replace(since=merges[-1].time)):
        return None
    return merges[-1].branch
