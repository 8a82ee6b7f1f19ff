"""What a host's user-level hooks, from `init --global` or from a plugin, mean for one clone."""

import os
from collections.abc import Sequence
from pathlib import Path

from cairn import hosts
from cairn.clone import reach
from cairn.git.repo import Repo
from cairn.hosts.contract import Trouble


def hook_files(agent: str) -> list[Path]:
    for_user = hosts.host(agent).for_user
    return for_user.hook_files() if for_user else []


def is_users_file(path: Path) -> bool:
    """A project's file is one where the work tree is the home directory, or where a link joins the two."""
    setups = filter(None, (hosts.host(name).for_user for name in hosts.NAMES))
    return os.path.realpath(path) in {os.path.realpath(file) for setup in setups for file in setup.files()}


def clones_hook_files(repo: Repo, agent: str) -> list[Path]:
    return [path for path in hosts.host(agent).hook_files(repo) if not is_users_file(path)]


def origins(repo: Repo, agent: str) -> list[str]:
    """Those from which the host is known to have hooks."""
    present = {reach.GLOBAL: hook_files(agent), reach.PLUGIN: reach.has_plugin(str(repo.state_dir), agent)}
    return [origin for origin, is_there in present.items() if is_there]


def obstacle(repo: Repo, agent: str, origin: str) -> str | None:
    return reach.obstacle(repo.location, str(repo.root), agent, origin)


def switch(repo: Repo, agent: str, origin: str) -> Trouble | None:
    """A setting of the project's or the user's that keeps the host from running them. Only those need a person."""
    host = hosts.host(agent)
    troubles = [host.trouble(repo), host.for_user.trouble() if host.for_user and origin == reach.GLOBAL else None]
    return next((trouble for trouble in troubles if trouble and trouble.advice), None)


def applies(repo: Repo, agent: str, origin: str) -> bool:
    return not obstacle(repo, agent, origin) and not switch(repo, agent, origin)


def stop(repo: Repo, agents: Sequence[str]) -> list[str]:
    """Keep those of the named agents, or of all, out of the clone. Returns the agents that are known to have any.

    The others are kept out too: a host may run another's line, or get hooks later.
    """
    stopped = []
    for agent in agents or hosts.NAMES:
        if origins(repo, agent):
            stopped.append(agent)
        for origin in reach.USER_LEVEL:
            reach.stop(str(repo.state_dir), agent, origin)
    return stopped


def resume(repo: Repo, agents: Sequence[str]) -> None:
    for agent in agents or hosts.NAMES:
        reach.resume(str(repo.state_dir), agent)
