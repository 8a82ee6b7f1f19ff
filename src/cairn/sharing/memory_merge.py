"""How a remote's memory merges with this clone's. It is between filtered views, so it never sees a personal file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cairn.base import clock, limits, text
from cairn.git.records import Files
from cairn.memory import merge, notation
from cairn.memory.changes import Change
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.sharing import authorship, merge_base, swallowed


@dataclass
class Pulled:
    agent: str
    directory: str | None
    tip: str | None  # the local history afterwards; for a dry run, what it would be
    changes: list[Change] = field(default_factory=list)
    authors: dict[str, str] = field(default_factory=dict)
    conflicts: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # path to reason
    undo: str | None = None


class Merge:
    """Making one works the result out. It changes neither the directory nor the ref."""

    def __init__(self, memory: Memory, boundary: Boundary, latest: Snapshot | None, theirs: History) -> None:
        assert theirs.tip
        self._memory = memory
        self._boundary = boundary
        self._latest = latest
        self._theirs = theirs
        self._ours = History(memory.repo, latest.commit if latest else None, memory.ref)
        self._local = memory.files(latest)
        self._incoming = memory.files(theirs.tip)
        self.their_tip = theirs.tip
        is_emptied = memory.has_directory() and not memory.scan().files
        self.before: Files = {} if is_emptied else self._local

        self._base = merge_base.find(memory, boundary, self._ours, theirs)
        self._seen = boundary.view(self._local, self._base)
        self._base |= merge_base.for_strangers(memory, self._local, self._seen.files, self._base, theirs.tip)
        self._merged = merge.merge(memory.repo, self._whole(self._base), self._seen.files, self._whole(self._incoming))
        self._result = boundary.overlay(self._local, self._seen, self._merged.files)
        self.after = self._result.files
        _check_limits(memory, self.after)

    def _whole(self, files: Files) -> Files:
        return swallowed.put_back(self._memory, self._boundary.masks, self.their_tip.commit, files, self._seen.files)

    def tell(self, report: Pulled, changes: list[Change]) -> None:
        report.refused = self._result.refused
        report.conflicts = self._merged.conflicts
        report.changes = changes
        their_paths = {change.path for change in changes} & {*self._incoming, *self._base}
        report.authors = authorship.last_authors(self._memory, self._theirs, their_paths)
        report.undo = self._latest.id if self._latest and self.before and changes else None
        _warn_of_overflow(self._memory, self.before, self.after)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """What makes cairn more careful is recorded before the directory changes, and what makes it less so after."""
        keeper, is_personal = self._memory.keeper, self._boundary.personal
        untaken = merge_base.untaken(
            self._memory, self._boundary, self._base, self._incoming, self._merged.files, self._result
        )
        with keeper.editing() as record, keeper.holding() as holds:
            record.untaken |= {digest for digest, is_left_out in untaken.items() if is_left_out}
            if is_personal:
                holds.adopt({path: self.after[path] for path in self.their_tip.held if path in self.after})
            else:
                for path in self._taken_paths():
                    holds.accept_types(path, self._incoming[path].oid)
        yield
        with keeper.editing() as record, keeper.holding() as holds:
            record.untaken -= {digest for digest, is_left_out in untaken.items() if not is_left_out}
            if not is_personal:
                holds.give_up_names(self.after.keys() - self._local.keys())

    def _changed_paths(self) -> set[str]:
        return {path for path, entry in self.after.items() if entry != self._local.get(path)}

    def _taken_paths(self) -> set[str]:
        return (self._changed_paths() & self._incoming.keys()) - self._result.refused.keys()

    def draft(self) -> Snapshot | None:
        """The snapshot that records the result. None if our history has theirs already, and no file changes."""
        is_new = self.their_tip.id not in self._ours.by_id
        if not is_new and self.after == self._local:
            return None
        times = self._ours.file_times(self._latest, set(self._local)) if self._latest and not self.before else {}
        times |= self._theirs.file_times(self.their_tip, self._changed_paths())
        if is_new and self._seen.files == self._base:
            # Where nothing of ours had to be merged, this is their snapshot, under the same id.
            draft = self.their_tip._replace(published=None, view_of=None, held=())
        else:
            draft = self._memory.draft("pull")
        return draft._replace(merged=self.their_tip.id, file_times=times, received=clock.now())


def _check_limits(memory: Memory, files: Files) -> None:
    tally = limits.MemoryTally()
    for path, entry in files.items():
        tally.add(path, memory.repo.objects.size(entry.oid))


def _warn_of_overflow(memory: Memory, before: Files, after: Files) -> None:
    index = after.get(notation.INDEX)
    if index and index != before.get(notation.INDEX):
        overflow = notation.index_overflow(text.as_text(memory.repo.objects.blob(index.oid)) or "")
        if overflow:
            memory.project.warn(f"{overflow}; shorten it")
