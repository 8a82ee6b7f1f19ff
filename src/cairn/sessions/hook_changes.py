"""Mark how far each transcript had got when its agent's hooks were installed or removed."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from cairn import hosts
from cairn.base import clock
from cairn.clone import excluded
from cairn.clone.installed_hooks import InstalledHooks
from cairn.sessions import bookmarks, contents, discovery, identifying, readings, unhooked
from cairn.sessions.unhooked import Mark, Marks, Setups
from cairn.workspace import Workspace


def adopt_earlier_setup(workspace: Workspace) -> None:
    """cairn 0.1 kept no marks. What it had read counts, and so does what is older than its last setup or removal."""
    installed = InstalledHooks(workspace)
    if not installed.were_ever_set_up() or not Setups(workspace).is_empty:
        return
    with workspace.locked():
        setups = Setups(workspace)
        set_up = installed.names()
        changed = installed.changed_ns()
        read_so_far = readings.offsets(workspace)
        were_read = {agent for agent, _ in read_so_far}
        # Setting up always leaves an entry, so an empty file is what removing every hook leaves.
        agents = [agent for agent in hosts.NAMES if not set_up or agent in set_up or agent in were_read]
        for agent in agents:
            for path, status in transcripts_of(workspace, agent):
                is_older = status.st_mtime_ns < changed
                size = status.st_size if is_older else read_so_far.get((agent, str(path)), 0)
                Marks(workspace, agent, path).take_up_to(size)
        for name in (*agents, "git"):
            setups.note(name, removed=False)


def before_changing(workspace: Workspace) -> None:
    """Notice hooks that were deleted or switched off while a session was open."""
    adopt_earlier_setup(workspace)
    with workspace.locked():
        setups = Setups(workspace)
        setups.note("git", removed=False)  # so that this setup is never taken for 0.1's
        for agent in filter(setups.knows, hosts.NAMES):
            if not unhooked.hooks_would_run(workspace, agent):
                _mark_the_ends(workspace, agent)
            elif excluded.was_ever_used() and agent not in InstalledHooks(workspace).names():
                for path, _ in transcripts_of(workspace, agent):
                    Marks(workspace, agent, path).notice(identifying.exclusion_of(workspace, agent, path))


def hooks_installed(workspace: Workspace, agent: str) -> None:
    with workspace.locked():
        setups = Setups(workspace)
        if setups.knows(agent) and setups.history_waits(agent):
            _rewind(workspace, agent)
        _take_history(workspace, setups, agent)
        setups.note(agent, removed=False)


def hooks_removed(workspace: Workspace, agent: str) -> None:
    if agent not in hosts.NAMES or not workspace.in_use:
        return
    with workspace.locked():
        setups = Setups(workspace)
        _take_history(workspace, setups, agent)
        for path, status in transcripts_of(workspace, agent):
            marks = Marks(workspace, agent, path)
            # One that is at rest needs no mark: no ring will speak for what it gains.
            may_be_in_a_turn = marks.is_open or abs(clock.now() - status.st_mtime_ns // 1000) < clock.DAY
            if may_be_in_a_turn and marks.last.state != unhooked.REMOVED:
                marks.add(Mark(status.st_size, unhooked.REMOVED))
        setups.note(agent, removed=True)


def _take_history(workspace: Workspace, setups: Setups, agent: str) -> None:
    if not setups.history_waits(agent):
        return
    end = setups.history_end(agent)
    for path, status in transcripts_of(workspace, agent):
        if identifying.exclusion_of(workspace, agent, path).has_ever_held:
            continue  # no hook noted when that was, or whether the session was off
        marks = Marks(workspace, agent, path)
        if end is None:
            marks.take_up_to(status.st_size)
            continue
        with contextlib.suppress(OSError):  # whoever reads it will say that it cannot be
            if size := identifying.size_before(agent, path, end):
                marks.take_beginning(size)
    setups.note_history_taken(agent)


def _rewind(workspace: Workspace, agent: str) -> None:
    """An earlier session that was resumed under user-level hooks has been read without its beginning."""
    for bookmark in bookmarks.read_all(workspace.repo):
        if bookmark.agent == agent and unhooked.has_left_out(bookmark.context):
            bookmarks.forget(workspace.repo, Path(bookmark.path))


def _mark_the_ends(workspace: Workspace, agent: str) -> None:
    """No later ring can then speak for a turn that began without hooks."""
    for path, status in transcripts_of(workspace, agent):
        marks = Marks(workspace, agent, path)
        marks.close()
        if status.st_size > marks.last.offset or marks.last.state == unhooked.REMOVED:
            marks.add(Mark(status.st_size, unhooked.UNHEARD))


def transcripts_of(workspace: Workspace, agent: str) -> Iterator[tuple[Path, contents.Status]]:
    """With those that cannot be read yet, and those of subagents."""
    host = hosts.host(agent)
    paths = []
    for path in discovery.files(workspace, agent):
        if not host.transcripts_span_projects:
            paths += [path, *host.subagent_transcripts(path)]
        elif not _is_another_projects(workspace, agent, path):
            paths.append(path)
    paths += [found.path for found in discovery.in_store(workspace, agent) if isinstance(found, discovery.Found)]
    for path in paths:
        try:
            yield path, contents.status(path)
        except OSError:
            continue


def _is_another_projects(workspace: Workspace, agent: str, path: Path) -> bool:
    if discovery.unreadable(agent, path):
        return False
    opened = identifying.opening(path, (agent,))
    if opened is None or "cwd" not in opened.context:
        return False
    return not identifying.is_ours(workspace, opened.context["cwd"])
