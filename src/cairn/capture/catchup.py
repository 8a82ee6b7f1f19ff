"""Catch-up: the one idempotent operation that records whatever happened since cairn last looked.

Hooks only ring; every command and session start calls this. So a killed agent, a killed hook and a commit made with no
hook are the same ordinary case.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cairn import clock, spool
from cairn.capture import commits
from cairn.errors import BusyError, CairnError, describe
from cairn.git import refs
from cairn.memory import directory
from cairn.memory.store import Memory
from cairn.project import Project
from cairn.workspace import Workspace


def before_reading(workspace: Workspace) -> None:
    """Catch up if cairn is in use here, and answer from what there is if that cannot be done."""
    if workspace.in_use:
        before_writing(workspace)


def before_writing(workspace: Workspace, with_memory: bool = True) -> None:
    workspace.config  # noqa: B018  A broken file should stop the command, not pass as a failed step.
    with _tolerated(workspace, "cannot catch up"):
        try:
            run(workspace, wait=1, with_memory=with_memory)
        except BusyError:
            workspace.warn("another cairn process is catching up, so the latest activity may be missing")


def after_commit(workspace: Workspace, commit: str) -> None:
    """Do what the `post-commit` hook does, in the foreground."""
    spool.ring(
        str(workspace.repo.state_dir), {"hook": "post-commit", "commit": commit, "branch": workspace.repo.branch()}
    )
    with _tolerated(workspace, "the commit is made, but not snapshotted yet"):
        run(workspace, wait=30, hookless=True)
    workspace.log.index.outdate()


def run(workspace: Workspace, wait: float, with_memory: bool = True, hookless: bool = False) -> None:
    """`hookless` snapshots memory although no hooks are set up."""
    if not workspace.writable:
        return
    refs.remove_stale_locks(workspace.repo)
    watched = _watched(workspace, hookless) if with_memory else []
    state_dir = str(workspace.repo.state_dir)
    changed = [memory for memory in watched if _looks_changed(memory)]
    if not (changed or spool.waiting(state_dir) or _is_due(workspace)):
        return
    while True:
        with workspace.locked(wait):
            _step(workspace, changed)
        # A hook that rang while we held the lock has left the work to us.
        if not spool.waiting(state_dir):
            return
        changed = [memory for memory in watched if _looks_changed(memory)]


def _is_due(workspace: Workspace) -> bool:
    return any(workspace.repo.state_dir.glob("restoring-*.json")) or commits.due(workspace)


def _step(workspace: Workspace, changed: list[Memory]) -> None:
    paths = spool.waiting(str(workspace.repo.state_dir))
    rings: list[dict[str, Any]] = [ring for path in paths if (ring := spool.read(path))]
    for memory in workspace.memories():
        with _tolerated(workspace, f"cannot finish restoring {memory.agent}'s memory"):
            memory.recover()
    memories = {
        memory.agent: _snapshot(memory, any(memory.agent == each.agent for each in changed))
        for memory in workspace.memories()
    }
    commits.record(workspace, [ring for ring in rings if "hook" in ring], memories)
    for path in paths:
        os.unlink(path)


def _snapshot(memory: Memory, changed: bool) -> commits.MemoryNow:
    latest = memory.latest()
    before = latest.id if latest else None
    with _tolerated(memory.project, f"{memory.agent}'s memory was not snapshotted"):
        if changed and (captured := memory.capture("auto")):
            times = (status.st_mtime_ns // 1000 for status in directory.scan(memory.directory).files.values())
            return commits.MemoryNow(before, captured.snapshot.id, max(times, default=clock.now()))
    return commits.MemoryNow(before, before, 0)


def _watched(workspace: Workspace, hookless: bool) -> list[Memory]:
    """The memories that are snapshotted unasked. One that spans projects is only if its own host has hooks."""
    hooks = workspace.state("hooks").read()
    return [
        memory
        for memory in (workspace.memories() if hooks or hookless else ())
        if memory.place and (memory.agent in hooks or not memory.host.memory_spans_projects)
    ]


def _looks_changed(memory: Memory) -> bool:
    with _tolerated(memory.project, f"{memory.agent}'s memory was not snapshotted"):
        return memory.looks_changed()
    return False


@contextmanager
def _tolerated(project: Project, what: str) -> Iterator[None]:
    """One source's trouble must not keep the others, or the user's command, from going ahead."""
    try:
        yield
    except CairnError as error:
        project.warn(f"{what}: {error}")
    except OSError as error:
        project.warn(f"{what}: {describe(error)}")
