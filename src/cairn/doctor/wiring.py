"""Whether the hooks would run. "ok" and "fixed" are said only after a look at what git or the host would read."""

from collections.abc import Iterator

from cairn import hosts
from cairn.base import clock
from cairn.base.errors import CairnError, describe
from cairn.base.programs import program
from cairn.clone import reach, spool
from cairn.clone.installed_hooks import InstalledHooks
from cairn.doctor import programs, user_wiring
from cairn.doctor.findings import Finding, repairable
from cairn.git import worktree
from cairn.hosts import user_level
from cairn.hosts.contract import Trouble
from cairn.install import first_run, git_hooks, passed_over, setup
from cairn.workspace import Workspace

_IF_NEVER_FIRED = "start a session here; if you have, check that the agent trusts these hooks"


def check_hooks(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    findings: list[Finding] = []
    for name in ("git", *hosts.NAMES):
        try:
            findings.extend(_check_git(workspace, fix) if name == "git" else _check_host(workspace, name, fix))
        except (CairnError, OSError) as caught:
            error = describe(caught)
            findings.append(Finding("hooks", "error", f"{name}: {error.cause}", error.hint))
    yield from findings or [Finding("hooks", "warning", "none installed", "run `cairn init`")]


def _check_git(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    repo = workspace.repo
    if "git" not in InstalledHooks(workspace).names() and not git_hooks.is_installed(repo):
        return
    wanted = git_hooks.wanted(workspace)
    before = git_hooks.examine(repo, wanted)
    if not any(hook.fault for hook in before):
        yield _last_fired(workspace, "git", "it fires at the next commit")
        return
    after = git_hooks.install(repo, wanted, program("cairn-hook")) if fix else before
    still_faulty = {hook.path for hook in after if hook.fault}
    for hook in before:
        if hook.fault and hook.path not in still_faulty:
            yield Finding("hooks", "fixed", f"git: {hook.path} {hook.fault}")
    blocked: dict[str, list[str]] = {}
    for hook in after:
        if hook.obstacle:
            blocked.setdefault(hook.obstacle, []).append(hook.path.name)
        elif hook.fault and fix:
            yield Finding("hooks", "error", f"git: {hook.path} {hook.fault}", "installing it again did not mend that")
        elif hook.fault:
            yield repairable("hooks", f"git: {hook.path} {hook.fault}", False)
    for obstacle, names in blocked.items():
        cause = f"git: cairn is not called at {', '.join(names)}: {obstacle}"
        yield Finding("hooks", "warning", cause, setup.WITHOUT_GIT_HOOKS)


def _check_host(workspace: Workspace, name: str, fix: bool) -> Iterator[Finding]:
    repo = workspace.repo
    installed = InstalledHooks(workspace)
    files = user_level.clones_hook_files(repo, name)
    of_users = list(user_wiring.check(workspace, name, fix))
    is_served = user_wiring.serves(workspace, name)
    if is_served:
        yield _last_fired(workspace, name, _IF_NEVER_FIRED, "user-level setup")
    yield from of_users
    if name not in installed.names() and not files:
        if not is_served and all(finding.status == "ok" for finding in of_users):
            yield from _check_passed_over(workspace, name)
        return
    if repo.work_tree is None:
        return
    if reach.is_excluded_unasked(repo.location, str(repo.root), name):
        cause = f"{name}: the team's hooks do nothing here, because this folder is excluded"
        yield Finding("hooks", "warning", cause, f"`cairn init --agent {name}` overrules that")
        return
    trouble = _trouble(workspace, name)
    if is_served and trouble == hosts.host(name).trouble(repo):
        return  # what the clone's own hooks lack, the user's do
    options = installed.options(name)
    is_the_teams = options.shared or (bool(files) and all(worktree.is_tracked(repo, path) for path in files))
    if trouble is None:
        yield _last_fired(workspace, name, _IF_NEVER_FIRED)
        yield from _check_completeness(workspace, name, fix, is_the_teams)
        return
    cause = f"{name}: {trouble.cause}"
    if trouble.advice:
        yield Finding("hooks", "warning", cause, trouble.advice)
    elif is_the_teams:
        yield Finding("hooks", "error", cause, setup.shared_setup_hint(name, options.mcp))
    elif not fix:
        yield repairable("hooks", cause, False)
    else:
        yield _reinstalled(workspace, name, cause)


def _check_passed_over(workspace: Workspace, name: str) -> Iterator[Finding]:
    repo = workspace.repo
    path = passed_over.because_of(workspace, name)
    if path is None:
        return
    if repo.work_tree and not worktree.write_would_change_tracked(repo, path):
        yield Finding("hooks", "warning", f"{name}: has no hooks, because {path} was tracked", "run `cairn init`")
        return
    is_out_of_reach = user_level.obstacle(repo, name, reach.GLOBAL)
    remedy = setup.shared_setup_hint(name) if is_out_of_reach else first_run.IF_TRACKED
    yield Finding("hooks", "warning", f"{name}: has no hooks, because {path} is tracked", remedy)


def _check_completeness(workspace: Workspace, name: str, fix: bool, is_the_teams: bool) -> Iterator[Finding]:
    """Only a warning: sessions are recorded all the same."""
    host = hosts.host(name)
    if not (lacking := host.lacking(workspace.repo)):
        return
    cause = f"{name}: its setup lacks {', and '.join(lacking)}"
    for_the_team = setup.shared_setup_hint(name, InstalledHooks(workspace).options(name).mcp)
    if is_the_teams:
        yield Finding("hooks", "warning", cause, for_the_team)
    elif not fix:
        yield repairable("hooks", cause, False, "warning")
    else:
        (step,) = setup.reinstall(workspace, name)
        if host.lacking(workspace.repo):
            yield Finding("hooks", "warning", cause, step.advice if step.failed else for_the_team)
        else:
            yield Finding("hooks", "fixed", cause, step.advice)  # Codex has to be told to trust a new hook


def _reinstalled(workspace: Workspace, name: str, cause: str) -> Finding:
    failures = [step for step in setup.reinstall(workspace, name) if step.failed]
    if failures:
        return Finding("hooks", "error", f"{name}: {failures[0].outcome}", failures[0].advice)
    if left := _trouble(workspace, name):
        return Finding("hooks", "error", f"{name}: {left.cause}", left.advice or setup.shared_setup_hint(name))
    return Finding("hooks", "fixed", cause)


def _trouble(workspace: Workspace, name: str) -> Trouble | None:
    host = hosts.host(name)
    if trouble := host.trouble(workspace.repo):
        return trouble
    return programs.trouble(host.hook_files(workspace.repo))


def _last_fired(workspace: Workspace, name: str, hint: str, whose: str = "") -> Finding:
    fired = spool.fired(str(workspace.repo.state_dir))
    subject = f"{name}: {whose}".strip()
    if name in fired:
        return Finding("hooks", "ok", f"{subject} last fired {clock.age(fired[name])}")
    return Finding("hooks", "warning", f"{subject} installed, but has never fired", hint)
