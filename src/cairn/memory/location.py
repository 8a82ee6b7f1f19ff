"""Where an agent's memory directory is, and whether the user has agreed to that."""

import os
from pathlib import Path

from cairn import hosts
from cairn.base.errors import ConsentError
from cairn.base.statefile import StateFile
from cairn.clone.project import Project
from cairn.hosts.contract import MemoryPlace


def find(project: Project, agent: str, given: Path | None) -> MemoryPlace | None:
    if chosen := given or project.config[f"memory_dir.{agent}"]:
        return MemoryPlace(Path(os.path.normpath(project.repo.root / os.path.expanduser(chosen))))
    host = hosts.host(agent)
    return host.memory_place(project.repo) if host.memory_place else None


def require_consent(project: Project, place: MemoryPlace) -> None:
    if place.named_by_tracked and not _confirmed(project).read().get(str(place.directory)):
        raise ConsentError(
            f"the tracked file {place.named_by_tracked} names {place.directory} as the memory directory",
            hint="if that is right, confirm it with `cairn capture memory --yes`",
        )


def confirm(project: Project, place: MemoryPlace) -> None:
    if place.named_by_tracked:
        _confirmed(project).set(str(place.directory), True)


def _confirmed(project: Project) -> StateFile[dict[str, bool]]:
    return project.state("confirmed", dict[str, bool])
