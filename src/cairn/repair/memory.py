"""Rebuild a memory history, snapshot by snapshot. Ids, dates and authors stay.

A file that cannot be read keeps its nearest readable version. Left out, it would be a deletion for the team.
"""

import functools

from cairn.base import clock, text
from cairn.base.statefile import replace_file
from cairn.git import history, refs, soundness
from cairn.git.records import Files, blob_id
from cairn.git.soundness import Remains
from cairn.memory import checkout, directory, merge, scrub, snapshots
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.repair import published, sources, strays
from cairn.repair.journal import Journal
from cairn.repair.report import Report, some
from cairn.repair.sources import Fetched
from cairn.workspace import Workspace


class Rebuild:
    def __init__(self, workspace: Workspace, memory: Memory, fetched: list[Fetched], report: Report) -> None:
        self._workspace = workspace
        self._memory = memory
        self._repo = workspace.repo
        self._report = report
        self._stored = refs.stored(self._repo)
        self._purged = workspace.purged()
        last_seen = published.as_last_seen(memory)
        self._pulled = {snapshot_id for copy in last_seen for snapshot_id in copy.history.by_id}
        self._copies = [*last_seen, *published.as_fetched(memory, fetched, report)]
        self._published: dict[str, Snapshot] = {}  # by id; the earlier copy wins
        for copy in reversed(self._copies):
            self._published |= copy.history.by_id
        self._rebuilt: dict[str, Snapshot] = {}
        self._stand_ins: dict[str, str | None] = {}  # for each lost commit, the snapshot that came before it
        self._patched: dict[str, list[str]] = {}  # for each path, the snapshots in which it was unreadable
        self._is_readable = functools.cache(lambda oid: self._repo.objects.raw(oid) is not None)
        self._backed_up = sources.backup_tips(sources.own_backup(workspace)).get(memory.ref)
        if self._backed_up:
            Remains(self._repo.objects, sources.backups(workspace)).add(self._backed_up)

    def run(self) -> None:
        memory, repo = self._memory, self._repo
        tip = self._stored.get(memory.ref)
        steps = memory.steps
        in_step = steps.snapshot(memory.directory) if memory.has_directory() else None
        rebuilt = self._history(tip or self._strays.with_id(in_step) or self._strays.newest((), ()))
        if in_step and in_step not in self._ids(rebuilt):
            rebuilt = self._joined(rebuilt, self._history(self._strays.with_id(in_step)))
        rebuilt = self._joined(rebuilt, self._history(self._backed_up))
        exact = self._ids(rebuilt)
        witnessed = published.offered(memory)
        if in_step:
            witnessed.add(in_step)
        if not rebuilt or self._stand_ins or not witnessed <= exact:
            is_intact = bool(tip and self._is_readable(tip)) and (in_step is None or in_step in exact)
            rebuilt = self._with_published(rebuilt, in_step, is_intact)
        if rebuilt:
            refs.point(repo, memory.ref, rebuilt.commit)
        else:
            refs.discard(repo, memory.ref)
        is_step_lost = in_step is not None and in_step not in exact
        if memory.has_directory():
            # Without a fingerprint the directory is read again. Without a snapshot, nothing in it reads as deleted.
            steps.mark(memory.directory, None if is_step_lost else in_step)
        ids = self._ids(rebuilt)
        self._tell(rebuilt, sorted(witnessed - ids), len((ids - exact) & self._published.keys()))

    def _history(self, tip: str | None) -> Snapshot | None:
        """The history under a commit, made whole."""
        start = self._readable_or_stand_in(tip, set()) if tip else None
        if not start:
            return None
        above: set[str] = set()
        read: dict[str, tuple[Snapshot, list[str]]] = {}
        waiting = [start]
        while waiting:
            commit = waiting[-1]
            if commit in self._rebuilt:
                waiting.pop()
            elif commit in read:
                snapshot, parents = read.pop(commit)
                self._rebuilt[commit] = self._snapshot(snapshot, [self._rebuilt[parent] for parent in parents])
            else:
                snapshot = snapshots.from_commit(self._repo.objects.commit(commit), self._memory.ref)
                if not snapshot.published:
                    above.add(snapshot.id)
                # A stand-in that is itself still being rebuilt would make a circle.
                parents = [oid for oid in self._parents(snapshot, above) if oid not in read and oid != commit]
                read[commit] = snapshot, parents
                waiting += parents
        return self._rebuilt[start]

    def _parents(self, snapshot: Snapshot, above: set[str]) -> list[str]:
        parents = []
        for position, parent in enumerate(snapshot.parents):
            is_on_own_line = position == 0 and not snapshot.published
            if self._is_readable(parent):
                parents.append(parent)
            elif not is_on_own_line:
                self._stand_ins.setdefault(parent, None)
            elif stand_in := self._readable_or_stand_in(parent, above):
                parents.append(stand_in)
        return parents

    def _readable_or_stand_in(self, commit: str, above: set[str]) -> str | None:
        if self._is_readable(commit):
            return commit
        if commit not in self._stand_ins:
            self._stand_ins[commit] = self._strays.newest(above, {commit, *self._stand_ins})
        return self._stand_ins[commit]

    def _snapshot(self, snapshot: Snapshot, parents: list[Snapshot]) -> Snapshot:
        listed, holes = soundness.readable_files(self._repo.objects, snapshot.tree)
        unreadable = [path for path, entry in listed.items() if not self._is_readable(entry.oid)]
        files = {path: entry for path, entry in listed.items() if path not in unreadable}
        lost = [path for path in unreadable if not self._purged.has_version(path, listed[path].oid)]
        if lost or holes:
            nearest = self._nearest_files(snapshot, parents)
            wanted = {path: entry for path, entry in nearest.items() if path in lost or path.startswith(tuple(holes))}
            clashing = directory.clashes([*files, *wanted])
            files |= {path: entry for path, entry in wanted.items() if path not in clashing}
            for path in (*lost, *holes):
                self._patched.setdefault(path, []).append(snapshot.id[:7])
        files = scrub.without_purged(self._repo, files, self._purged)
        commits = tuple(parent.commit for parent in parents)
        if files == listed and not holes and commits == snapshot.parents:
            return snapshot
        has_lost_first_parent = bool(snapshot.parents) and not self._is_readable(snapshot.parents[0])
        if commits and has_lost_first_parent and not snapshot.published and not self._stand_ins[snapshot.parents[0]]:
            commits = (self._empty_root(), *commits)
        return snapshots.write(self._repo, snapshot, files, commits)

    def _nearest_files(self, snapshot: Snapshot, parents: list[Snapshot]) -> Files:
        """Later ones win: what a pull took in over what was here, and the same snapshot as published over both."""
        files: Files = {}
        for neighbour in (*parents, self._published.get(snapshot.id)):
            files |= self._memory.files(neighbour)
        return files

    def _empty_root(self) -> str:
        """The first-parent line holds only this clone's own snapshots."""
        return snapshots.write(self._repo, self._memory.draft("empty")._replace(time=0), {}, ()).commit

    def _joined(self, ours: Snapshot | None, other: Snapshot | None) -> Snapshot | None:
        if ours is None or other is None:
            return ours or other
        if self._ids(other) <= self._ids(ours):
            return ours
        if history.is_ancestor(self._repo, ours.commit, other.commit):
            return other
        # With no base nothing reads as deleted, and differing versions are both kept.
        files = merge.merge(self._repo, {}, self._memory.files(other), self._memory.files(ours)).files
        return snapshots.write(self._repo, self._memory.draft("import"), files, (ours.commit, other.commit))

    def _with_published(self, tip: Snapshot | None, in_step: str | None, is_intact: bool) -> Snapshot | None:
        """Lost snapshots that were published come back in that form, as the side parents of a pull do."""
        memory = self._memory
        line = list(strays.own_line(self._repo, tip.commit if tip else None))
        known = self._names(tip) | {snapshot.merged for snapshot in line if snapshot.merged}
        had = list(filter(None, (published.newest_had(memory, copy, in_step, known) for copy in self._copies)))
        live = memory.live_files() if memory.has_directory() and memory.scan().files else {}
        # Only a directory that was in step with the lost history is known to be as new as what was published.
        can_join = is_intact or in_step is not None or not live
        for shared in sorted(had, key=lambda snapshot: snapshot.time, reverse=True):
            if tip and self._names(tip) & {shared.id, shared.view_of}:
                tip = self._with_past_of(tip, shared)
            elif can_join and (side := self._history(shared.commit)):
                local = _overlaid(memory.files(tip), live)
                files = published.completed(memory, local, local if is_intact else live, side)
                draft = memory.draft("import")._replace(merged=side.id)
                first_parent = tip.commit if tip else self._empty_root()
                tip = snapshots.write(self._repo, draft, files, (first_parent, side.commit))
                # With no directory to go by, another remote's versions cannot be told from older ones.
                can_join = is_intact or bool(live)
        return tip

    def _with_past_of(self, tip: Snapshot, shared: Snapshot) -> Snapshot:
        known = self._ids(tip)
        past = list(filter(None, map(self._history, shared.parents)))
        missing = tuple(parent.commit for parent in past if not self._ids(parent) <= known)
        if not missing:
            return tip
        parents = tip.parents or (self._empty_root(),)
        return snapshots.write(self._repo, tip, self._memory.files(tip), (*parents, *missing))

    def _under(self, tip: Snapshot | None) -> History:
        return History(self._repo, tip.commit if tip else None, self._memory.ref)

    def _ids(self, tip: Snapshot | None) -> set[str]:
        return set(self._under(tip).by_id)

    def _names(self, tip: Snapshot | None) -> set[str]:
        """All by which a published snapshot can refer to one in this history. Version 0.1 named a view's by its id."""
        whole = self._under(tip)
        return {*whole.by_id, *(snapshot.local_name for snapshot in whole.by_commit.values() if not snapshot.published)}

    @functools.cached_property
    def _strays(self) -> strays.Strays:
        repo, memory = self._repo, self._memory
        known_refs = {*self._stored, *Journal(self._workspace).begun()}
        others = {ref for ref in known_refs if ref.startswith(refs.MEMORY) and ref != memory.ref}
        other_ids = {snapshot.id for ref in others for snapshot in strays.own_line(repo, self._stored.get(ref))}
        paths = None
        if others:
            paths = set(sources.store_live_files(memory))
            for tip in filter(None, (self._stored.get(memory.ref), self._backed_up)):
                paths |= Remains(repo.objects).add(tip).files.keys()
        return strays.Strays(repo, self._pulled, other_ids, paths)

    def _tell(self, rebuilt: Snapshot | None, lost_ids: list[str], as_published: int) -> None:
        name = f"{self._memory.agent}'s memory"
        if rebuilt is None:
            self._report.fall_short(f"no snapshot of {name} could be read", "`cairn pull` brings what was published")
        elif as_published:
            self._report.fall_short(
                f"{text.count(as_published, 'snapshot')} of {name} came back as published, without what was held "
                "back; any lost one that was never pushed is gone",
                "`cairn recall memory log` lists them",
            )
        elif self._stand_ins:
            self._report.fall_short(
                f"could not recover {text.count(len(self._stand_ins), 'commit')} of {name} "
                f"({some([oid[:7] for oid in self._stand_ins])}); its last snapshot is from {clock.age(rebuilt.time)}",
                "`cairn recall memory log` lists what is left",
            )
        elif lost_ids:
            short_ids = [snapshot_id[:7] for snapshot_id in lost_ids]
            self._report.fall_short(f"could not recover snapshot {some(short_ids)} of {name}")
        for path, ids in self._patched.items():
            where = some(list(dict.fromkeys(ids)))
            self._report.fall_short(
                f"could not recover {path or 'the list of files'} in snapshot {where} of {name}",
                "the nearest readable version stands in, if any; look at `cairn push --dry-run` before you push",
            )


