"""Install and remove the hooks that make capture automatic."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cairn import catchup, hosts
from cairn.base import text, values
from cairn.base.errors import CairnError, describe
from cairn.base.programs import program
from cairn.clone import departure
from cairn.clone.installed_hooks import HostOptions, InstalledHooks
from cairn.git import excludes, worktree
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.hosts import codex, settings, user_level
from cairn.hosts.contract import Installed, Wiring
from cairn.install import git_hooks, passed_over
from cairn.install.presence import shell_command
from cairn.sessions import hook_changes
from cairn.workspace import Workspace

# What becomes of commits while git does not run cairn's lines.
WITHOUT_GIT_HOOKS = "commits are still recorded, by the next cairn command or agent session"
HOOKED = "hooks in "  # how the step of a host that was set up begins


class Step(NamedTuple):
    subject: str
    outcome: str
    advice: str | None = None
    failed: bool = False

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def install(
    workspace: Workspace,
    agents: Sequence[str] = (),
    shared: bool = False,
    mcp: bool = False,
    if_tracked: str | None = None,
) -> list[Step]:
    """Git's hooks, and those of the named agents or of all that are on this machine. One failure stops no other.

    `if_tracked` is the advice for a host whose settings are tracked, in place of changing them for the team. With
    it, a file that is left alone on purpose is no failure.
    """
    chosen = list(dict.fromkeys(agents)) or [name for name in hosts.NAMES if hosts.host(name).is_present()]
    for name in chosen:
        hosts.host(name)  # a misspelt name is refused before anything is written
    hook_changes.before_changing(workspace)
    departure.call_off(str(workspace.repo.state_dir))
    user_level.resume(workspace.repo, agents)
    workspace.silence.mend_copies()
    steps = _install_git_hooks(workspace)
    repos = worktrees(workspace, only_this=shared)
    asked_for = (bool(agents) or mcp) and not if_tracked
    for name in chosen:
        steps += _install_host(workspace, repos, name, _wiring(shared, mcp), asked_for, if_tracked)
    if chosen and not repos:
        advice = "Make a worktree with `git worktree add PATH`, then run this command there."
        steps.append(Step("agents", "their hooks belong in a worktree, and this is a bare repository", advice))
    if not chosen:
        advice = f"Add an agent with `cairn hook setup --agent NAME`, where NAME is one of {', '.join(hosts.NAMES)}."
        steps.append(Step("agents", "none found", advice))
    return steps


def worktrees(workspace: Workspace, only_this: bool = False) -> list[Repo]:
    """Where an agent can be started, this one first. The directory of a bare repository is no such place."""
    repos = [workspace.repo]
    for root in [] if only_this else worktree.present(workspace.repo)[1:]:
        with contextlib.suppress(CairnError, OSError):  # git refuses to open it, so nobody works there
            repos.append(Repo(root))
    return [repo for repo in repos if repo.work_tree]


def _install_host(
    workspace: Workspace,
    repos: Sequence[Repo],
    name: str,
    wiring: Wiring,
    asked_for: bool = True,
    if_tracked: str | None = None,
) -> list[Step]:
    """In each of the worktrees, since some hosts read only the one that they start in. Only this one's can fail."""
    done: dict[tuple[Path, ...], tuple[Repo, Installed]] = {}
    tracked: list[Step] = []
    problems: list[Step] = []
    for repo in repos:
        is_here = repo is workspace.repo
        try:
            installed = hosts.host(name).install(repo, wiring)
            done.setdefault(tuple(installed.paths), (repo, installed))
        except settings.TrackedError as error:
            if if_tracked and not tracked:
                passed_over.note(workspace, name, error.path)
            advice = if_tracked or shared_setup_hint(name, wiring.mcp)
            # A host that merely is on this machine is no reason to fail.
            tracked.append(Step(name, error.cause, advice, failed=asked_for and is_here))
        except settings.UsersFileError as error:
            problems.append(Step(name, error.cause, error.hint, failed=asked_for and is_here))
        except (CairnError, OSError) as caught:
            problems.append(_failure(name, caught)._replace(failed=is_here))
    # A file that is tracked is so in most worktrees, and one that they share fails for each.
    problems = [*tracked[:1], *_distinct(problems)]
    if not done:
        return problems
    passed_over.forget(workspace, [name])
    InstalledHooks(workspace).add_host(name, HostOptions(wiring.shared, wiring.mcp))
    hook_changes.hooks_installed(workspace, name)
    (repo, installed), *others = done.values()
    places = ", ".join(_with_target(repo, path) for path in installed.paths)
    if others:
        places += f" ({text.count(len(done), 'worktree')})"
    return [Step(name, HOOKED + places, installed.advice), *problems]


def _distinct(steps: Sequence[Step]) -> list[Step]:
    by_outcome: dict[str, Step] = {}
    for step in steps:
        by_outcome.setdefault(step.outcome, step)
    return list(by_outcome.values())


def _with_target(repo: Repo, path: Path) -> str:
    """A link may lead to a file that the user keeps under version control elsewhere, and that has now changed."""
    if not path.is_relative_to(repo.root):
        return str(path)
    name = path.relative_to(repo.root)
    return str(name) if path.resolve() == path else f"{name} (a link to {path.resolve()})"


def prepare_worktree(workspace: Workspace, root: Path) -> None:
    """Have the agents that are set up in this clone run their hooks in a new worktree too.

    No existing hook is changed, and git ignores the new files. The team's hooks come with the checkout.
    """
    installed = InstalledHooks(workspace)
    for agent in filter(installed.names().__contains__, hosts.NAMES):
        try:
            repo = Repo(root)
            if agent == "codex":
                codex.admit_worktree(repo)
            is_personal = not installed.options(agent).shared and user_level.clones_hook_files(workspace.repo, agent)
            if is_personal and not hosts.host(agent).hook_files(repo):
                hosts.host(agent).install(repo, _wiring(shared=False, mcp=False))
        except (CairnError, OSError) as error:
            workspace.warn(f"{agent} will not run cairn's hooks in {root}: {describe(error)}")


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
    places: dict[str, list[Path]] = {}
    for place, names in working.items():
        places.setdefault(", ".join(names), []).append(place)
    steps = [Step("git", f"{names} in {_listed(workspace, folders)}") for names, folders in places.items()]
    reasons = dict.fromkeys(hook.obstacle or f"{hook.path} {hook.fault}" for hook in outcomes if hook.fault)
    return steps + [Step("git", f"left alone: {reason}", f"{WITHOUT_GIT_HOOKS.capitalize()}.") for reason in reasons]


def reinstall(workspace: Workspace, name: str) -> list[Step]:
    """Git's or one agent's hooks again. It never changes a tracked file, even if an earlier setup did."""
    if name == "git":
        return _install_git_hooks(workspace)
    hook_changes.before_changing(workspace)
    options = InstalledHooks(workspace).options(name)
    return _install_host(workspace, [workspace.repo], name, _wiring(shared=False, mcp=options.mcp))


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
        removal = Removal(workspace.repo, shared, user_level.is_users_file)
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
    if removal.left_to_user:
        outcome = f"left in {_listed(workspace, removal.left_to_user)}, for all your repositories"
        yield Step(name, outcome, "`cairn uninstall --global` takes them out.")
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
    passed_over.forget(workspace, names)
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
