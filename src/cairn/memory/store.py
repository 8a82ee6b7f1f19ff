"""One agent's memory: its live directory, its ref, and the two ways in which one is brought in step with the other."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cairn import hosts
from cairn.base import clock, limits, masking, private_spans, text
from cairn.base.errors import CairnError
from cairn.clone.project import Project
from cairn.git import refs, trees
from cairn.git.records import Files
from cairn.hosts.contract import MemoryPlace
from cairn.memory import directory, location, scrub, snapshots, steps
from cairn.memory.directory import Scan
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.updates import Updates

if TYPE_CHECKING:
    from cairn.memory.keeper import Keeper


MAY_HOLD_PURGED_TEXT = "may hold purged text"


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
        _, self.session = hosts.caller()
        self._path = path
        self.steps = steps.Steps(project, agent)
        if self.host.memory_place is None:
            raise CairnError(f"{self.host.title} keeps no memory", f"use one of {', '.join(hosts.with_memory())}")

    @cached_property
    def place(self) -> MemoryPlace | None:
        return location.find(self.project, self.agent, self._path)

    @property
    def directory(self) -> Path:
        place = self.place
        if place is None:
            raise CairnError(
                f"{self.host.title} has no memory directory for this project yet",
                "start it here once, or name the directory with --path",
            )
        location.require_consent(self.project, place)
        return place.directory

    def has_directory(self) -> bool:
        """Whether there is a directory that may be used, be it empty or not made yet."""
        try:
            return bool(self.directory)
        except CairnError:
            return False

    @cached_property
    def keeper(self) -> "Keeper":
        """For the agent's own directory, whichever one this object reads: all snapshots go to one ref."""
        from cairn.memory.keeper import Keeper  # a session's start rarely needs it

        own = Memory(self.project, self.agent) if self._path else self
        return Keeper(self.project, self.agent, own.directory if own.has_directory() else None)

    def scan(self) -> Scan:
        return directory.scan(self.directory) if self.has_directory() else Scan({}, {})

    def confirm_directory(self) -> None:
        if self.place:
            location.confirm(self.project, self.place)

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
        return trees.paths(self.repo, snapshot.tree)

    def parent_of(self, snapshot: Snapshot) -> Snapshot | None:
        return snapshots.at(self.repo, snapshot.parents[0], self.ref) if snapshot.parents else None

    def live_files(self, scan: Scan | None = None) -> Files:
        """The directory as it is now, less anything that was purged."""
        files, _ = self._read(scan or directory.scan(self.directory))
        return files

    def _read(self, scan: Scan) -> tuple[Files, set[str]]:
        """Also returns the paths that hold a purged version."""
        live = directory.store(self.repo, self.directory, scan)
        kept = scrub.without_purged(self.repo, live, self.project.purged())
        for path, entry in live.items():
            if entry != kept.get(path):
                self.project.warn(f"{path} holds purged content, which is left out of snapshots; delete or reword it")
        files = (self.stand_ins(scan) | kept) if kept else {}
        return files, live.keys() - kept.keys()

    def stand_ins(self, scan: Scan) -> Files:
        """What cannot be read is not a deletion: it stays as it was in the latest snapshot."""
        known = self.files(self.latest()) if scan.unread else {}
        return {path: entry for path, entry in known.items() if scan.why_unread(path)}

    def looks_changed(self) -> bool:
        """Whether `capture` has anything to note. This reads no file and loads no library."""
        scan = directory.scan(self.directory)
        if not scan.files:
            return self.steps.snapshot(self.directory) is not None
        return self.steps.fingerprint(self.directory) != self._fingerprint(scan)

    def _fingerprint(self, scan: Scan) -> str:
        """A new pattern is something to note too, since it may be gone again by the next push."""
        return " ".join([scan.fingerprint(), *self.project.config["private"]])

    def capture(self, reason: str, message: str = "") -> Captured | None:
        """Snapshot the directory if it changed or is being labelled. None means that it is missing or empty."""
        with self.project.locked():
            self.recover()
            scan = directory.scan(self.directory)
            files, purged_paths = self._read(scan)
            for path, obstacle in scan.unread.items():
                self.project.warn(f"not snapshotted: {path} {obstacle}")
            if not files:
                self._note_emptied(scan)
                return None
            latest = self.latest()
            known = self.files(latest)
            self._hold_unrecorded(scan, files)
            with self.keeper.holding() as holds:
                for path in purged_paths:  # so that leaving it out deletes no later file of that name for the team
                    holds.hold(path, "purge", MAY_HOLD_PURGED_TEXT, [])
                holds.review(files, before=known)
            times = {path: int(scan.files[path].st_mtime) for path in files if files[path] != known.get(path)}
            draft = self.draft(reason, message)._replace(file_times=times)
            if latest:
                joined = self.caught_up(files, latest, trusting=reason != "auto")
                if joined != files:
                    return Captured(self._bring_up_to(latest, draft, files, joined), created=True)
                if files == known and not draft.message:
                    self.steps.mark(self.directory, latest.id, self._fingerprint(scan))
                    return Captured(latest, created=False)
            self.steps.announce(self.directory, draft.id)
            snapshot = self.append(draft, files)
            self.steps.mark(self.directory, snapshot.id, self._fingerprint(scan))
            return Captured(snapshot, created=True)

    def _hold_unrecorded(self, scan: Scan, live: Files) -> None:
        from cairn.memory import unrecorded

        unrecorded.hold(self, scan, live)

    def _bring_up_to(self, latest: Snapshot, draft: Snapshot, live: Files, joined: Files) -> Snapshot:
        self.hold_what_comes_back(latest, live)
        returning = self.files(latest).keys() - live.keys()
        times = {**(draft.file_times or {}), **self.history().file_times(latest, returning)}
        self.project.warn(f"{self.directory} was behind snapshot {latest.id[:7]} and was brought up to it")
        return self.install(draft._replace(file_times=times), live, joined, self.aside(live))

    def hold_what_comes_back(self, latest: Snapshot, live: Files) -> None:
        """Unless the directory is merely behind another one, what it lacks may have been deleted on purpose."""
        step = self.steps.snapshot(self.directory)
        if step not in self.history().by_id or steps.looks_wiped(live, self.files(latest)):
            self._hold_missing(latest, live)

    def _hold_missing(self, latest: Snapshot, live: Files) -> None:
        if self._path:
            return
        # A new directory, as after the project was renamed, never had what is still in the one before it.
        is_new = not self.steps.snapshot(self.directory)
        if is_new and self._is_first_import(latest):
            return
        elsewhere = self.steps.other_directories(self.directory) if is_new else []
        self.keeper.hold_vanished(latest, live, elsewhere)

    def _is_first_import(self, snapshot: Snapshot) -> bool:
        """Another tool's memory, which has been in no directory yet."""
        parent = self.parent_of(snapshot)
        return snapshot.reason == "import" and not snapshot.merged and parent is not None and parent.reason == "empty"

    def _note_emptied(self, scan: Scan) -> None:
        if latest := self.latest():
            self._hold_missing(latest, self.stand_ins(scan))
        if self.steps.snapshot(self.directory):
            self.steps.mark(self.directory, None)  # whatever appears here next is a new directory

    def capture_on_request(self, message: str) -> Captured:
        from cairn.clone import pauses

        pauses.require_recording(self.project.silence)
        limits.check_note(message)
        if remark := private_spans.what_is_cut(message):
            self.project.warn(f"in the label, {remark}")
        if captured := self.capture("capture", message):
            return captured
        if unread := self.scan().unread:
            path, obstacle = next(iter(unread.items()))
            raise CairnError(f"no snapshot was taken, as {path} {obstacle}", "put a plain file in the directory")
        state = "is empty" if self.directory.is_dir() else "does not exist"
        latest = self.latest()
        hint = f"`cairn recall memory restore {latest.id[:7]}` fills it" if latest else "name another with --path"
        raise CairnError(f"the memory directory {self.directory} {state}, so no snapshot was taken", hint)

    def aside(self, files: Files) -> Snapshot:
        """An exact snapshot to keep as a side parent, where it shows no false deletion in the history."""
        return snapshots.write(self.repo, self.draft("safety"), files, ())

    def preview(self) -> Snapshot | None:
        """The snapshot that `capture` would leave at the tip. No ref or memory file changes."""
        scan = directory.scan(self.directory)
        latest, files = self.latest(), self.live_files(scan)
        self._hold_unrecorded(scan, files)
        if latest and files:
            joined = self.caught_up(files, latest, trusting=False)
            if joined != files:
                self.hold_what_comes_back(latest, files)
            files = joined
        elif latest:
            self._hold_missing(latest, self.stand_ins(self.scan()))
        if not files or files == self.files(latest):
            return latest
        return snapshots.write(self.repo, self.draft("auto"), files, (latest.commit,) if latest else ())

    def caught_up(self, live: Files, latest: Snapshot, trusting: bool = True) -> Files:
        """What the directory should hold. `trusting` takes even a wholesale deletion as meant."""
        known = self.files(latest)
        step = latest.id if self.steps.is_at(self.directory, latest.id) else self.steps.snapshot(self.directory)
        if not trusting and steps.looks_wiped(live, known):
            step = None
        if self._path or live == known or step == latest.id:
            return live
        base = self.files(self.history().by_id.get(step or ""))
        return steps.caught_up(self.repo, live, base, known)

    def fill(self, wait: float = 60) -> Snapshot | None:
        """Give an empty or missing directory the latest snapshot, and return it."""
        if directory.scan(self.directory).files:
            return None
        latest = self.latest()
        if latest is None or not latest.files:
            return None
        with self.project.locked(wait):
            self.recover()
            history = self.history()
            if history.tip is None or directory.scan(self.directory).files:
                return None
            self._note_emptied(self.scan())
            files = self.files(history.tip)
            times = history.file_times(history.tip, set(files))
            return self.install(history.tip._replace(file_times=times), before={}, after=files)

    def draft(self, reason: str, message: str = "") -> Snapshot:
        return Snapshot(
            id=snapshots.new_id(),
            time=clock.now(),
            author=self.repo.author,
            message=masking.clean(text.well_formed(message)).strip(),
            reason=reason,
            code_commit=self.repo.head(),
            branch=self.repo.branch(),
            session=self.session,
        )

    def append(self, draft: Snapshot, files: Files, also: tuple[str, ...] = ()) -> Snapshot:
        """Add a snapshot to the ref without touching the directory."""
        written = draft

        def build(tip: str | None) -> str:
            nonlocal written
            parents = (tip, *also) if tip else also
            if also and not tip:
                # The first-parent line holds only this clone's own snapshots, so a first pull needs a root.
                root = draft._replace(id=snapshots.new_id(), reason="empty", message="", merged=None, time=0)
                parents = (snapshots.write(self.repo, root, {}, ()).commit, *also)
            written = snapshots.write(self.repo, draft, files, parents)
            return written.commit

        refs.update(self.repo, self.ref, build)
        if self._path:
            self._keep_own_directory_in_step(self.parent_of(written), written)
        return written

    def install(self, draft: Snapshot, before: Files, after: Files, also: Snapshot | None = None) -> Snapshot:
        """Change the directory from `before`, which is safe in a snapshot, to `after`, and record that as `draft`."""
        return Updates(self).install(draft, before, after, also)

    def recover(self) -> None:
        """Finish a restore or pull that was interrupted."""
        Updates(self).recover()

    def abandon_update(self) -> None:
        """Never finish the restore or pull that was interrupted."""
        Updates(self).abandon()

    def _keep_own_directory_in_step(self, previous: Snapshot | None, snapshot: Snapshot) -> None:
        """A snapshot of some other directory is no news for the agent's own, and must not be carried into it."""
        place = Memory(self.project, self.agent).place
        previous_id = previous.id if previous else None
        if place and self.steps.snapshot(place.directory) == previous_id:
            self.steps.mark(place.directory, snapshot.id, self.steps.fingerprint(place.directory))
