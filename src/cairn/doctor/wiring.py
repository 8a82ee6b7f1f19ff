"""Whether the hooks would run."""

import os
from collections.abc import Iterator

from cairn import clock, hosts, spool
from cairn.capture import setup
from cairn.doctor.findings import Finding, repairable
from cairn.git import hooks
from cairn.workspace import Workspace


def check_hooks(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    repo, wanted = workspace.repo, workspace.state("hooks").read()
    fired = spool.fired(str(repo.state_dir))
    place = hooks.directory(repo)
    files = {"git": [place / name for name in hooks.installed(repo)]} | {
        name: hosts.host(name).hook_files(repo) for name in hosts.NAMES
    }
    if not wanted and not any(files.values()):
        yield Finding("hooks", "warning", "none installed", "run `cairn init`")
    for name, paths in files.items():
        gone = [program for path in paths for program in setup.programs_in(path) if not os.access(program, os.X_OK)]
        if gone or (wanted.get(name) and not paths):
            steps = setup.reinstall(workspace, name) if fix else []
            cause = f"{name}'s hooks call {gone[0]}, which is gone" if gone else f"{name}'s hooks are no longer there"
            failed = next((step for step in steps if step.failed), None)
            yield (
                Finding("hooks", "error", failed.outcome, failed.advice) if failed else repairable("hooks", cause, fix)
            )
        elif name in fired:
            yield Finding("hooks", "ok", f"{name}: last fired {clock.age(fired[name])}")
        elif paths:
            hint = (
                "it fires at the next commit"
                if name == "git"
                else "start a session here; if you have, check that the agent trusts these hooks"
            )
            yield Finding("hooks", "warning", f"{name}: installed, but has never fired", hint)
