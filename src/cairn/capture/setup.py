"""Install and remove the hooks that make capture automatic."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from cairn.errors import CairnError
from cairn.git import hooks
from cairn.workspace import Workspace


class Step(NamedTuple):
    subject: str
    outcome: str
    advice: str | None = None


def program(name: str) -> str:
    """One of this installation's commands, by a path that works where the user's PATH is not set up."""
    places = (Path(sys.argv[0]).absolute().parent, Path(sysconfig.get_path("scripts")))
    found = next((str(place / name) for place in places if os.access(place / name, os.X_OK)), None)
    if found := found or shutil.which(name):
        return found
    raise CairnError(f"{name} is not installed beside cairn", "install the package with pip, pipx or uv")


def install(workspace: Workspace) -> list[Step]:
    outcomes = hooks.install(workspace.repo, program("cairn-hook"))
    workspace.state("hooks").set("git", True)
    done = [name for name, obstacle in outcomes.items() if obstacle is None]
    steps = [Step("git", f"{', '.join(done)} in {hooks.directory(workspace.repo)}")] if done else []
    later = "Commits are still recorded, by the next cairn command or agent session."
    return steps + [Step("git", f"left alone: {each}", later) for each in dict.fromkeys(outcomes.values()) if each]


def remove(workspace: Workspace) -> list[Step]:
    removed = hooks.remove(workspace.repo)
    workspace.state("hooks").delete()
    return [Step("git", f"removed from {path}") for path in removed]
