"""Make the cues ahead of time, so that a prompt's hook has only to look them up."""

import math
import time

from cairn.clone import offers
from cairn.context.index import cue_store, cues
from cairn.context.index.cue_store import Outdated
from cairn.install import presence
from cairn.knowledge import reading, standing
from cairn.workspace import Workspace

_AT_ONCE = 25
_SMALL_BACKLOG = 150


def renew(workspace: Workspace, deadline: float = math.inf, but_for: str | None = None) -> bool:
    """Returns whether all cues are up to date, apart from that of the session `but_for`."""
    reading.read_sessions(workspace.log)
    cue_store.notice_new_findings(workspace.log.index)
    while (due := _due(workspace, but_for)) and time.monotonic() < deadline:
        from cairn.recall import cue_making

        cue_making.renew(workspace, due)
    return not due


def _due(workspace: Workspace, but_for: str | None) -> list[Outdated]:
    outdated = cue_store.outdated(workspace.log.index, _AT_ONCE)
    return [each for each in outdated if (each.sort, each.name) != (cues.SESSION, but_for)]


def follow_commits(workspace: Workspace) -> None:
    """Read the new commits' messages, and notice those that no branch reaches any more."""
    commits = standing.recent_commits(workspace)
    standing.catch_up(workspace, commits)
    cue_store.notice_commits(workspace.log.index, commits)


def renew_for_prompts(workspace: Workspace, deadline: float = math.inf, but_for: str | None = None) -> bool:
    """As `renew`, unless nobody would look."""
    note_settings(workspace)
    return renew(workspace, deadline, but_for) if workspace.config["recall"] and workspace.writable else True


def renew_if_few(workspace: Workspace) -> None:
    """At the end of a command that wrote. A large backlog is left to the hooks, which nobody waits for."""
    if 0 < len(cue_store.outdated(workspace.log.index, _SMALL_BACKLOG + 1)) <= _SMALL_BACKLOG:
        renew_for_prompts(workspace)
    else:
        note_settings(workspace)


def note_settings(workspace: Workspace) -> None:
    if workspace.writable and workspace.repo.state_dir.is_dir():
        sources = [str(path) for path in workspace.config.paths]
        offers.note_settings(workspace.repo.location, workspace.config["recall"], presence.shell_command(), sources)
