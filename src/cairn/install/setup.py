"""Install and remove the hooks that make capture automatic."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cairn import catchup, hosts
from cairn.base import text, values
from cairn.base.errors import CairnError, describe
from cairn.clone import departure
from cairn.clone.installed_hooks import HostOptions, InstalledHooks
from cairn.git import excludes, worktree
from cairn.git.removal import Removal
from cairn.hosts import settings, user_level
from cairn.hosts.contract import Wiring
from cairn.install import git_hooks
from cairn.install.presence import program, shell_command
from cairn.sessions import hook_changes
from cairn.workspace import Workspace

# What becomes of commits while git does not run cairn's lines.
WITHOUT_GIT_HOOKS = "commits are still recorded, by the next cairn command or agent session"


class Step(NamedTuple):
    subject: str
    outcome: str
    advice: str | None = None
    failed: bool = False

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def install(workspace: Workspace, agents: Sequence[str] = (), shared: bool = False, mcp: bool = False) -> list[Step]:
    """Git's hooks, and those of the named agents or of all that are on this machine. One failure stops no other."""
    chosen = list(dict.fromkeys(agents)) or [name for name in hosts.NAMES if hosts.host(name).is_present()]
    for name in chosen:
        hosts.host(name)  # a misspelt name is refused before anything is written
    hook_changes.before_changing(workspace)
    departure.call_off(str(workspace.repo.state_dir))
    user_level.resume(workspace.repo, agents)
    workspace.silence.mend_copies()
    steps = _install_git_hooks(workspace)
    if workspace.repo.work_tree:
        steps += [_install_host(workspace, name, shared, mcp, asked_for=bool(agents) or mcp) for name in chosen]
    if not chosen:
        advice = f"Add one with `cairn hook setup --agent NAME`, where NAME is one of {', '.join(hosts.NAMES)}."
        steps.append(Step("agents", "none found", advice))
    return steps


def _install_host(workspace: Workspace, name: str, shared: bool, mcp: bool, asked_for: bool = True) -> Step:
    host = hosts.host(name)
    wiring = _wiring(shared, mcp)
    try:
        installed = host.install(workspace.repo, wiring)
    except settings.TrackedError as error:
        # A host that merely is on this machine is no reason for `init` to fail.
        return Step(name, error.cause, shared_setup_hint(name, mcp), failed=asked_for)
    except (CairnError, OSError) as caught:
        return _failure(name, caught)
    InstalledHooks(workspace).add_host(name, HostOptions(shared, mcp))
    hook_changes.hooks_installed(workspace, name)
    return Step(name, "hooks in " + _listed(workspace, installed.paths), installed.advice)


def _wiring(shared: bool, mcp: bool) -> Wiring:
    if shared:  # the file is read on other machines, where this one's paths mean nothing
        return Wiring("cairn-hook", "cairn", "cairn", shared, mcp)
    return Wiring(program("cairn-hook"), program("cairn"), shell_command(), shared, mcp)


def shared_setup_hint(name: str, mcp: bool = False) -> str:
    also = " --mcp" if mcp else ""
    return f"`cairn hook setup --agent {name} --shared{also}` changes it for the whole team"


def _install_git_hooks(workspace: Workspace) -> list[Step]:
    outcomes = git_hooks.install(workspace.repo, git_hooks.wanted(workspace), program("cairn-hook"))
    InstalledHooks(workspace).add_git()
    working: dict[Path, list[str]] = {}
    for hook in outcomes:
        if not hook.fault:
            working.setdefault(hook.path.parent, []).append(hook.path.name)
    steps = [Step("git", f"{', '.join(names)} in {_listed(workspace, [place])}") for place, names in working.items()]
    reasons = dict.fromkeys(hook.obstacle or f"{hook.path} {hook.fault}" for hook in outcomes if hook.fault)
    return steps + [Step("git", f"left alone: {reason}", f"{WITHOUT_GIT_HOOKS.capitalize()}.") for reason in reasons]


