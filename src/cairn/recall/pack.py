"""The resume pack: the state of the work, for a program to start from."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from cairn.base import values
from cairn.briefing import captured
from cairn.briefing.item import Item
from cairn.briefing.sections import goal, knowledge, tasks
from cairn.briefing.session_summary import SessionSummary, summarize
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds, sessions
from cairn.context.private_turns import PrivateTurns
from cairn.context.query import Query
from cairn.context.sessions import Session
from cairn.sharing import event_filter
from cairn.sharing.personal_memory import PersonalMemory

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
    lists: Mapping[str, tuple[Item, ...]]  # decisions, lessons, patterns and rejected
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
    if not view.state.with_private:
        # The words of a turn that wrote a private note are private too.
        turns = PrivateTurns(view.log, PersonalMemory(view.workspace).includes, by_time=False)
        view.log.index.screen = partial(event_filter.without_private, turns)
    checkpoints = view.state.on_branch("checkpoint")
    if session_id:
        session: Session | None = sessions.find(view.log, session_id, view.state.with_private)
    else:
        session = view.main_session
    if session_id and session:
        unfinished = [item for item in tasks.written(view, None) if item.session == session.id]
        unfinished += map(Item.of, session.unfinished_tasks)
        checkpoints = checkpoints._replace(spans=None, session=session.id)
    else:
        unfinished = [*tasks.written(view, None), *captured.open_tasks(view)]
    standing = knowledge.standing(view, limit, with_candidates=False)
    return Pack(
        branch=view.branch,
        goal=next(iter(goal.current(view)), None),
        lists=values.frozen({listed.key: tuple(standing[kind]) for kind, listed in kinds.lists().items()}),
        session=summarize(session) if session else None,
        unfinished_tasks=tuple(unfinished),
        checkpoint=_latest(view, checkpoints),
    )


def _latest(view: Viewpoint, checkpoints: Query) -> Checkpoint | None:
    event = view.log.latest(checkpoints)
    return Checkpoint(Item.of(event), event.key, event.status) if event else None
