"""An agent's memory: snapshots, their history, and rolling back.

Each method takes `agent`, and `path` for another directory than the agent's own. A snapshot is named by its id or by
any code revision.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.arguments import Names
from cairn.api.opening import Opened, PathName, ignore
from cairn.base import text
from cairn.base.errors import ConsentError, NotFoundError
from cairn.base.values import Listing

if TYPE_CHECKING:
    from cairn.api.outcomes.memory import (
        BlameLine,
        MemoryCapture,
        MemoryDifference,
        MemoryFile,
        MemoryRestore,
        Snapshot,
        SnapshotFiles,
    )
    from cairn.memory.store import Memory
    from cairn.workspace import Workspace


class MemoryHistory(Opened):
    def capture_memory(
        self, message: str = "", *, agent: str = "claude", path: PathName | None = None, yes: bool = False
    ) -> "MemoryCapture":
        """Snapshot the memory directory. Unchanged memory makes no new snapshot, unless a message labels it."""
        from cairn.api.outcomes.memory import MemoryCapture, Snapshot, file_changes
        from cairn.memory import changes

        with self._writing(with_memory=False) as workspace:
            memory = self._memory(workspace, agent, path)
            try:
                directory = memory.directory
            except ConsentError as request:
                self._confirm(request, yes)
                memory.confirm_directory()
                directory = memory.directory
            if memory.place and memory.place.switched_off_by:
                workspace.warn(f"{memory.place.switched_off_by} switches {memory.host.title}'s memory off")
            before = memory.latest()
            snapshot, created = memory.capture_on_request(message)
            changed = file_changes(changes.between(memory.files(before), memory.files(snapshot)))
            return MemoryCapture(Snapshot.of(snapshot, agent), directory, created, changed)

    def memory_log(
        self, *, limit: int | None = None, agent: str = "claude", path: PathName | None = None
    ) -> Listing["Snapshot"]:
        """The snapshots, newest first."""
        from cairn.api.outcomes.memory import Snapshot

        limit = arguments.optional_count(limit)
        with self._reading() as workspace:
            listed = self._memory(workspace, agent, path).history().listing()[:limit]
            return Listing(Snapshot.of(snapshot, agent) for snapshot in listed)

    def memory_show(self, name: str, *, agent: str = "claude", path: PathName | None = None) -> "SnapshotFiles":
        """A snapshot with the size of each file."""
        from cairn.api.outcomes.memory import FileSize, Snapshot, SnapshotFiles

        arguments.check_names(name)
        with self._reading() as workspace:
            memory = self._memory(workspace, agent, path)
            snapshot = workspace.find_snapshot(memory, memory.history(), name)
            size_of = workspace.repo.objects.size
            sizes = tuple(FileSize(file, size_of(entry.oid)) for file, entry in memory.files(snapshot).items())
            return SnapshotFiles(Snapshot.of(snapshot, agent), sizes)

    def memory_file(self, name: str, file: str, *, agent: str = "claude", path: PathName | None = None) -> "MemoryFile":
        """One file of a snapshot."""
        from cairn.api.outcomes.memory import MemoryFile
        from cairn.base import hints

        arguments.check_names(name)
        with self._reading() as workspace:
            memory = self._memory(workspace, agent, path)
            snapshot = workspace.find_snapshot(memory, memory.history(), name)
            entry = memory.files(snapshot).get(memory.relative(file))
            if entry is None:
                command = f"cairn recall memory show {snapshot.id[:7]}{hints.memory_options(agent, path)}"
                raise NotFoundError(f"snapshot {snapshot.id[:7]} has no file {file}", f"`{command}` lists its files")
            return MemoryFile(file, workspace.repo.objects.blob(entry.oid))

    def memory_diff(
        self,
        first: str | None = None,
        second: str | None = None,
        *,
        agent: str = "claude",
        path: PathName | None = None,
    ) -> "MemoryDifference":
        """Compare two snapshots, or one with the live directory.

        With neither, the last snapshot is compared with the live directory or, if they are equal, with what it changed.
        """
        from cairn.api.outcomes.memory import MemoryDifference, file_changes
        from cairn.memory import changes

        arguments.check_names(first, second)
        with self._reading() as workspace:
            memory = self._memory(workspace, agent, path)
            history = memory.history()
            workspace.repo.objects.keep_nothing()
            old = workspace.find_snapshot(memory, history, first) if first else history.tip
            if old is None:
                raise NotFoundError("there is no memory snapshot yet", "take one with `cairn capture memory`")
            new = workspace.find_snapshot(memory, history, second) if second else None
            after = memory.files(new) if new else memory.live_files()
            is_last_change = first is None and after == memory.files(old)
            if is_last_change:
                old, new = changes.last_change(history)
            return MemoryDifference(
                first=old.id if old else None,
                second=new.id if new else None,
                changes=file_changes(changes.with_patches(workspace.repo, memory.files(old), after)),
                directory=None if new else memory.directory,
                is_last_change=is_last_change,
            )

    def memory_restore(
        self,
        name: str,
        files: Names = (),
        *,
        yes: bool = False,
        dry_run: bool = False,
        agent: str = "claude",
        path: PathName | None = None,
        on_preview: Callable[["MemoryRestore"], None] = ignore,
    ) -> "MemoryRestore":
        """Roll the directory back, whole or by file. What is there is snapshotted first, so it can be undone."""
        from cairn.api.outcomes.memory import MemoryRestore, file_changes
        from cairn.memory import changes, directory, restore

        arguments.check_names(name)
        only = arguments.names(files)
        with self._changing(dry_run) as workspace:
            memory = self._memory(workspace, agent, path)
            history = memory.history()
            target = workspace.find_snapshot(memory, history, name)
            live = memory.live_files(directory.scan(memory.directory))
            planned = changes.with_patches(workspace.repo, live, restore.wanted(memory, history, live, target, only))
            preview = MemoryRestore(target.id, None, None, memory.directory, file_changes(planned))
            on_preview(preview)
            if dry_run or not planned:
                return preview
            self._confirm(ConsentError(f"this changes {text.count(len(planned), 'memory file')}"), yes)
            done = restore.restore(memory, target, only)
            # The directory may have changed while the question was open.
            by_path = {change.path: change for change in planned}
            return preview._replace(
                snapshot=done.snapshot.id if done.snapshot else None,
                undo=done.undo.id if done.undo else None,
                changes=file_changes(by_path.get(change.path, change) for change in done.changes),
            )

    def memory_blame(self, file: str, *, agent: str = "claude", path: PathName | None = None) -> Listing["BlameLine"]:
        """Which snapshot, author and session brought each line of a file."""
        from cairn.api.outcomes.memory import BlameLine
        from cairn.memory import blame

        arguments.check_names(file)
        with self._reading() as workspace:
            memory = self._memory(workspace, agent, path)
            found = blame.blame(memory, memory.history(), memory.relative(file))
            lines = [BlameLine.of(number, line, origin) for number, (origin, line) in enumerate(found, 1)]
            marked = workspace.log.index.marked
            return Listing(line._replace(session=line.session and marked(line.session)) for line in lines)

    def _memory(self, workspace: "Workspace", agent: str, path: PathName | None) -> "Memory":
        arguments.check_names(path)
        return workspace.memory(agent, self._located(path) if path else None)
