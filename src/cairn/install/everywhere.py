"""Install and remove the hooks that serve all of a user's repositories. No repository is touched."""

from collections.abc import Sequence
from pathlib import Path

from cairn import hosts
from cairn.base.errors import CairnError, describe
from cairn.base.programs import program
from cairn.hosts import user_files
from cairn.hosts.contract import Trouble, Wiring
from cairn.install.presence import shell_command
from cairn.install.setup import Step

_BUT_OFF = ", but they will not run: "


def chosen(agents: Sequence[str]) -> list[str]:
    """The named agents, or all that are on this machine. A misspelt name is refused."""
    return [name for name in dict.fromkeys(agents or hosts.NAMES) if hosts.host(name).is_present() or agents]


def would_change(name: str) -> list[Path]:
    with user_files.rehearsal() as paths:
        step = install(name)
    return [] if step.failed else paths


def install(name: str) -> Step:
    host = hosts.host(name)
    if host.for_user is None:
        return Step(name, f"{host.title} has no user-level hooks", "run `cairn init` in each clone", failed=True)
    try:
        wiring = Wiring(program("cairn-hook"), program("cairn"), shell_command(), False, False, for_user=True)
        try:
            installed = host.for_user.install(wiring)
        finally:  # the hooks may be in, though the permission rule failed
            for path in host.for_user.hook_files():
                user_files.remember(name, path)
    except (CairnError, OSError) as caught:
        return _failure(name, caught)
    return Step(name, f"hooks in {_listed(installed.paths)}", installed.advice)


def set_up(name: str) -> Step:
    """As `install`, and says if one of the user's settings keeps the hooks from running."""
    step = install(name)
    for_user = hosts.host(name).for_user
    try:
        switch = for_user.switched_off() if for_user and not step.failed else None
    except (CairnError, OSError) as caught:
        switch = Trouble(describe(caught).cause, describe(caught).hint)
    return Step(name, step.outcome + _BUT_OFF + switch.cause, switch.advice) if switch else step


def will_run(step: Step) -> bool:
    return not step.failed and _BUT_OFF not in step.outcome


def none_found() -> Step:
    advice = f"install one, or name it with `--agent NAME`, where NAME is one of {', '.join(hosts.NAMES)}"
    return Step("agents", "no agent was found", advice, failed=True)


def remove() -> list[Step]:
    """From wherever they were put. One failure stops no other."""
    steps = []
    for name in hosts.NAMES:
        for_user = hosts.host(name).for_user
        if for_user is None:
            continue
        for hook_file in dict.fromkeys([*user_files.remembered(name), for_user.files()[0]]):
            try:
                if removed := for_user.remove(hook_file):
                    steps.append(Step(name, f"removed from {_listed(removed)}"))
            except (CairnError, OSError) as caught:
                steps.append(_failure(name, caught))
    if not any(step.failed for step in steps):
        user_files.forget_originals()
    return steps


def _failure(name: str, caught: CairnError | OSError) -> Step:
    error = describe(caught)
    return Step(name, error.cause, error.hint, failed=True)


def _listed(paths: Sequence[Path]) -> str:
    return ", ".join(map(str, paths))
