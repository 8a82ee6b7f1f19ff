"""The place that `.cairn.yaml` names for the team's memory. Anyone can write that file, so the user has to agree."""

from typing import NamedTuple

from cairn.base import text
from cairn.base.errors import ConsentError
from cairn.base.statefile import StateFile
from cairn.clone import config
from cairn.clone.project import Project
from cairn.git import transport
from cairn.sharing import rules


class NotAgreedError(ConsentError):
    def __init__(self, address: str) -> None:
        shown = text.one_line(transport.shown(address))
        super().__init__(
            f"{config.TRACKED_NAME} keeps the team's memory at {shown}, and you have not agreed to that",
            hint="if you trust that address, run `cairn pull --yes`",
            question=f"{config.TRACKED_NAME} keeps the team's memory at {shown}. Pull from there and push there?",
        )
        self.address = address


class _Agreement(NamedTuple):
    address: str | None = None


def named(project: Project) -> str | None:
    """Agreed or not. An agreement outlasts the file's line, or a branch without it would publish beside the code."""
    if not project.config["team_remote"]:
        rules.include_default_branch(project)
    address: str | None = project.config["team_remote"] or _agreement(project).read().address
    return address


def agreed(project: Project) -> str | None:
    """None if there is none to agree to."""
    address = named(project)
    if address and project.config.is_from_tracked_file("team_remote") and address != _agreement(project).read().address:
        raise NotAgreedError(address)
    return address


def agree(project: Project, address: str) -> None:
    _agreement(project).write(_Agreement(address))


def withdraw(project: Project) -> None:
    _agreement(project).delete()


def _agreement(project: Project) -> StateFile[_Agreement]:
    return project.state("team-remote", _Agreement)
