"""Whose hooks were set up in this clone, and with which options."""

from collections.abc import Collection
from typing import NamedTuple

from cairn.clone.project import Project


class HostOptions(NamedTuple):
    shared: bool = False
    mcp: bool = False


class InstalledHooks:
    """By name: `git`, or an agent's. Each question reads the file anew."""

    def __init__(self, project: Project) -> None:
        self._file = project.state("hooks", dict[str, HostOptions | bool])

    def were_ever_set_up(self) -> bool:
        return self._file.exists()

    def changed_ns(self) -> int:
        """When hooks were last set up or removed, as a file's modification time."""
        return self._file.path.stat().st_mtime_ns

    def names(self) -> set[str]:
        return set(self._file.read())

    def options(self, agent: str) -> HostOptions:
        entry = self._file.read().get(agent)
        return entry if isinstance(entry, HostOptions) else HostOptions()

    def add_git(self) -> None:
        self._file.set("git", True)

    def add_host(self, agent: str, options: HostOptions) -> None:
        self._file.set(agent, options)

    def forget(self, names: Collection[str]) -> None:
        self._file.write({name: entry for name, entry in self._file.read().items() if name not in names})
