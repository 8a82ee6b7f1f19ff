"""The record of a purge that has not finished. Every command looks for it, so this imports none of the purging."""

from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.workspace import Workspace


class Progress(NamedTuple):
    compared: tuple[str, ...] = ()  # the tombstones to find lookalikes for
    unheard: tuple[str, ...] = ()  # those that this clone had not heard of
    tips: tuple[str, ...] = ()  # of the old history


def file(workspace: Workspace) -> StateFile[Progress]:
    return workspace.state("purging", Progress)


def due(workspace: Workspace) -> bool:
    return file(workspace).exists()
