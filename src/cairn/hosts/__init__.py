"""Agent hosts, one module each. A module defines `HOST`, and its name is listed here."""

import importlib
import os

from cairn.base.errors import CairnError
from cairn.hosts.contract import Host

NAMES = ("claude", "codex", "gemini", "opencode")


def host(name: str) -> Host:
    if name not in NAMES:
        raise CairnError(f"there is no agent {name}", f"use one of {', '.join(NAMES)}")
    defined: Host = importlib.import_module(f"cairn.hosts.{name}").HOST
    return defined


def with_memory() -> list[str]:
    return [name for name in NAMES if host(name).memory_place]


def caller() -> tuple[str | None, str | None]:
    """The agent whose shell is running this command, and its session."""
    for name in NAMES:
        agent = host(name)
        if os.environ.get(agent.shell_variable):
            session = os.environ.get(agent.session_variable) if agent.session_variable else None
            return name, session or None
    return None, None
