"""Catch-up: the one idempotent operation that records whatever happened since cairn last looked.

Hooks only ring; every command and session start calls this. So a killed agent, a killed hook and a commit made with no
hook are the same ordinary case. Mostly nothing is due, so the modules that do the work are imported only when it is.
"""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cairn.base import clock
from cairn.base.errors import BusyError, CairnError, describe
from cairn.clone import ended, memory_seen, silence, spool, turn_marks
from cairn.clone.installed_hooks import InstalledHooks
from cairn.clone.project import Project
from cairn.clone.rings import Ring, readable
from cairn.commits import recording
from cairn.commits.branches import Branches
from cairn.context import queue
from cairn.git import refs
from cairn.memory import directory, updates
from cairn.memory.store import Memory
from cairn.purge import pending
from cairn.sessions import watching
from cairn.workspace import Workspace


def before_reading(workspace: Workspace, with_memory: bool = True) -> None:
    """Catch up if cairn is in use here."""
    if workspace.in_use or queue.files(workspace.repo):
        before_writing(workspace, with_memory)


def before_writing(workspace: Workspace, with_memory: bool = True, deadline: float = math.inf) -> bool:
    """Catch up, or warn and go on with what there is. Returns whether all is caught up."""
    workspace.config  # noqa: B018  A broken file should stop the command, not pass as a failed step.
    with tolerated(workspace, "cannot catch up"):
        try:
            return run(workspace, wait=1, with_memory=with_memory, deadline=deadline)
        except BusyError:
            workspace.warn("another cairn process is catching up, so the latest activity may be missing")
    return False


def after_commit(workspace: Workspace, commit: str) -> None:
    """Do what the `post-commit` hook does, in the foreground."""
    ring: dict[str, object] = {"hook": "post-commit", "commit": commit, "branch": workspace.repo.branch()}
    with tolerated(workspace, "the commit is made, but not snapshotted yet"):
        if workspace.silence.applies():
            workspace.silence.leave_out_commit(commit)
            return
        spool.ring(str(workspace.repo.state_dir), ring)
        run(workspace, wait=30, hookless=True)
    workspace.log.index.outdate()


def back_up(workspace: Workspace, lightly: bool = False) -> None:
    from cairn import backup

    with tolerated(workspace, "the backup was not updated"):
        backup.mirror(workspace, lightly=lightly)


def note_memory(workspace: Workspace) -> None:
    """Call it before the catch-up that snapshots. The hooks then know whether memory has changed since."""
    if workspace.writable and workspace.repo.state_dir.is_dir():
        with suppress(CairnError, OSError):  # the snapshot that follows says what is wrong
            placed = [memory for memory in workspace.memories() if memory.place]
            own = [str(memory.directory) for memory in placed if not memory.host.memory_spans_projects]
            spanning = [str(memory.directory) for memory in placed if memory.host.memory_spans_projects]
            memory_seen.note(str(workspace.repo.state_dir), own, spanning)


def run(
    workspace: Workspace, wait: float, with_memory: bool = True, hookless: bool = False, deadline: float = math.inf
) -> bool:
    """`hookless` snapshots memory although no hooks are set up. Returns False if the deadline came first."""
    if not workspace.writable:
        return True
    refs.remove_stale_locks(workspace.repo)
    if silence.is_off_by_variable():
        for session in silence.calling_sessions():  # its host may run no hooks
            workspace.silence.switch_off(session)
    watched = _watched(workspace, hookless) if with_memory and not workspace.silence.applies() else []
    state_dir = str(workspace.repo.state_dir)
    _settle_off_turns(workspace, wait)
    changed = [memory for memory in watched if _looks_changed(memory)]
    more = bool(changed or spool.waiting(state_dir) or _is_due(workspace))
    while more and time.monotonic() < deadline:
        with workspace.locked(wait):
            workspace.log.index.outdate()
            more = _round(workspace, changed)
        # A hook that rang while we held the lock has left the work to us.
        more = more or bool(spool.waiting(state_dir))
        if more:
            changed = [memory for memory in watched if _looks_changed(memory)]
            time.sleep(0.02)  # long enough for a waiting command to get the lock
    return not more


def only_settles(workspace: Workspace, occasion: str) -> bool:
    """If a hook of a session that is off is the occasion, do the little that it may. Returns whether it is."""
    if occasion != turn_marks.OFF_TURN_ENDED:
        return False
    if workspace.writable:
        _settle_off_turns(workspace, wait=30)
    return True


def _settle_off_turns(workspace: Workspace, wait: float) -> None:
    """Hold what they wrote, so that what is written later is free again. It takes no snapshot and needs no hooks."""
    finished = turn_marks.finished_off_turns(workspace.silence)
    if not finished:
        return
    from cairn.memory import unrecorded

    with workspace.locked(wait):
        for memory in workspace.memories():
            if memory.place and not memory.host.memory_spans_projects:  # the team never gets one that does
                with _snapshotting(memory):
                    scan = directory.scan(memory.directory)
                    unrecorded.hold(memory, scan, memory.live_files(scan))
        if not workspace.snapshot_failures:
            turn_marks.forget_off_turns(workspace.silence, finished)


