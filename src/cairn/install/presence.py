"""Where this installation's programs are, and keeping their lines in git's hooks. Every write does that."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from cairn.base.errors import BusyError, CairnError, describe
from cairn.clone.installed_hooks import InstalledHooks
from cairn.install import git_hooks
from cairn.workspace import Workspace


def program(name: str) -> str:
    """One of this installation's commands, by a path that works where the user's PATH is not set up."""
    beside = Path(sys.argv[0]).absolute().with_name(name)
    if os.access(beside, os.X_OK):
        return str(beside)
    if path := shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name):
        return path
    raise CairnError(f"{name} is not installed beside cairn", "install the package with pip, pipx or uv")


def shell_command() -> str:
    """How an agent's shell reaches cairn."""
    return "cairn" if shutil.which("cairn") else shlex.quote(program("cairn"))


def keep_git_hooks(workspace: Workspace) -> None:
    """Put cairn's lines back where a hook manager has written over them, from `install` until `remove`.

    husky does that at every `npm install`, and lefthook whenever its configuration has changed.
    """
    installed = InstalledHooks(workspace)
    try:
        if "git" not in installed.names() or not workspace.writable:
            return
        paths = git_hooks.displaced(workspace.repo, git_hooks.wanted(workspace))
        if not paths:
            return
        with workspace.locked(1):
            if "git" in installed.names():  # `hook remove` may have run meanwhile
                git_hooks.put_back(workspace.repo, paths, program("cairn-hook"))
    except BusyError:
        return  # the next command tries again
    except (CairnError, OSError) as error:
        workspace.warn(f"cannot put cairn's lines back in git's hooks: {describe(error)}")
