"""Begin and end a pause: note how things stand, and afterwards what has come since."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from cairn import catchup, hosts
from cairn.base import clock
from cairn.clone import pauses, spool
from cairn.hosts.contract import Context
from cairn.memory import unrecorded as unrecorded_memory
from cairn.sessions import contents, hook_changes, unrecorded, watching
from cairn.workspace import Workspace


def begin(workspace: Workspace) -> None:
    _catch_up(workspace)
    with _locked(workspace):
        extents = {unrecorded.name_of(path): unrecorded.extent(agent, path) for agent, path in _transcripts(workspace)}
        stamps: list[str] = []
        for memory in workspace.memories():
            with catchup.tolerated(workspace, f"cannot look at {memory.agent}'s memory"):
                stamps += unrecorded_memory.stamps(memory, memory.scan()).values()
        pauses.begin(workspace.silence, pauses.Beginning(extents, tuple(stamps)))
    spool.withdraw_messages(str(workspace.repo.state_dir))


def end(workspace: Workspace) -> list[str]:
    """Returns the memory files that were written meanwhile, and are now held back."""
    if workspace.in_use:
        catchup.run(workspace, wait=60)  # which passes over the commits of the pause, so it must not fail
    with _locked(workspace):
        held = list(_hold_memory(workspace))
        pauses.end(workspace.silence, _ending(workspace))
    return held


def _catch_up(workspace: Workspace) -> None:
    if workspace.in_use:
        with catchup.tolerated(workspace, "cannot catch up"):
            catchup.run(workspace, wait=10)


def _locked(workspace: Workspace) -> AbstractContextManager[None]:
    """Taking the lock would make a clone one that uses cairn."""
    return workspace.locked() if workspace.in_use and workspace.writable else nullcontext()


def _hold_memory(workspace: Workspace) -> Iterator[str]:
    for memory in workspace.memories():
        if memory.host.memory_spans_projects:
            continue  # the team never gets it
        scan = memory.scan()
        if written := unrecorded_memory.written_in_pause(memory, scan):
            unrecorded_memory.hold(memory, scan, memory.live_files(scan))
            yield from sorted(written.intersection(memory.keeper.rules().standing()))


def _ending(workspace: Workspace) -> pauses.Ending:
    under_way = pauses.under_way(workspace.silence)
    examined = {}
    steps: set[str] = set()
    for agent, path in _transcripts(workspace):
        start = min((unrecorded.start_in(pause, path) for pause in under_way), default=0)
        extent = unrecorded.extent(agent, path)
        examined[unrecorded.name_of(path)] = extent
        context: Context = {}
        if extent.size > start and (found := set(unrecorded.steps_after(agent, path, start, context))):
            steps |= found
            workspace.silence.note_touched(context.get("session") or path.stem)
    return pauses.Ending(clock.now(), examined, tuple(sorted(steps)))


def _transcripts(workspace: Workspace) -> list[tuple[str, Path]]:
    """Those that can be read: where the hosts keep them, and wherever a hook has said."""
    found = {(agent, path) for agent in hosts.NAMES for path, _ in hook_changes.transcripts_of(workspace, agent)}
    found |= {(watched.agent, watched.transcript_path) for watched in watching.file(workspace).read().values()}
    return sorted((agent, path) for agent, path in found if contents.is_readable(path))