def reinstall(workspace: Workspace, name: str) -> list[Step]:
    """Git's or one agent's hooks again. It never changes a tracked file, even if an earlier setup did."""
    if name == "git":
        return _install_git_hooks(workspace)
    hook_changes.before_changing(workspace)
    options = InstalledHooks(workspace).options(name)
    return [_install_host(workspace, name, shared=False, mcp=options.mcp)]


def programs_in(hook_file: Path) -> list[str]:
    """The absolute paths by which a hook file calls cairn."""
    content = text.decode(settings.read(hook_file), "replace")
    calls = re.findall(
        r"""'(/[^'\n]*/cairn-hook)'|"(/[^"\n]*/cairn-hook)"|(?:^|(?<=PPID )|(?<=\| ))(/\S*/cairn-hook) """,
        content,
        re.M,
    )
    return ["".join(groups) for groups in calls]


def remove(workspace: Workspace, agents: Sequence[str] = (), shared: bool = False) -> list[Step]:
    """The named agents' hooks or, with none named, every hook. Tracked files change only if `shared`."""
    removers = {name: hosts.host(name).remove for name in agents or hosts.NAMES}
    if not agents:
        removers = {"git": git_hooks.remove, **removers}
    if workspace.in_use:
        with catchup.tolerated(workspace, "cannot catch up"):
            catchup.run(workspace, wait=1, with_memory=False)  # rings that come later do not count
        hook_changes.before_changing(workspace)
    stopped = user_level.stop(workspace.repo, agents)
    _forget(workspace, list(removers))
    steps = [Step(name, "its user-level hooks pass over this clone until `cairn init`") for name in stopped]
    complete = not agents
    for name, remover in removers.items():
        removal = Removal(workspace.repo, shared)
        failures = []
        try:
            remover(removal)
        except (CairnError, OSError) as caught:
            failures.append(_failure(name, caught))
        steps += [*_removal_steps(workspace, name, removal), *failures]
        if failures or removal.left:
            complete = False
        else:
            hook_changes.hooks_removed(workspace, name)
    _drop_excludes(workspace, everything=complete)
    if complete:
        settings.forget_originals(workspace.repo)
    return steps


def _removal_steps(workspace: Workspace, name: str, removal: Removal) -> Iterator[Step]:
    if removal.removed:
        yield Step(name, "removed from " + _listed(workspace, removal.removed))
    if removal.left:
        only = "" if name == "git" else f" --agent {name}"
        advice = f"These go on working. `cairn hook remove{only} --shared` takes them out for the whole team."
        yield Step(name, "left in the tracked " + _listed(workspace, removal.left), advice)


def _forget(workspace: Workspace, names: list[str]) -> None:
    """Before any hook goes, and under the lock, so that a catch-up in the background does not put it back."""
    installed = InstalledHooks(workspace)
    if installed.names() & set(names):
        with workspace.locked():
            installed.forget(names)
    for name in names:
        (workspace.repo.state_dir / "fired" / name).unlink(missing_ok=True)


def _drop_excludes(workspace: Workspace, everything: bool) -> None:
    """Stop hiding the files that no longer hold anything of cairn's. One entry serves all worktrees."""
    repo = workspace.repo
    roots = worktree.present(repo)
    for name in excludes.names(repo):
        if everything or not any(_may_hold_cairns(workspace, root / name) for root in roots):
            excludes.drop(repo, name)


def _may_hold_cairns(workspace: Workspace, path: Path) -> bool:
    try:
        return b"cairn" in settings.read(path) and not worktree.is_tracked(workspace.repo, path)
    except (CairnError, OSError):
        return True


def _failure(name: str, caught: CairnError | OSError) -> Step:
    error = describe(caught)
    return Step(name, error.cause, error.hint, failed=True)


def _listed(workspace: Workspace, paths: Sequence[Path]) -> str:
    root = workspace.repo.root
    return ", ".join(str(path.relative_to(root) if path.is_relative_to(root) else path) for path in paths)
