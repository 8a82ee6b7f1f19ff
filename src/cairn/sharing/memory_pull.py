"""Merge a remote's memory into this clone's. The merge is between filtered views, so it never sees a personal file."""

from dataclasses import dataclass, field

from cairn.base import clock, limits, text
from cairn.base.errors import DamagedError
from cairn.clone.tombstones import Purged
from cairn.git import history
from cairn.git.records import Files
from cairn.memory import changes, directory, merge, notation, scrub, snapshots
from cairn.memory.changes import Change
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.sharing import merge_base, swallowed
from cairn.sharing.progress import Progress
from cairn.sharing.remote import Remote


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


def origin(remote: Remote) -> str:
    return f"the memory on {remote.label}"


def validate(memory: Memory, remote: Remote, tip: str, valid: str | None) -> None:
    """Check each snapshot that `valid` does not reach, since any of them can be restored later."""
    objects = memory.repo.objects
    for commit in history.commits(memory.repo, tip, without=[valid] if valid else []):
        snapshot = snapshots.from_commit(commit, origin(remote))
        if not snapshot.published:
            raise DamagedError(f"snapshot {snapshot.id[:7]} was not published by cairn push", "check who wrote it")
        before = objects.commit(commit.parents[0]).tree if commit.parents and commit.oid != tip else None
        tally, paths = limits.MemoryTally(), []
        for path, _, entry in objects.diff(before, snapshot.tree):
            if entry:
                directory.check_path(path, entry)
                tally.add(path, objects.size(entry.oid))
                paths.append(path)
        if clashing := directory.clashes(paths):
            raise DamagedError(
                f"the memory path {clashing[0]} collides with another by letter case", "check who wrote it"
            )


def pull(memory: Memory, remote: Remote, their_tip: str | None, purged: Purged, dry_run: bool) -> Pulled:
    with memory.project.locked():
        is_placed = memory.has_directory()
        if is_placed and not dry_run:
            memory.capture("auto")
        latest = memory.preview() if is_placed and dry_run else memory.latest()
        if latest and dry_run and purged != memory.project.purged():
            latest = snapshots.at(
                memory.repo,
                scrub.rewrite(memory.repo, latest.commit, purged, _newly(purged, memory.project.purged()), memory.ref),
                memory.ref,
            )
        report = Pulled(memory.agent, str(memory.directory) if is_placed else None, latest and latest.commit)
        if their_tip is None:
            return report
        local, progress = memory.files(latest), Progress(memory, remote)
        boundary = Boundary(memory, local, remote.personal)
        if not (latest and progress.has_taken(their_tip, latest.commit, boundary, local)):
            theirs = History(memory.repo, their_tip, origin(remote))
            local = _take_in(memory, boundary, latest, theirs, report, dry_run)
            boundary = Boundary(memory, local, remote.personal)
        if is_placed and not dry_run and (filled := memory.fill()):
            report.tip = filled.commit
        if report.tip and not dry_run:
            progress.note_taken(their_tip, report.tip, boundary, local)
        return report


def _newly(purged: Purged, known: Purged) -> Purged:
    return Purged(*(all_of_them - earlier for all_of_them, earlier in zip(purged, known, strict=True)))


