"""Agent hosts, one module each. A module defines `HOST`, and its name is listed here."""

import importlib
import os

from cairn.base.errors import CairnError
from cairn.hosts.contract import Host

NAMES = ("claude", "codex", "gemini", "opencode", "copilot", "cursor")


def host(name: str) -> Host:
    if name not in NAMES:
        raise CairnError(f"there is no agent {name}", f"use one of {', '.join(NAMES)}")
    defined: Host = importlib.import_module(f"cairn.hosts.{name}").HOST
    return defined


def with_memory() -> list[str]:
    return [name for name in NAMES if host(name).memory_place]


def caller() -> tuple[str | None, str | None]:
    """The agent whose shell is running this command, and its session."""
    present = {name: agent for name in NAMES if os.environ.get((agent := host(name)).shell_variable)}
    if not present:
        return None, None
    name = next(iter(present))
    if len(present) > 1:
        from cairn.hosts import nesting

        name = nesting.innermost({each: _variables(agent) for each, agent in present.items()})
    session_variable = present[name].session_variable
    return name, (os.environ.get(session_variable) or None) if session_variable else None


def _variables(agent: Host) -> list[str]:
    return list(filter(None, (agent.shell_variable, agent.session_variable)))
