"""One agent's memory: its live directory, its ref, and the two ways in which one is brought in step with the other."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cairn import clock, hosts, masking, text
from cairn.errors import CairnError, ConsentError
from cairn.git import refs
from cairn.git.records import Files
from cairn.hosts.contract import MemoryPlace
from cairn.memory import checkout, directory, merge, notation, scrub, snapshots
from cairn.memory.directory import Scan
from cairn.memory.snapshots import History, Snapshot
from cairn.project import Project


class Captured(NamedTuple):
    snapshot: Snapshot
    created: bool


class Memory:
    def __init__(self, project: Project, agent: str, path: Path | None = None) -> None:
        self.project = project
        self.repo = project.repo
        self.agent = agent
        self.host = hosts.host(agent)
        self.ref = refs.MEMORY + agent
        self.session = hosts.caller()[1]
        self._path = path
        self._steps = project.state(f"memory-{agent}")
        self._journal = project.state(f"restoring-{agent}")
        if self.host.memory_place is None:
            raise CairnError(f"{self.host.title} keeps no memory", f"use one of {', '.join(hosts.with_memory())}")

    @cached_property
    def place(self) -> MemoryPlace | None:
        if chosen := self._path or self.project.config[f"memory_dir.{self.agent}"]:
            return MemoryPlace(Path(os.path.normpath(self.repo.root / os.path.expanduser(chosen))))
        return self.host.memory_place(self.repo) if self.host.memory_place else None

    @property
    def directory(self) -> Path:
        place = self.place
        if place is None:
            raise CairnError(
                f"{self.host.title} has no memory directory for this project yet",
                "start it here once, or name the directory with --path",
            )
        if place.named_by_tracked and not self.project.state("confirmed").read().get(str(place.directory)):
            raise ConsentError(
                f"the tracked file {place.named_by_tracked} names {place.directory} as the memory directory",
                hint="if that is right, confirm it with `cairn capture memory --yes`",
            )
        return place.directory

    def confirm_directory(self) -> None:
        if self.place and self.place.named_by_tracked:
            self.project.state("confirmed").set(str(self.place.directory), True)

    def relative(self, given: str) -> str:
        """A path that the user typed, from the top of the memory directory."""
        name = os.path.normpath(given)
        return name.removeprefix(f"{self.place.directory}/") if self.place else name

    def latest(self) -> Snapshot | None:
        return snapshots.newest(self.repo, self.ref)

    def history(self) -> History:
        return History(self.repo, self.ref, self.ref)

    def files(self, snapshot: Snapshot | None) -> Files:
        return self.repo.objects.files(snapshot.tree) if snapshot else {}

    def paths(self, snapshot: Snapshot) -> list[str]:
        """A snapshot's file names, without loading libgit2."""
        return self.repo.read("ls-tree", "-r", "-z", "--full-tree", "--name-only", snapshot.tree).split("\0")[:-1]

    def parent_of(self, snapshot: Snapshot) -> Snapshot | None:
        return snapshots.newest(self.repo, snapshot.parents[0]) if snapshot.parents else None

    def live_files(self, scan: Scan | None = None) -> Files:
        """The directory as it is now, less anything that was purged."""
        found = directory.store(self.repo, self.directory, scan or directory.scan(self.directory))
        kept = scrub.without_purged(self.repo, found, self.project.purged())
        for path in found.keys() - kept.keys():
            self.project.warn(f"{path} holds purged content, so it is left out; delete or rewrite it")
        return kept

    def looks_changed(self) -> bool:
        """Whether a snapshot is worth trying. This reads no file and loads no library."""
        scan = directory.scan(self.directory)
        return bool(scan.files) and self._step().get("fingerprint") != scan.fingerprint()

    def capture(self, reason: str, message: str = "") -> Captured | None:
        """Snapshot the directory if it changed or is being labelled. None means that it is missing or empty."""
        with self.project.locked():
            self.recover()
            scan = directory.scan(self.directory)
            for skipped in scan.skipped:
                self.project.warn(f"left out of the snapshot: {skipped}")
            files = self.live_files(scan)
            if not files:
                return None
            latest = self.latest()
            known = self.files(latest)
            times = {path: int(scan.files[path].st_mtime) for path in files if files[path] != known.get(path)}
            draft = self.draft(reason, message)._replace(file_times=times)
            if latest and (joined := self._joined(files, latest)) != files:
                # The exact directory is kept as a side parent, so that the history shows no false deletion.
                side = snapshots.write(self.repo, self.draft("safety")._replace(file_times=times), files, ())
                ages = self.history().file_times(latest, known.keys() - files.keys())
                self.project.warn(f"{self.directory} was behind snapshot {latest.id[:7]} and was brought up to it")
                return Captured(self.install(draft._replace(file_times=times | ages), files, joined, side), True)
            created = latest is None or files != known or bool(draft.message)
            snapshot = self.append(draft, files) if created or latest is None else latest
            self._mark(self.directory, snapshot, scan.fingerprint())
            return Captured(snapshot, created)

    def preview(self) -> Snapshot | None:
        """The snapshot that `capture` would leave at the tip. No ref or file changes."""
        latest, files = self.latest(), self.live_files()
        if files and latest:
            files = self._joined(files, latest)
        if not files or files == self.files(latest):
            return latest
        return snapshots.write(self.repo, self.draft("auto"), files, (latest.commit,) if latest else ())

    def _joined(self, live: Files, latest: Snapshot) -> Files:
        """What a directory that is out of step with the ref should hold. Nothing is deleted on such weak evidence."""
        known = self.files(latest)
        if self._path or live == known or self._step().get("snapshot") == latest.id:
            return live
        base = self.files(self.history().by_id.get(self._step().get("snapshot", "")))
        joined = dict(live)
        for path, entry in known.items():
            if entry != base.get(path) and live.get(path) == base.get(path):
                joined[path] = entry
        for path in directory.clashes([*live, *sorted(joined.keys() - live.keys())]):
            if path not in live:
                del joined[path]
        index = notation.INDEX
        if joined.keys() - live.keys() and index in live and index in known and joined[index] == live[index]:
            joined[index] = merge.merge_file(self.repo, index, None, live[index], known[index]) or live[index]
        return joined

    def fill(self) -> Snapshot | None:
        """Give an empty or missing directory the latest snapshot, and return it."""
        if directory.scan(self.directory).files or not (latest := self.latest()) or not latest.files:
            return None
        with self.project.locked():
            self.recover()
            history = self.history()
            if history.tip is None or directory.scan(self.directory).files:
                return None
            files = self.files(history.tip)
            return self.install(history.tip._replace(file_times=history.file_times(history.tip, set(files))), {}, files)

    def draft(self, reason: str, message: str = "") -> Snapshot:
        return Snapshot(
            snapshots.new_id(),
            clock.now(),
            self.repo.author,
            masking.clean(text.well_formed(message)).strip(),
            reason,
            self.repo.head(),
            self.repo.branch(),
            self.session,
        )

    def append(self, draft: Snapshot, files: Files, also: tuple[str, ...] = ()) -> Snapshot:
        """Add a snapshot to the ref without touching the directory."""
        written = [draft]

        def build(tip: str | None) -> str:
            parents = (tip, *also) if tip else also
            if also and not tip:
                # The first-parent line holds only this clone's own snapshots, so a first pull needs a root.
                root = draft._replace(id=snapshots.new_id(), reason="empty", message="", merged=None, time=0)
                parents = (snapshots.write(self.repo, root, {}, ()).commit, *also)
            written.append(snapshots.write(self.repo, draft, files, parents))
            return written[-1].commit

        refs.update(self.repo, self.ref, build)
        return written[-1]

    def install(self, draft: Snapshot, before: Files, after: Files, also: Snapshot | None = None) -> Snapshot:
        """Change the directory from `before`, which is safe in a snapshot, to `after`, and record that as `draft`.

        The intent goes into a ref first, so whoever comes next can finish it after a crash.
        """
        with self.project.locked():
            checkout.check(self.directory, before, after)
            start = snapshots.write(self.repo, self.draft("safety"), before, ())
            pending = snapshots.write(self.repo, draft, after, (start.commit, *([also.commit] if also else [])))
            refs.point(self.repo, refs.PENDING + self.agent, pending.commit)
            self._journal.write({"directory": str(self.directory)})
            return self._finish(self.directory, pending)

    def recover(self) -> None:
        """Finish a restore or pull that was interrupted."""
        if not self._journal.path.exists():
            return
        with self.project.locked():
            pending = snapshots.newest(self.repo, refs.PENDING + self.agent)
            root = self._journal.read().get("directory")
            if pending and isinstance(root, str):
                self._finish(Path(root), pending)
                self.project.warn(f"finished an interrupted update of {root}")
            self._journal.delete()

    def _finish(self, root: Path, pending: Snapshot) -> Snapshot:
        before = self.repo.objects.files(self.repo.objects.commit(pending.parents[0]).tree)
        after = self.files(pending)
        displaced = checkout.apply(self.repo, root, before, after, pending.file_times or {})
        for path, entry in displaced:
            saved = self.append(self.draft("safety"), {**before, path: entry})
            self.project.warn(f"{path} was written meanwhile; that version is in snapshot {saved.id[:7]}")
        snapshot = self.latest()
        also = pending.parents[1:]
        if (
            not snapshot
            or (snapshot.id, snapshot.tree) != (pending.id, pending.tree)
            or not {*also} <= {*snapshot.parents}
        ):
            snapshot = self.append(pending, after, also)
        self._mark(root, snapshot, None)
        checkout.clean_up(root)
        self._journal.delete()
        refs.delete(self.repo, refs.PENDING + self.agent)
        return snapshot

    def _step(self) -> Mapping[str, Any]:
        """The snapshot that the directory was last in step with."""
        return self._steps.section(str(self.directory))

    def _mark(self, root: Path, snapshot: Snapshot, fingerprint: str | None) -> None:
        self._steps.set(str(root), {"snapshot": snapshot.id, "fingerprint": fingerprint})
