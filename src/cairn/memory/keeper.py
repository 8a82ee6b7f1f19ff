"""Keeps a memory directory's record in step with its clone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cairn.clone import tombstones
from cairn.clone.project import Project
from cairn.git import refs
from cairn.git.records import Files
from cairn.memory import holds, masks, snapshots, users
from cairn.memory.holds import Holds
from cairn.memory.masks import Masks
from cairn.memory.readings import Readings
from cairn.memory.record import Record, RecordStore
from cairn.memory.snapshots import Snapshot


class Keeper:
    def __init__(self, project: Project, agent: str, directory: Path | None) -> None:
        self._project = project
        self._agent = agent
        self.records = RecordStore(project, agent, directory)
        self.readings = Readings(project.repo)
        self._has_met = False

    @contextmanager
    def editing(self) -> Iterator[Record]:
        with self.records.editing() as record:
            if not self._has_met:
                self._has_met = True
                self._meet(record)
            yield record

    @contextmanager
    def holding(self) -> Iterator[Holds]:
        with self.editing() as record:
            yield Holds(self._project, self._agent, record, self.readings)

    def hold_vanished(self, latest: Snapshot, live: Files) -> None:
        """An emptied directory is filled again, since that may be an accident. It may also be meant, so what only
        automatic snapshots saw is held back."""
        objects = self._project.repo.objects
        line = snapshots.own_line(self._project.repo, latest.commit, refs.MEMORY + self._agent)
        asked_for = next((objects.files(snapshot.tree) for snapshot in line if snapshot.is_deliberate), {})
        gone = {
            path: entry
            for path, entry in objects.files(latest.tree).items()
            if path not in live and entry != asked_for.get(path)
        }
        with self.holding() as held:
            held.hold_unpublished(gone, "vanished", "was deleted before it was pushed, and cairn brought it back")

    def masks(self, personal: bool = False) -> Masks:
        return Masks(self._project.repo, self.readings, self._key, personal)

    def _key(self) -> bytes:
        if (key := self.records.read().key) is None:
            with self.editing() as record:
                key = record.key = record.key or masks.new_key()
        return key.encode("latin-1")

    def _meet(self, record: Record) -> None:
        clone_copy = self.records.clone_copy
        if self.records.saves:
            users.register(self._project, record, clone_copy)
        if clone_copy is None:
            self._learn_from_history(record)

    def _learn_from_history(self, record: Record) -> None:
        """Version 0.1 kept no record, so what it held back is worked out once, from each file's last version."""
        repo, ref = self._project.repo, refs.MEMORY + self._agent
        last_versions: Files = {}
        newer = None
        for snapshot in snapshots.own_line(repo, repo.tip(ref), ref):
            for path, entry, _ in repo.objects.diff(snapshot.tree, newer):
                if entry:
                    last_versions.setdefault(path, entry)
            newer = snapshot.tree
        known = record.holds.keys() | record.released.keys()
        judge = Holds(self._project, self._agent, record, self.readings)
        team_trees = [
            repo.objects.files(tip.tree) for tip in holds.team_tips(self._project, self._agent) if last_versions
        ]
        for path in last_versions.keys() - known:
            for theirs in (files for files in team_trees if path in files):
                judge.accept_types(path, theirs[path].oid)  # 0.1 shared every type but `user`
            judge.judge(path, last_versions[path])
        held = record.holds.keys() - known
        # The team's edits to those files were never taken.
        for theirs in team_trees:
            record.untaken |= {tombstones.version_digest(path, theirs[path].oid) for path in held & theirs.keys()}
