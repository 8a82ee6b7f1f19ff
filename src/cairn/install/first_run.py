"""What `cairn init` does, besides installing the hooks."""

from collections.abc import Callable, Iterator, Sequence

from cairn import backup, catchup, hosts
from cairn.base import clock, text
from cairn.base.errors import CairnError, describe
from cairn.clone import errands, reach
from cairn.clone.installed_hooks import InstalledHooks
from cairn.hosts import user_level
from cairn.hosts.contract import Trouble
from cairn.install import setup
from cairn.install.setup import Step
from cairn.sessions import backfill
from cairn.workspace import Workspace

_MOST_BACKUPS = 3
IF_TRACKED = "Run `cairn init --global`, which changes none of the team's files."
PULL = "Run `cairn pull` to get the team's notes and memory."


def set_up(
    workspace: Workspace,
    agents: Sequence[str],
    progress: Callable[[int, int], None],
    begin_syncing: Callable[[bool], None],
) -> list[Step]:
    steps = setup.install(workspace, agents, if_tracked=IF_TRACKED)
    steps = [_unless_covered(workspace, step) if step.advice == IF_TRACKED else step for step in steps]
    steps += _switched_off(workspace)
    read = backfill.read_files(workspace, None, progress)
    if read.transcripts:
        steps.append(Step("history", f"read {text.count(read.transcripts, 'transcript')}"))
    steps += [Step("history", omission, hint) for omission, hint in read.omissions()]
    catchup.note_memory(workspace)
    catchup.before_writing(workspace)  # with hooks, this takes the first snapshots
    begin_syncing(read.events > 0)
    if read.events and errands.pushes_to_team(workspace):
        advice = "`cairn push --dry-run` shows what of them, and `cairn forget --session ID` leaves one out."
        steps.append(Step("team", "`sync` is auto, so the next push shares those past sessions", advice))
    steps += _snapshots(workspace)
    steps += _backups(workspace)
    catchup.back_up(workspace)
    return steps


def _unless_covered(workspace: Workspace, step: Step) -> Step:
    """The remedy for a tracked file may have been taken already, or be none in this clone."""
    repo, agent = setup.worktrees(workspace)[0], step.subject
    if obstacle := user_level.obstacle(repo, agent, reach.GLOBAL):
        outcome = f"{step.outcome}; user-level hooks do nothing here, because {obstacle}"
        return step._replace(outcome=outcome, advice=f"{setup.shared_setup_hint(agent)}.")
    if not user_level.hook_files(agent):
        return step
    outcome = f"{step.outcome}; the hooks of `cairn init --global`"
    if switch := user_level.switch(repo, agent, reach.GLOBAL):
        return Step(agent, f"{outcome} will not run: {switch.cause}", switch.advice)
    return Step(agent, f"{outcome} are there for that")


def _switched_off(workspace: Workspace) -> Iterator[Step]:
    """Hooks that are in place, and that a setting keeps from running."""
    installed = InstalledHooks(workspace).names()
    for repo in setup.worktrees(workspace, only_this=bool(workspace.repo.work_tree))[:1]:
        for name in filter(installed.__contains__, hosts.NAMES):
            try:
                trouble = hosts.host(name).trouble(repo) if hosts.host(name).hook_files(repo) else None
            except (CairnError, OSError) as caught:
                trouble = Trouble(describe(caught).cause, describe(caught).hint)
            if trouble and trouble.advice:
                yield Step(name, f"its hooks will not run: {trouble.cause}", trouble.advice)


def _snapshots(workspace: Workspace) -> Iterator[Step]:
    for memory in workspace.memories():
        latest = memory.latest()
        if latest and memory.place:
            size = text.count(latest.files, "file")
            yield Step("memory", f"snapshot {latest.id[:7]}: {size} in {memory.place.directory}")


def team_steps(has_notes: bool | str | None) -> list[Step]:
    """`has_notes` is None if the remote did not say, and "unagreed" if it may not be asked yet."""
    if has_notes == "unagreed":
        return [Step("team", "keeps its notes in another repository, which `cairn pull` asks before using", PULL)]
    if has_notes is None:
        return [Step("team", "the remote did not say whether it has notes", "If it has, `cairn pull` gets them.")]
    return [Step("team", "has notes, which a clone does not bring", PULL)] if has_notes else []


def _backups(workspace: Workspace) -> Iterator[Step]:
    for kept in backup.matching(workspace)[:_MOST_BACKUPS]:
        about = f"one of {kept.clone}, from {clock.age(kept.time)}, may be this project's"
        yield Step("backup", about, f"To adopt it: cairn import backup {kept.path.stem}")
