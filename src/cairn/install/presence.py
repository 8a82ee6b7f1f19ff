"""How a shell reaches this installation, and keeping its lines in git's hooks. Every write does that."""

import shlex

from cairn.base.errors import BusyError, CairnError, describe
from cairn.base.programs import for_a_shell, program
from cairn.clone.installed_hooks import InstalledHooks
from cairn.install import git_hooks
from cairn.workspace import Workspace


def shell_command() -> str:
    """How an agent's shell reaches cairn."""
    return shlex.quote(for_a_shell())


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
