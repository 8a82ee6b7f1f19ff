"""Whether a host's user-level hooks would run in this clone."""

from collections.abc import Iterator

from cairn import hosts
from cairn.clone import reach
from cairn.doctor import programs
from cairn.doctor.findings import Finding, repairable
from cairn.hosts import user_level
from cairn.hosts.contract import ForUser, Trouble
from cairn.install import everywhere
from cairn.workspace import Workspace


def serves(workspace: Workspace, name: str) -> bool:
    """Whether they would do all that the clone's own would."""
    for_user = hosts.host(name).for_user
    for origin in user_level.origins(workspace.repo, name):
        is_broken = origin == reach.GLOBAL and for_user and _trouble(for_user)
        if not is_broken and user_level.applies(workspace.repo, name, origin):
            return True
    return False


def check(workspace: Workspace, name: str, fix: bool) -> Iterator[Finding]:
    """Nothing if all is well. A plugin's files are the host's to look after."""
    repo = workspace.repo
    for_user = hosts.host(name).for_user
    for origin in user_level.origins(repo, name):
        trouble = for_user.trouble() if for_user and origin == reach.GLOBAL else None
        if trouble and trouble.is_damage:  # in every repository, so it counts even where they would pass over
            yield Finding("hooks", "error", f"{name}: at user level, {trouble.cause}", trouble.advice)
        elif obstacle := user_level.obstacle(repo, name, origin):
            yield Finding("hooks", "ok", f"{name}: its user-level hooks do nothing here, because {obstacle}")
        elif switch := user_level.switch(repo, name, origin):
            yield Finding("hooks", "warning", f"{name}: {switch.cause}", switch.advice)
        elif for_user and origin == reach.GLOBAL:
            yield from _check_files(name, for_user, fix)


def _check_files(name: str, for_user: ForUser, fix: bool) -> Iterator[Finding]:
    trouble = _trouble(for_user)
    if trouble:
        cause = f"{name}: at user level, {trouble.cause}"
    elif lacking := for_user.lacking():
        cause = f"{name}: its user-level setup lacks {', and '.join(lacking)}"
    else:
        return
    if not fix:
        yield repairable("hooks", cause, False, "error" if trouble else "warning")
        return
    step = everywhere.install(name)
    if step.failed:
        yield Finding("hooks", "error", f"{name}: {step.outcome}", step.advice)
    elif left := _trouble(for_user):
        yield Finding("hooks", "error", f"{name}: at user level, {left.cause}", left.advice)
    else:
        yield Finding("hooks", "fixed", cause, step.advice)  # Codex has to be told to trust a changed hook


def _trouble(for_user: ForUser) -> Trouble | None:
    return for_user.trouble() or programs.trouble(for_user.hook_files())
