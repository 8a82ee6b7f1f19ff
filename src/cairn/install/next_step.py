"""The one thing to do after `cairn init`."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from cairn import hosts
from cairn.base import text, values
from cairn.clone import spool
from cairn.install import first_run
from cairn.install.setup import HOOKED, Step
from cairn.workspace import Workspace


class NextStep(NamedTuple):
    code: Literal["mend", "trust", "pull", "review", "start"]
    text: str
    about: Step | None = None  # the step whose advice it is

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self, without=("about",))


def choose(workspace: Workspace, steps: Sequence[Step], used: Sequence[str], unreviewed: int) -> NextStep:
    """What keeps sessions from being recorded comes first. `used` are the agents of past sessions, most used first."""
    by_host = {name: own for name in hosts.NAMES if (own := [step for step in steps if step.subject == name])}
    # A host that is merely on this machine may never be started here.
    usual = [name for name in used if name in by_host][:1] or list(by_host)
    working = [name for name in usual if not _obstacles(by_host[name])]
    if not working:
        obstacles = _obstacles(by_host[usual[0]]) if usual else [step for step in steps if step.subject == "agents"]
        return _mending(obstacles[0])
    fired = spool.fired(str(workspace.repo.state_dir))
    if not any(name in fired for name in working):
        # Nothing tells yet which host is used here, so it may be one that was passed over.
        for step in (step for name in usual if name not in working for step in _obstacles(by_host[name])):
            if step.advice == first_run.IF_TRACKED:
                return _mending(step)
        for step in (by_host[name][0] for name in working):
            if step.advice:
                return NextStep("trust", step.advice, step)
    for step in steps:
        if step.advice == first_run.PULL:
            return NextStep("pull", first_run.PULL, step)
    if unreviewed:
        return NextStep("review", "Run `cairn review` to keep or drop what cairn found, with one key for each.")
    titles = text.one_of([hosts.host(name).title for name in working])
    where = "here" if workspace.repo.work_tree else "in a worktree"
    return NextStep("start", f"Start {titles} {where}. Each session is briefed and recorded.")


def _obstacles(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.advice and not step.outcome.startswith(HOOKED)]


def _mending(step: Step) -> NextStep:
    """Advice that is no sentence of its own needs its cause."""
    advice = step.advice or ""
    return NextStep("mend", advice if advice.endswith(".") else f"{step.outcome}; {advice}.", step)
