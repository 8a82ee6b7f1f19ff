"""Keeps a memory directory's record in step with its clone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cairn.base.errors import CairnError
from cairn.clone import tombstones
from cairn.clone.project import Project
from cairn.git import refs, trees
from cairn.git.records import Entry, Files, blob_id
from cairn.memory import directory, masks, notation, snapshots, users
from cairn.memory.holds import Holds
from cairn.memory.masks import Masks
from cairn.memory.readings import Readings
from cairn.memory.record import Record, RecordStore
from cairn.memory.snapshots import Snapshot


class Keeper:
    def __init__(self, project: Project, agent: str, root: Path | None) -> None:
        self._project = project
        self._agent = agent
        self.records = RecordStore(project, agent, root)
        self.readings = Readings(project.repo)
        # A dry run has its own.
        self.tracking_refs: Callable[[], dict[str, str]] = lambda: project.repo.refs(refs.REMOTES)
        self._has_met = False
        self._earlier_purges = project.state(f"earlier-purges-{agent}", dict[str, bool])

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
            yield Holds(self._project, record, self.readings, self.team_tips)

    def rules(self) -> Holds:
        """With the holds that the record had when it was last saved. This only reads."""
        return Holds(self._project, self.records.read(), self.readings, self.team_tips)

    def team_tips(self) -> list[Snapshot]:
        """The memory on each of the team's remotes, as it was last seen."""
        tracking = self.tracking_refs().items()
        suffix = f"/memory/{self._agent}"
        tips = (snapshots.at(self._project.repo, commit, ref) for ref, commit in tracking if ref.endswith(suffix))
        return [tip for tip in tips if tip.published == "team"]

    def hold_vanished(self, latest: Snapshot, live: Files, elsewhere: list[Path]) -> None:
        """What a directory has lost is brought back, since that may be an accident. It may also be meant, so what only
        automatic snapshots saw is held back, unless it is still in one of the directories `elsewhere`."""
        repo = self._project.repo
        known = repo.objects.files(latest.tree)
        asked_for = self._last_asked_for(latest)
        tips = self.team_tips()
        on_team = [repo.objects.files(tip.tree) for tip in tips]

        def is_in_doubt(path: str) -> bool:
            entry = known[path]
            release = record.released.get(path)
            if any(files.get(path) == entry for files in (asked_for, *on_team)):
                return False
            if release and release.version == entry.oid:
                return False
            if any(_is_at(root / path, entry) for root in elsewhere):
                return False
            return not any(entry.oid in trees.versions_of(repo, tip.commit, path) for tip in tips)

        with self.editing() as record, self.holding() as held:
            self.hold_purged_names({path: known[path] for path in known.keys() - live.keys()})
            gone = {path: known[path] for path in known.keys() - live.keys() if is_in_doubt(path)}
            held.hold_unpublished(gone, "vanished", "was deleted before it was pushed, and cairn brought it back")
            index = notation.INDEX
            if index not in known or index not in live or not is_in_doubt(index):
                return
            # An index that is still there gets its lost lines back. Those about a held file stay home with that.
            lost = self._index_entries(known).difference(*map(self._index_entries, (live, asked_for, *on_team)))
            held_files = notation.References(held.standing())
            if not all(held_files.are_in(entry) for entry in lost):
                reason = "had lines deleted before they were pushed, and cairn brought them back"
                held.hold(index, "vanished", reason, [known[index].oid])

    def hold_purged_names(self, returning: Files) -> None:
        """Another clone on this directory may have purged them, and a private tombstone never reaches this one."""
        with self.editing() as record, self.holding() as held:
            heard_of = tombstones.local_stones(self._project.repo).keys() | self.purges_before_snapshots()
            if heard_of.issuperset(record.cleaned_of):
                return
            for path, entry in returning.items():
                if (hold := record.holds.get(path)) and hold.cause == "purge":
                    held.hold_unpublished({path: entry}, "purge", hold.reason)

    def _last_asked_for(self, latest: Snapshot) -> Files:
        repo = self._project.repo
        for snapshot in snapshots.own_line(repo, latest.commit, refs.MEMORY + self._agent):
            if snapshot.is_deliberate:
                return repo.objects.files(snapshot.tree)
        return {}

    def _index_entries(self, files: Files) -> set[str]:
        index = files.get(notation.INDEX)
        content = self.masks().mask(self.readings.of(index.oid).content or "") if index else ""
        return {entry.strip() for entry in notation.entries(content)} - {""}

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
            if record.cleaned_of and not self._has_snapshots():
                self._earlier_purges.write(dict.fromkeys(record.cleaned_of, True))
        if clone_copy is None:
            self._learn_from_history(record)

    def purges_before_snapshots(self) -> set[str]:
        """The tombstones that were applied to the directory before this clone had any snapshot of it."""
        applied = set(self.records.read().cleaned_of)
        if self._has_snapshots() or (self._has_met and self.records.saves):
            return applied.intersection(self._earlier_purges.read())
        return applied

    def expect_snapshots(self, purged_of: Files) -> None:
        """Another clone's are about to be taken in, and they may be from before any purge but these."""
        if earlier := self.purges_before_snapshots():
            with self.editing():
                self._earlier_purges.write(dict.fromkeys(earlier & purged_of.keys(), True))

    def _has_snapshots(self) -> bool:
        return self._project.repo.tip(refs.MEMORY + self._agent) is not None

    def _learn_from_history(self, record: Record) -> None:
        """Version 0.1 kept no record, so what it held back is worked out once, from each file's last version."""
        last_versions = self._last_versions()
        known = record.holds.keys() | record.released.keys()
        rules = Holds(self._project, record, self.readings, self.team_tips)
        tips = self.team_tips()
        if not last_versions:
            return
        team_trees = [self._project.repo.objects.files(tip.tree) for tip in tips]
        for path in last_versions.keys() - known:
            for theirs in team_trees:
                if path in theirs:
                    rules.accept_types(path, theirs[path].oid)  # 0.1 shared every type but `user`
            rules.judge(path, last_versions[path])
        held = record.holds.keys() - known
        # The team's edits to those files were never taken.
        for theirs in team_trees:
            record.untaken |= {tombstones.version_digest(path, theirs[path].oid) for path in held & theirs.keys()}

    def _last_versions(self) -> Files:
        """Of every file that this clone's snapshots have had."""
        repo = self._project.repo
        ref = refs.MEMORY + self._agent
        last_versions: Files = {}
        newer = None
        for snapshot in snapshots.own_line(repo, repo.tip(ref), ref):
            for path, entry, _ in repo.objects.diff(snapshot.tree, newer):
                if entry:
                    last_versions.setdefault(path, entry)
            newer = snapshot.tree
        return last_versions


def _is_at(place: Path, entry: Entry) -> bool:
    try:
        data, _ = directory.read(place)
    except (CairnError, OSError):
        return False
    return blob_id(data) == entry.oid
