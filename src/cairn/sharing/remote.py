"""Which remote a command means, and where cairn's refs are on it."""

import hashlib
import os
import re
from typing import NamedTuple

from cairn.base.errors import CairnError, ConsentError
from cairn.clone import exchanges
from cairn.clone.project import Project
from cairn.git import history, refs, transport
from cairn.git.repo import Repo
from cairn.sharing import default_settings, team_remote

CONTEXT = "context"
MEMORY = "memory/"
TOMBSTONES = "tombstones"
_KEY_DIGITS = 12


class Remote(NamedTuple):
    address: str
    personal: bool
    as_branches: bool
    is_found: bool = False  # in branches that no setting names, which may be in use beside the refs

    @property
    def in_found_branches(self) -> "Remote":
        return self._replace(as_branches=True, is_found=True)

    @property
    def label(self) -> str:
        return transport.shown(self.address)

    @property
    def prefix(self) -> str:
        root = "refs/heads/cairn" if self.as_branches else "refs/cairn"
        audience = "personal" if self.personal else "shared"
        return f"{root}/{audience}/"

    @property
    def key(self) -> str:
        """A name for it that is safe in a ref and in a file name."""
        suffix = ".branches" if self.is_found else ""
        if not self.personal and re.fullmatch(r"[\w-]+", self.address, re.ASCII):
            return self.address + suffix
        kind = "personal" if self.personal else "url"
        return f"{kind}-{hashlib.sha256(os.fsencode(self.address)).hexdigest()[:_KEY_DIGITS]}{suffix}"

    @property
    def tracking(self) -> str:
        return f"{refs.REMOTES}{self.key}/"

    def state(self, project: Project) -> exchanges.RemoteFile:
        return exchanges.with_remote(project.repo, self.key)


def choose(project: Project, given: str | None, personal: bool, goes_there: bool = True) -> Remote:
    """A remote that is named or configured is the only one tried. Without `goes_there`, the network is not used."""
    repo = project.repo
    names = history.remote_names(repo)
    if personal:
        return at(project, _personal_address(project, given), personal=True)
    if goes_there and (code_remote := _usual(repo, names)):
        goes_elsewhere = given not in (None, code_remote) or project.config["remote"] or team_remote.named(project)
        default_settings.look_up(project, code_remote, is_needed=not goes_elsewhere)
    address = given or team_remote.agreed(project) or project.config["remote"] or _usual(repo, names)
    if address is None:
        cause = "this repository has several remotes" if names else "this repository has no remote"
        raise CairnError(cause, "name one, or set it with `cairn config remote NAME`")
    if address not in names and given and (repo.start / address).exists():
        address = str((repo.start / address).resolve())
    return at(project, address)


def at(project: Project, address: str, personal: bool = False) -> Remote:
    return Remote(address, personal, as_branches=project.config["transport"] == "branches")


def check_not_beside_team_remote(project: Project, remote: Remote) -> None:
    """For a push. A team that keeps its memory elsewhere does not want it where the code is."""
    team = None if remote.personal else team_remote.named(project)
    if team and not _places(project, team) & _places(project, remote.address):
        raise ConsentError(
            f"the team keeps its memory at {transport.shown(team)}, and this would push to {remote.label}"
        )


def _usual(repo: Repo, names: list[str]) -> str | None:
    upstream = repo.setting(f"branch.{repo.branch()}.remote")
    for name in ("origin", upstream):
        if name in names:
            return name
    return names[0] if len(names) == 1 else None


def push_targets(project: Project, remote: Remote) -> list[Remote]:
    """A lease must come from the place that is pushed to, so each differing push URL is a remote of its own."""
    fetched, pushed = transport.urls(project.repo, remote.address)
    return [remote] if pushed == [fetched] else [remote._replace(address=url) for url in pushed]


def _personal_address(project: Project, given: str | None) -> str:
    address: str | None = project.config["personal_remote"]
    if address is None or given:
        raise CairnError(
            "--personal takes its remote from the settings" if given else "no personal remote is set",
            "set it with `cairn config personal_remote URL`",
        )
    address = os.path.expanduser(address)
    names = history.remote_names(project.repo)
    shared = (*names, project.config["remote"], team_remote.named(project))
    code = {place for name in filter(None, shared) for place in _places(project, name)}
    if address in names or code & _places(project, address):
        raise CairnError(
            f"the personal remote {transport.shown(address)} is one of the code's remotes",
            "set personal_remote to a repository that only you can read",
        )
    return address


def _places(project: Project, address: str) -> set[str]:
    fetched, pushed = transport.urls(project.repo, address)
    return {transport.place_of(project.repo, url) for url in (fetched, *pushed)}
