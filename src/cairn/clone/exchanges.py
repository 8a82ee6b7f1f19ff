"""When this clone last exchanged anything with the team's remotes."""

from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.git.repo import Repo


class _Level(NamedTuple):
    local: str | None = None


class _RemoteState(NamedTuple):
    pushed_at: int = 0
    pulled_at: int = 0
    pushed: _Level = _Level()


class Exchanges(NamedTuple):
    remotes: int
    pushed_at: int  # 0 for never
    pulled_at: int
    pushed_trees: list[str]  # the log's own, at each remote's last push


def with_team(repo: Repo) -> Exchanges:
    paths = [path for path in repo.state_dir.glob("remote-*.json") if "personal-" not in path.name]
    states = [StateFile(path, _RemoteState).read() for path in paths]
    return Exchanges(
        remotes=len(states),
        pushed_at=max((state.pushed_at for state in states), default=0),
        pulled_at=max((state.pulled_at for state in states), default=0),
        pushed_trees=[state.pushed.local for state in states if state.pushed.local],
    )
