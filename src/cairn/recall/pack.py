"""The resume pack: the state of the work, for a program to start from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cairn.base import values
from cairn.briefing import captured, knowledge, select
from cairn.briefing.model import Item
from cairn.briefing.session_summary import SessionSummary, summarize
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds, sessions
from cairn.context.log import Query

_NO_SESSION = dict.fromkeys(("id", "agent", "state", "request", "summary"))


class Checkpoint(NamedTuple):
    item: Item
    key: str | None
    status: str | None

    def to_json(self) -> dict[str, Any]:
        return self.item.to_json() | {"key": self.key, "status": self.status}


class Pack(NamedTuple):
    branch: str | None
    goal: Item | None
    lists: Mapping[str, tuple[Item, ...]]  # decisions, patterns and rejected
    session: SessionSummary | None
    unfinished_tasks: tuple[Item, ...]
    checkpoint: Checkpoint | None

    def to_json(self) -> dict[str, Any]:
        state = None
        if self.session or self.unfinished_tasks:
            about = self.session.to_json() if self.session else _NO_SESSION
            state = about | {"unfinished_tasks": values.as_json(self.unfinished_tasks)}
        return {
            "format": 1,
            "branch": self.branch,
            "goal": values.as_json(self.goal),
            **values.as_json(self.lists),
            "session_state": state,
            "checkpoint": values.as_json(self.checkpoint),
        }


def build(view: Viewpoint, session_id: str | None, limit: int) -> Pack:
    inferred = captured.Captured(view)
    written = select.open_tasks(view, None).items
    checkpoints = view.state.on_branch("checkpoint")
    if session_id:
        session = sessions.find(view.log, session_id)
        unfinished = [item for item in written if item.session == session.id]
        unfinished += [Item.of(task) for task in session.tasks if task.status in ("open", "in-progress")]
        checkpoints = checkpoints._replace(spans=None, session=session.id)
        summary: SessionSummary | None = summarize(session)
    else:
        unfinished = [*written, *inferred.tasks[0]]
        summary = summarize(inferred.sessions[0]) if inferred.sessions else None
    goal = next((Item.of(each) for each in view.state.goals() if each.text), None) or inferred.goal()
    lists = {
        listed.key: tuple(knowledge.checked(view, view.log.select(view.state.in_project(kind), limit)))
        for kind, listed in kinds.lists().items()
    }
    return Pack(view.branch, goal, values.frozen(lists), summary, tuple(unfinished), _latest(view, checkpoints))


def _latest(view: Viewpoint, checkpoints: Query) -> Checkpoint | None:
    event = view.log.latest(checkpoints)
    return Checkpoint(Item.of(event), event.key, event.status) if event else None
