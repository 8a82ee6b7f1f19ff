"""The hosts that `init` gave no hooks because their settings are tracked, for `doctor` to go on saying so."""

from collections.abc import Collection
from pathlib import Path

from cairn.base.statefile import StateFile
from cairn.workspace import Workspace


def note(workspace: Workspace, agent: str, tracked: Path) -> None:
    _file(workspace).set(agent, str(tracked))


def because_of(workspace: Workspace, agent: str) -> Path | None:
    tracked = _file(workspace).read().get(agent)
    return Path(tracked) if tracked else None


def forget(workspace: Workspace, agents: Collection[str]) -> None:
    noted = _file(workspace).read()
    if noted.keys() & set(agents):
        _file(workspace).write({agent: path for agent, path in noted.items() if agent not in agents})


def _file(workspace: Workspace) -> StateFile[dict[str, str]]:
    return workspace.state("passed-over", dict[str, str])
