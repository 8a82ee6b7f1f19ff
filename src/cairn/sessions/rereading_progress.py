"""How far `rereading` has come. Every catch-up asks, and mostly need not load it."""

from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.clone.project import Project


class Progress(NamedTuple):
    is_done: bool = False
    last: str = ""  # transcripts are taken in the order of their paths


def file(project: Project) -> StateFile[Progress]:
    return project.state("rereading", Progress)


def is_due(project: Project) -> bool:
    return not file(project).read().is_done
