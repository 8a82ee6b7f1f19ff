"""Install and remove the hooks that make capture automatic."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn import hosts, text
from cairn.errors import CairnError, describe
from cairn.git import hooks
from cairn.hosts.contract import Wiring
from cairn.workspace import Workspace


class Step(NamedTuple):
    subject: str
    outcome: str
    advice: str | None = None
    failed: bool = False


def program(name: str) -> str:
    """One of this installation's commands, by a path that works where the user's PATH is not set up."""
    beside = Path(sys.argv[0]).absolute().with_name(name)
    if os.access(beside, os.X_OK):
        return str(beside)
    if found := shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name):
        return found
    raise CairnError(f"{name} is not installed beside cairn", "install the package with pip, pipx or uv")


def shell_command() -> str:
    """How an agent's shell reaches cairn."""
    return "cairn" if shutil.which("cairn") else shlex.quote(program("cairn"))


def install(workspace: Workspace, agents: Sequence[str] = (), shared: bool = False, mcp: bool = False) -> list[Step]:
    """Git's hooks, and those of the named agents or of all that are on this machine. One failure stops no other."""
    repo = workspace.repo
    chosen = {name: hosts.host(name) for name in agents or hosts.NAMES if agents or hosts.host(name).is_present()}
    steps = _install_git_hooks(workspace)
    # A shared file is read on other machines, where this one's paths mean nothing.
    programs = (
        ("cairn-hook", "cairn", "cairn") if shared else (program("cairn-hook"), program("cairn"), shell_command())
    )
    for name, host in chosen.items() if repo.work_tree else ():
        try:
            installed = host.install(repo, Wiring(*programs, shared, mcp))
        except (CairnError, OSError) as caught:
            error = describe(caught)
            steps.append(Step(name, error.cause, error.hint, failed=True))
        else:
            workspace.state("hooks").set(name, {"shared": shared, "mcp": mcp})
            steps.append(Step(name, "hooks in " + _listed(workspace, installed.paths), installed.advice))
    if not chosen:
        steps.append(Step("agents", "none found", f"Add one with `cairn hook setup --agent {'|'.join(hosts.NAMES)}`."))
    return steps


def _install_git_hooks(workspace: Workspace) -> list[Step]:
    outcomes = hooks.install(workspace.repo, program("cairn-hook"))
    done = [name for name, obstacle in outcomes.items() if obstacle is None]
    workspace.state("hooks").set("git", bool(done))
    steps = (
        [Step("git", f"{', '.join(done)} in {_listed(workspace, [hooks.directory(workspace.repo)])}")] if done else []
    )
    later = "Commits are still recorded, by the next cairn command or agent session."
    return steps + [Step("git", f"left alone: {each}", later) for each in dict.fromkeys(outcomes.values()) if each]


def reinstall(workspace: Workspace, name: str) -> list[Step]:
    """Git's or one agent's hooks, in the way that they were set up before."""
    options = workspace.state("hooks").section(name)
    if name == "git":
        return _install_git_hooks(workspace)
    return install(workspace, [name], bool(options.get("shared")), bool(options.get("mcp")))


def programs_in(hook_file: Path) -> list[str]:
    """The absolute paths by which a hook file calls cairn."""
    content = text.decode(hook_file.read_bytes(), "replace") if hook_file.is_file() else ""
    found = re.findall(
        r"""'(/[^'\n]*/cairn-hook)'|"(/[^"\n]*/cairn-hook)"|(?:^|(?<=PPID )|(?<=\| ))(/\S*/cairn-hook) """,
        content,
        re.M,
    )
    return ["".join(groups) for groups in found]


def remove(workspace: Workspace, agents: Sequence[str] = ()) -> list[Step]:
    """The named agents' hooks or, with none named, every hook."""
    steps, state = [], workspace.state("hooks")
    for name in agents or ("git", *hosts.NAMES):
        remover = hooks.remove if name == "git" else hosts.host(name).remove
        try:
            if removed := remover(workspace.repo):
                steps.append(Step(name, "removed from " + _listed(workspace, removed)))
        except (CairnError, OSError) as caught:
            error = describe(caught)
            steps.append(Step(name, error.cause, error.hint, failed=True))
            continue
        (workspace.repo.state_dir / "fired" / name).unlink(missing_ok=True)
        if name in state.read():
            state.write({key: value for key, value in state.read().items() if key != name})
    return steps


def _listed(workspace: Workspace, paths: Sequence[Path]) -> str:
    root = workspace.repo.root
    return ", ".join(str(path.relative_to(root) if path.is_relative_to(root) else path) for path in paths)
