"""Agent hosts, one module each. A module defines `HOST`, and its name is listed here."""

import importlib
import os

from cairn.base.errors import CairnError
from cairn.hosts.contract import Host

NAMES = ("claude", "codex", "gemini", "opencode")


def host(name: str) -> Host:
    if name not in NAMES:
        raise CairnError(f"there is no agent {name}", f"use one of {', '.join(NAMES)}")
    found: Host = importlib.import_module(f"cairn.hosts.{name}").HOST
    return found


def with_memory() -> list[str]:
    return [name for name in NAMES if host(name).memory_place]


def caller() -> tuple[str | None, str | None]:
    """The agent whose shell is running this command, and its session."""
    for name in NAMES:
        if os.environ.get(host(name).shell_variable):
            return name, os.environ.get(host(name).session_variable or "") or None
    return None, None
