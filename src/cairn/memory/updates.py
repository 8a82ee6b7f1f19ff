"""Change a live directory and its ref together, as a restore or a pull does.

The intent goes into a ref first, so whoever comes next can finish it after a crash.
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cairn.clone.project import Project
from cairn.git import refs
from cairn.git.records import Entry, Files
from cairn.memory import checkout, directory, scrub, snapshots
from cairn.memory.snapshots import Snapshot

if TYPE_CHECKING:
    from cairn.memory.store import Memory


class _Journal(NamedTuple):
    directory: str | None = None


def any_unfinished(project: Project) -> bool:
    return any(project.repo.state_dir.glob("restoring-*.json"))


class Updates:
    """A pending snapshot's first parent has the files to start from. Any other is to be a parent of the result."""

    def __init__(self, memory: "Memory") -> None:
        self._memory = memory
        self._project = memory.project
        self._repo = memory.repo
        self._pending_ref = refs.PENDING + memory.agent
        self._journal = memory.project.state(f"restoring-{memory.agent}", _Journal)

    def install(self, draft: Snapshot, before: Files, after: Files, also: Snapshot | None) -> Snapshot:
        with self._project.locked():
            root = self._memory.directory
            scan = directory.scan(root)
            before = {path: entry for path, entry in after.items() if scan.why_unread(path)} | before
            checkout.check(root, scan, before, after)
            start = self._memory.aside(before)
            parents = (start.commit, also.commit) if also else (start.commit,)
            pending = snapshots.write(self._repo, draft, after, parents)
            refs.point(self._repo, self._pending_ref, pending.commit)
            self._journal.write(_Journal(str(root)))
            return self._finish(root, pending)

    def recover(self) -> None:
        if not self._journal.exists():
            return
        with self._project.locked():
            pending = snapshots.newest(self._repo, self._pending_ref)
            root = self._journal.read().directory
            if pending and root is not None:
                self._finish(Path(root), pending)
                self._project.warn(f"finished an interrupted update of {root}")
            self._journal.delete()

    def abandon(self) -> None:
        self._journal.delete()

    def _finish(self, root: Path, pending: Snapshot) -> Snapshot:
        start, *also = pending.parents
        before = self._repo.objects.files(self._repo.objects.commit(start).tree)
        after = self._memory.files(pending)
        for path, entry in checkout.apply(self._repo, root, before, after, pending.file_times or {}):
            self._save_displaced(before, path, entry)
        snapshot = self._appended_once(pending, after, tuple(also))
        self._memory.steps.mark(root, snapshot.id)
        checkout.clean_up(root)
        self._journal.delete()
        refs.delete(self._repo, self._pending_ref)
        return snapshot

    def _save_displaced(self, before: Files, path: str, entry: Entry) -> None:
        files = scrub.without_purged(self._repo, {**before, path: entry}, self._project.purged())
        if files != before:
            saved = self._memory.append(self._memory.draft("safety"), files)
            self._project.warn(f"{path} was written meanwhile; that version is in snapshot {saved.id[:7]}")

    def _appended_once(self, pending: Snapshot, files: Files, also: tuple[str, ...]) -> Snapshot:
        """The run that was interrupted may have got this far."""
        latest = self._memory.latest()
        if latest and (latest.id, latest.tree) == (pending.id, pending.tree) and set(also) <= set(latest.parents):
            return latest
        return self._memory.append(pending, files, also)
