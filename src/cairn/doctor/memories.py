"""The memory directories."""

from collections.abc import Iterator

from cairn.base import clock, text
from cairn.doctor.findings import Finding, repairable
from cairn.hosts.contract import MemoryPlace
from cairn.memory import directory
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.sharing import co_users
from cairn.workspace import Workspace


def check_memory(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    for memory in workspace.memories():
        latest = memory.latest()
        if memory.place and (latest or memory.agent == "claude"):
            yield from _check_directory(memory, memory.place, latest, fix)


def _check_directory(memory: Memory, place: MemoryPlace, latest: Snapshot | None, fix: bool) -> Iterator[Finding]:
    files, unread = directory.scan(memory.directory)
    for path, reason in unread.items():
        yield Finding("memory", "warning", f"{path} {reason}, so its changes are not snapshotted")
    for user in co_users.of(memory):
        hint = f"push asks first; to part them, give each its own directory in {memory.host.title}'s settings"
        yield Finding("memory", "warning", f"{memory.directory} is shared with {user}", hint)
    if place.switched_off_by:
        yield Finding("memory", "warning", f"{place.switched_off_by} switches {memory.agent}'s memory off")
    if latest and latest.files and not files:
        if fix:
            memory.fill()
        yield repairable("memory", f"{memory.directory} is empty, and snapshot {latest.id[:7]} is not", fix, "warning")
    else:
        last = f"last snapshot {clock.age(latest.time)}" if latest else "no snapshot yet"
        yield Finding("memory", "ok", f"{text.count(len(files), 'file')} in {memory.directory}; {last}")