def _take_in(
    memory: Memory, boundary: Boundary, latest: Snapshot | None, theirs: History, report: Pulled, dry_run: bool
) -> Files:
    """Returns the files afterwards."""
    assert theirs.tip
    ours = History(memory.repo, latest and latest.commit, memory.ref)
    local, incoming = memory.files(latest), memory.files(theirs.tip)
    live = local if not memory.has_directory() or memory.scan().files else {}
    base = merge_base.find(memory, boundary, ours, theirs)
    seen = boundary.view(local, base)
    base |= merge_base.for_strangers(memory, local, seen.files, base, theirs.tip)
    whole_base, whole_incoming = (
        swallowed.put_back(memory, boundary.masks, theirs.tip.commit, side, seen.files) for side in (base, incoming)
    )
    merged = merge.merge(memory.repo, whole_base, seen.files, whole_incoming)
    result = boundary.overlay(local, seen, merged.files)
    _check_limits(memory, result.files)

    report.refused, report.conflicts = result.refused, merged.conflicts
    report.changes = (
        changes.with_patches(memory.repo, live, result.files) if dry_run else changes.between(live, result.files)
    )
    report.authors = last_authors(memory, theirs, {change.path for change in report.changes} & {*incoming, *base})
    report.undo = latest.id if latest and live and report.changes else None
    _warn_of_overflow(memory, live, result.files)

    if dry_run:
        memory.keeper.records.save_nothing()
    untaken = merge_base.untaken(memory, boundary, base, incoming, merged.files, result)
    # What makes cairn more careful is recorded before the directory changes, and what makes it less so afterwards.
    with memory.keeper.editing() as record, memory.keeper.holding() as holds:
        record.untaken |= {digest for digest, is_left_out in untaken.items() if is_left_out}
        arriving = {path: result.files[path] for path in theirs.tip.held if path in result.files}
        holds.adopt(arriving if boundary.personal else {})
        for path in () if boundary.personal else incoming.keys() & result.files.keys() - result.refused.keys():
            if result.files[path] != local.get(path):
                holds.accept_types(path, incoming[path].oid)

    is_new = theirs.tip.id not in ours.by_id
    if is_new or result.files != local:
        times = ours.file_times(latest, set(local)) if latest and not live else {}
        times |= theirs.file_times(
            theirs.tip, {path for path, entry in result.files.items() if entry != local.get(path)}
        )
        # Where nothing of ours had to be merged, this is their snapshot, under the same id.
        is_theirs = is_new and seen.files == base
        draft = theirs.tip._replace(published=None, view_of=None, held=()) if is_theirs else memory.draft("pull")
        draft = draft._replace(merged=theirs.tip.id, file_times=times, received=clock.now())
        report.tip = _store(memory, draft, latest, live, result.files, theirs.tip, dry_run).commit

    with memory.keeper.editing() as record, memory.keeper.holding() as holds:
        record.untaken -= {digest for digest, is_left_out in untaken.items() if not is_left_out}
        holds.give_up_names(() if boundary.personal else result.files.keys() - local.keys())
    return result.files


def _store(
    memory: Memory, draft: Snapshot, latest: Snapshot | None, live: Files, files: Files, theirs: Snapshot, dry_run: bool
) -> Snapshot:
    if dry_run:
        root = latest or snapshots.write(memory.repo, memory.draft("empty"), {}, ())
        return snapshots.write(memory.repo, draft, files, (root.commit, theirs.commit))
    if memory.has_directory():
        return memory.install(draft, live, files, theirs)
    memory.project.warn(f"{memory.agent}'s memory has no directory here that may be used; see `cairn doctor`")
    return memory.append(draft, files, (theirs.commit,))


def _check_limits(memory: Memory, files: Files) -> None:
    tally = limits.MemoryTally()
    for path, entry in files.items():
        tally.add(path, memory.repo.objects.size(entry.oid))


def last_authors(memory: Memory, history: History, paths: set[str]) -> dict[str, str]:
    """Who last changed each path. A merge counts only where it differs from all its parents."""
    found: dict[str, str] = {}
    for snapshot in history.by_commit.values():
        if len(found) == len(paths):
            break
        for path in changed_by(memory, history, snapshot) & paths:
            found.setdefault(path, snapshot.author)
    return found


def changed_by(memory: Memory, history: History, snapshot: Snapshot) -> set[str]:
    parents: list[str | None] = [history.by_commit[parent].tree for parent in snapshot.parents]
    diffs = [{path for path, _, _ in memory.repo.objects.diff(parent, snapshot.tree)} for parent in parents or [None]]
    changed = set.intersection(*diffs)
    # A merged index is credited to those whose lines it holds.
    return changed if len(parents) < 2 else {path for path in changed if not notation.is_index(path)}


def _warn_of_overflow(memory: Memory, before: Files, after: Files) -> None:
    index = after.get(notation.INDEX)
    if index and index != before.get(notation.INDEX):
        overflow = notation.index_overflow(text.as_text(memory.repo.objects.blob(index.oid)) or "")
        if overflow:
            memory.project.warn(f"{overflow}; shorten it")
