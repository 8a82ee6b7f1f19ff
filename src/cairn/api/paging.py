"""Whether long output is paged, and by what."""

from pathlib import Path

from cairn import hosts
from cairn.git import pager


def command() -> str | None:
    """A shell line. An agent's shell may be a terminal too, but nobody is there to press a key."""
    agent, _ = hosts.caller()
    return None if agent else pager.of_command(Path(), "cairn")
