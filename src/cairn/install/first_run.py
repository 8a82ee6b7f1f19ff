"""What `cairn init` does, besides installing the hooks."""

from collections.abc import Callable, Iterator, Sequence

from cairn import backup, catchup
from cairn.base import clock, text
from cairn.git import history, refs
from cairn.install import setup
from cairn.install.setup import Step
from cairn.sessions import backfill
from cairn.workspace import Workspace

_MOST_BACKUPS = 3


def set_up(
    workspace: Workspace,
    agents: Sequence[str],
    progress: Callable[[int, int], None],
    begin_syncing: Callable[[bool], None],
) -> list[Step]:
    steps = setup.install(workspace, agents)
    read = backfill.read_files(workspace, None, progress)
    if read.transcripts:
        steps.append(Step("history", f"read {text.count(read.transcripts, 'transcript')}"))
    steps += [Step("history", omission, hint) for omission, hint in read.omissions()]
    catchup.before_writing(workspace)  # with hooks, this takes the first snapshots
    begin_syncing(read.events > 0)
    if read.events and workspace.config["sync"] == "auto":
        advice = "`cairn push --dry-run` shows what of them, and `cairn forget --session ID` keeps one here."
        steps.append(Step("team", "`sync` is auto, so the next push shares those past sessions", advice))
    steps += _snapshots(workspace)
    steps += _what_exists_elsewhere(workspace)
    catchup.back_up(workspace)
    return steps


def _snapshots(workspace: Workspace) -> Iterator[Step]:
    for memory in workspace.memories():
        latest = memory.latest()
        if latest and memory.place:
            size = text.count(latest.files, "file")
            yield Step("memory", f"snapshot {latest.id[:7]}: {size} in {memory.place.directory}")


def _what_exists_elsewhere(workspace: Workspace) -> Iterator[Step]:
    """Said without going to the network."""
    has_not_pulled = history.remote_names(workspace.repo) and not workspace.repo.refs(refs.REMOTES)
    if has_not_pulled and workspace.config["sync"] == "off":
        advice = "Run `cairn pull` to get them, or `cairn config sync pull` to have each session start with them."
        yield Step("team", "a clone does not bring the team's notes and memory", advice)
    for kept in backup.matching(workspace)[:_MOST_BACKUPS]:
        about = f"one of {kept.clone}, from {clock.age(kept.time)}, may be this project's"
        yield Step("backup", about, f"To adopt it: cairn import backup {kept.path.stem}")
