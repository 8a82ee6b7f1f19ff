"""What cairn needs to know about an agent host."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cairn.git.repo import Repo


class MemoryPlace(NamedTuple):
    directory: Path
    # Set when a file that came with the clone chose the directory, which then needs the user's confirmation.
    named_by_tracked: Path | None = None
    switched_off_by: str | None = None


class Host(NamedTuple):
    title: str
    # Variables in the agent's shell: one that shows it is this host's, and one that holds the session's id.
    shell_variable: str
    session_variable: str | None
    memory_place: Callable[[Repo], MemoryPlace | None] | None = None
    # Memory that spans projects must never reach one project's team.
    memory_spans_projects: bool = False
