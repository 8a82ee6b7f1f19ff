"""The sessions that ended while the setting `distill` was on, and wait for it. Any catch-up adds; a hook's takes."""

from collections.abc import Iterable
from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.clone.project import Project


class _Waiting(NamedTuple):
    sessions: tuple[str, ...] = ()


def add(project: Project, sessions: Iterable[str]) -> None:
    with project.locked():
        file = _file(project)
        file.write(_Waiting(tuple(dict.fromkeys((*file.read().sessions, *sessions)))))


def any_waiting(project: Project) -> bool:
    return _file(project).exists()


def take(project: Project) -> str | None:
    """The one that has waited longest."""
    with project.locked():
        file = _file(project)
        waiting = file.read().sessions
        if waiting[1:]:
            file.write(_Waiting(waiting[1:]))
        else:
            file.delete()
        return waiting[0] if waiting else None


def _file(project: Project) -> StateFile[_Waiting]:
    return project.state("ended", _Waiting)