def _is_due(workspace: Workspace) -> bool:
    return (
        updates.any_unfinished(workspace)
        or pending.due(workspace)
        or recording.due(workspace)
        or Branches(workspace).due()
        or watching.due(workspace)
        or bool(queue.files(workspace.repo))
    )


def _round(workspace: Workspace, changed: list[Memory]) -> bool:
    """Returns whether a long transcript has more to read."""
    from cairn.commits import merges

    paths = spool.waiting(str(workspace.repo.state_dir), lazy=True)
    rings = readable(paths)
    if len(rings) < len(paths):
        workspace.warn("dropped a damaged file from the spool")
    if workspace.silence.is_paused():
        changed = []  # the pause may have begun while this waited for the lock
    _finish_purge(workspace)
    _take_queued_notes(workspace)
    memories = _snapshot_all(workspace, changed, rings)
    workspace.refresh()
    branches = Branches(workspace)
    git_rings = [ring for ring in rings if ring.hook]
    git_moved = branches.due() or recording.due(workspace) or bool(git_rings)
    if git_moved:
        branches.record()
        recording.record(workspace, git_rings, memories)
    more = _follow_sessions(workspace, rings)
    if git_moved:
        branches.save(scanned=merges.record(workspace, branches))
    for path in paths:
        os.unlink(path)
    return more


def _follow_sessions(workspace: Workspace, rings: list[Ring]) -> bool:
    """Those that end, or are found dead, are noted for distilling. No command waits for that: a hook sees to it."""
    from cairn.sessions import following

    may_end = {key for key, watched in watching.file(workspace).read().items() if watched.live}
    may_end |= {watching.key(ring.agent, ring.session) for ring in rings}
    more = following.follow(workspace, rings)
    over = [watched for key, watched in watching.file(workspace).read().items() if key in may_end and not watched.live]
    if over and workspace.config["distill"]:
        from cairn.sessions.turns import label

        ended.add(workspace, [label(watched.session) for watched in over])
    return more


def _finish_purge(workspace: Workspace) -> None:
    if pending.due(workspace):
        from cairn.purge import purging

        for lookalike in purging.enforce(workspace).lookalikes:
            workspace.warn(f"finished an interrupted purge, which left {lookalike.path}: it {lookalike.likeness}")


def _take_queued_notes(workspace: Workspace) -> None:
    for path in queue.files(workspace.repo):
        if (notes := queue.read(path)) is None:
            workspace.warn(f"set aside {path}, which is damaged")
            path.rename(path.with_suffix(".damaged"))
        else:
            workspace.log.record(notes)
            path.unlink()


def _snapshot_all(workspace: Workspace, changed: list[Memory], rings: list[Ring]) -> dict[str, recording.MemoryNow]:
    changed_agents = {memory.agent for memory in changed}
    last_to_ring = {ring.agent: ring.session or None for ring in rings}
    memories = {}
    for memory in workspace.memories():
        with tolerated(workspace, f"cannot finish restoring {memory.agent}'s memory"):
            memory.recover()
        memory.session = last_to_ring.get(memory.agent, memory.session)
        memories[memory.agent] = _snapshot(memory, memory.agent in changed_agents)
    return memories


def _snapshot(memory: Memory, changed: bool) -> recording.MemoryNow:
    before = None
    with _snapshotting(memory):
        if latest := memory.latest():
            before = latest.id
        if changed and (captured := memory.capture("auto")):
            modified = directory.last_change(memory.directory) or clock.now()
            return recording.MemoryNow(before, captured.snapshot.id, modified)
    return recording.MemoryNow(before, before, 0)


def _watched(workspace: Workspace, hookless: bool) -> list[Memory]:
    """The memories that are snapshotted unasked. One that spans projects is only if its own host has hooks."""
    hooked = {*InstalledHooks(workspace).names(), *spool.fired(str(workspace.repo.state_dir))}
    if not hooked and not hookless:
        return []
    placed = [memory for memory in workspace.memories() if memory.place]
    return [memory for memory in placed if memory.agent in hooked or not memory.host.memory_spans_projects]


def _looks_changed(memory: Memory) -> bool:
    with _snapshotting(memory):
        return memory.looks_changed()
    return False


@contextmanager
def _snapshotting(memory: Memory) -> Iterator[None]:
    """A failure is kept for the briefing: a hook's warnings reach nobody."""
    with tolerated(memory.project, f"{memory.agent}'s memory was not snapshotted"):
        try:
            yield
        except (CairnError, OSError) as error:
            memory.project.snapshot_failures[memory.agent] = describe(error)
            raise


@contextmanager
def tolerated(project: Project, what: str) -> Iterator[None]:
    """One source's trouble must not keep the others, or the user's command, from going ahead."""
    try:
        yield
    except (CairnError, OSError) as error:
        project.warn(f"{what}: {describe(error)}")
