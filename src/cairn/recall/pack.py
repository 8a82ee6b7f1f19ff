"""The resume pack: the state of the work as JSON, for a program to start from."""

from typing import Any

from cairn.briefing import captured, knowledge, select
from cairn.briefing.model import Item
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import sessions


def build(view: Viewpoint, session_id: str | None, limit: int) -> dict[str, Any]:
    log, state = view.log, view.state
    inferred = captured.Captured(view)
    session = sessions.find(log, session_id) if session_id else next(iter(inferred.sessions), None)
    written = select.open_tasks(view, None).items
    if session_id and session:
        unfinished = [item for item in written if item.session == session.id]
        unfinished += [Item.of(task) for task in session.tasks if task.status in ("open", "in-progress")]
    else:
        unfinished = [*written, *inferred.tasks[0]]
    scope = state.on_branch("checkpoint")
    checkpoint = log.latest(scope._replace(spans=None, session=session.id) if session_id and session else scope)
    goal = next((Item.of(each) for each in state.goals() if each.text), None) or inferred.goal()
    about = captured.describe(session) if session else dict.fromkeys(("id", "agent", "state", "request", "summary"))
    return {
        "format": 1,
        "branch": view.branch,
        "goal": goal and goal.to_json(),
        **{
            name: [item.to_json() for item in knowledge.checked(view, log.select(state.in_project(kind), limit))]
            for name, kind in select.KNOWLEDGE.items()
        },
        "session_state": about | {"unfinished_tasks": [item.to_json() for item in unfinished]}
        if session or unfinished
        else None,
        "checkpoint": checkpoint
        and Item.of(checkpoint).to_json() | {"key": checkpoint.key, "status": checkpoint.status},
    }