def _overlaid(older: Files, live: Files) -> Files:
    files = older | live
    clashing = directory.clashes([*live, *sorted(older.keys() - live.keys())])
    return {path: entry for path, entry in files.items() if path in live or path not in clashing}


def abandon_update(memory: Memory, report: Report) -> None:
    """Give up a restore or pull whose record cannot be read. The directory may hold some files of each side."""
    if memory.has_directory():
        memory.steps.mark(memory.directory, None)  # a file that was in flight must not read as deleted
        for path in sorted((memory.directory / directory.WORKBENCH).glob("old-*")):
            if path.is_file() and not path.is_symlink():
                data, _ = directory.read(path)
                _keep_displaced(memory, data, path.name, report)
        checkout.clean_up(memory.directory)
    memory.abandon_update()
    report.fall_short(f"gave up an interrupted update of {memory.agent}'s memory", "run that pull or restore again")


def _keep_displaced(memory: Memory, data: bytes, name: str, report: Report) -> None:
    """The agent wrote this while the update ran, and only the lost record knew its name."""
    if memory.repo.objects.raw(blob_id(data)) is None:
        kept = memory.directory.with_name(f"{memory.directory.name}-{name}")
        replace_file(kept, data, 0o600)
        report.fall_short(f"a file that was written during the update is now {kept}", "move it back or delete it")
