"""Validate a remote's memory, and take it into this clone's or tell what that would do."""

from cairn.base import limits
from cairn.base.errors import DamagedError
from cairn.clone.tombstones import Purged
from cairn.git import history
from cairn.git.records import Files
from cairn.memory import changes, directory, scrub, snapshots
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.sharing.memory_merge import Merge, Pulled
from cairn.sharing.progress import Progress
from cairn.sharing.remote import Remote


def origin(remote: Remote) -> str:
    return f"the memory on {remote.label}"


def validate(memory: Memory, remote: Remote, tip: str, valid: str | None) -> None:
    """Check each snapshot that `valid` does not reach, since any of them can be restored later."""
    objects = memory.repo.objects
    for commit in history.commits(memory.repo, tip, without=[valid] if valid else []):
        snapshot = snapshots.from_commit(commit, origin(remote))
        if not snapshot.published:
            raise DamagedError(f"snapshot {snapshot.id[:7]} was not published by cairn push", "check who wrote it")
        # The tip is checked as a whole, and the others for what they changed.
        before = objects.commit(commit.parents[0]).tree if commit.parents and commit.oid != tip else None
        _check_files(memory, before, snapshot.tree)


def _check_files(memory: Memory, before: str | None, tree: str) -> None:
    objects = memory.repo.objects
    tally = limits.MemoryTally()
    paths = []
    for path, _, entry in objects.diff(before, tree):
        if entry:
            directory.check_path(path, entry)
            tally.add(path, objects.size(entry.oid))
            paths.append(path)
    if clashing := directory.clashes(paths):
        raise DamagedError(f"the memory path {clashing[0]} collides with another by letter case", "check who wrote it")


def pull(memory: Memory, remote: Remote, their_tip: str | None) -> Pulled:
    with memory.project.locked():
        is_placed = memory.has_directory()
        if is_placed:
            memory.capture("auto")
        latest = memory.latest()
        report = _unchanged(memory, latest)
        if their_tip is None:
            return report
        local = memory.files(latest)
        boundary = Boundary(memory, local, remote.personal)
        if merge := _merge_if_due(memory, remote, their_tip, latest, boundary, local):
            merge.tell(report, changes.between(merge.before, merge.after))
            with merge.recording():
                if draft := merge.draft():
                    report.tip = _store(memory, merge, draft).commit
            local = merge.after
            boundary = Boundary(memory, local, remote.personal)
        if is_placed and (filled := memory.fill()):
            report.tip = filled.commit
        if report.tip:
            Progress(memory, remote).note_taken(their_tip, report.tip, boundary, local)
        return report


def preview(memory: Memory, remote: Remote, their_tip: str | None, purged: Purged) -> Pulled:
    """For a rehearsal's memory, whose holds are not saved. `purged` includes what the pull would purge."""
    with memory.project.locked():
        latest = memory.preview() if memory.has_directory() else memory.latest()
        if latest and purged != memory.project.purged():
            latest = _scrubbed(memory, latest, purged)
        report = _unchanged(memory, latest)
        if their_tip is None:
            return report
        local = memory.files(latest)
        boundary = Boundary(memory, local, remote.personal)
        if merge := _merge_if_due(memory, remote, their_tip, latest, boundary, local):
            merge.tell(report, changes.with_patches(memory.repo, merge.before, merge.after))
            with merge.recording():
                if draft := merge.draft():
                    root = latest or snapshots.write(memory.repo, memory.draft("empty"), {}, ())
                    report.tip = snapshots.write(memory.repo, draft, merge.after, (root.commit, their_tip)).commit
            Boundary(memory, merge.after, remote.personal)  # which notes the holds that the new files call for
        return report


def _unchanged(memory: Memory, latest: Snapshot | None) -> Pulled:
    place = str(memory.directory) if memory.has_directory() else None
    return Pulled(memory.agent, place, latest.commit if latest else None)


def _merge_if_due(
    memory: Memory, remote: Remote, their_tip: str, latest: Snapshot | None, boundary: Boundary, local: Files
) -> Merge | None:
    if latest and Progress(memory, remote).has_taken(their_tip, latest.commit, boundary, local):
        return None
    return Merge(memory, boundary, latest, History(memory.repo, their_tip, origin(remote)))


def _store(memory: Memory, merge: Merge, draft: Snapshot) -> Snapshot:
    if memory.has_directory():
        return memory.install(draft, merge.before, merge.after, merge.their_tip)
    memory.project.warn(f"{memory.agent}'s memory has no directory here that may be used; see `cairn doctor`")
    return memory.append(draft, merge.after, (merge.their_tip.commit,))


def _scrubbed(memory: Memory, latest: Snapshot, purged: Purged) -> Snapshot:
    known = memory.project.purged()
    unheard = Purged(*(members - earlier for members, earlier in zip(purged, known, strict=True)))
    commit = scrub.rewrite(memory.repo, latest.commit, purged, unheard, memory.ref)
    return snapshots.at(memory.repo, commit, memory.ref)
