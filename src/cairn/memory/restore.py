"""Roll a memory directory back. The rollback is itself a snapshot, so history is never rewritten."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from cairn.base.errors import NotFoundError
from cairn.git.records import Files
from cairn.memory import changes
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary


class Restored(NamedTuple):
    snapshot: Snapshot | None  # None when the directory already matched
    undo: Snapshot | None  # None when there was nothing in it
    changes: list[changes.Change]


def wanted(memory: Memory, history: History, live: Files, target: Snapshot, paths: Sequence[str]) -> Files:
    """What the directory holds after the restore. What cairn cannot read there stays as it is."""
    files = _chosen(memory, history, live, target, paths)
    scan = memory.scan()
    for path in sorted(files):
        if obstacle := scan.why_unread(path):
            memory.project.warn(f"not restored: {path} {obstacle}")
    readable = {path: entry for path, entry in files.items() if not scan.why_unread(path)}
    return readable | {path: entry for path, entry in live.items() if scan.why_unread(path)}


def _chosen(memory: Memory, history: History, live: Files, target: Snapshot, paths: Sequence[str]) -> Files:
    files = memory.files(target)
    if target.published:
        # A published snapshot lacks this user's personal files and secrets, and says nothing about them.
        boundary = Boundary(memory, live, personal=target.published == "personal")
        files = boundary.overlay(live, boundary.view(live, {}), files).files
    if not paths:
        return files
    # An empty or new directory is no evidence that the other files were meant to go.
    current = memory.caught_up(live, history.tip) if history.tip else live
    result = dict(current) if current else memory.files(history.tip)
    for given in paths:
        name = memory.relative(given)
        chosen = [path for path in files.keys() | live.keys() if name in (path, ".") or path.startswith(name + "/")]
        if not chosen:
            raise NotFoundError(
                f"{given} is neither in snapshot {target.id[:7]} nor in the memory directory",
                f"`cairn recall memory show {target.id[:7]}` lists its files",
            )
        for path in chosen:
            result.pop(path, None)
        result |= {path: files[path] for path in chosen if path in files}
    # A restored path displaces a file that stands where its folder goes.
    folders = {str(folder) for path in result for folder in PurePosixPath(path).parents}
    return {path: entry for path, entry in result.items() if path not in folders}


def restore(memory: Memory, target: Snapshot, paths: Sequence[str] = ()) -> Restored:
    with memory.project.locked():
        memory.recover()
        live = memory.live_files()
        latest = memory.latest()
        is_behind = bool(live and latest and memory.caught_up(live, latest) != live)
        safety = memory.aside(live) if is_behind else _safety_snapshot(memory)
        history = memory.history()
        live = memory.files(safety)
        after = wanted(memory, history, live, target, paths)
        if latest and is_behind and paths:  # the files that were not asked for come back too
            memory.hold_what_comes_back(latest, live)
        if after == live:
            return Restored(None, None, [])
        changed = {path for path in after if after[path] != live.get(path)}
        memory.keeper.hold_purged_names({path: after[path] for path in changed})
        subject = "files of snapshot" if paths else "snapshot"
        draft = memory.draft("restore", f"Restore {subject} {target.id[:7]}")
        draft = draft._replace(file_times=history.file_times(target, changed))
        restored = memory.install(draft, live, after, also=safety if is_behind else None)
        return Restored(restored, safety, changes.between(live, after))


def _safety_snapshot(memory: Memory) -> Snapshot | None:
    captured = memory.capture("safety")
    return captured.snapshot if captured else None
