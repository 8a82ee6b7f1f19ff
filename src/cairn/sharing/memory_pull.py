"""Merge a remote's memory into this clone's. The merge is between filtered views, so it never sees a personal file."""

from dataclasses import dataclass, field

from cairn import clock, limits, text
from cairn.errors import DamagedError
from cairn.git.records import Files
from cairn.memory import changes, directory, merge, notation, snapshots
from cairn.memory.changes import Change
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.sharing.remote import Remote


@dataclass
class Pulled:
    agent: str
    directory: str | None
    tip: str | None  # the local history afterwards; for a dry run, what it would be
    changes: list[Change] = field(default_factory=list)
    authors: dict[str, str] = field(default_factory=dict)
    conflicts: dict[str, str] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)
    undo: str | None = None


def validate(memory: Memory, theirs: History) -> None:
    """Check each snapshot that is new here, since any of them can be restored later."""
    objects, known = memory.repo.objects, memory.history().by_commit
    for snapshot in theirs.by_commit.values():
        if snapshot.commit in known:
            continue
        if not snapshot.published:
            raise DamagedError(f"snapshot {snapshot.id[:7]} was not published by cairn push", "check who wrote it")
        parent = None if snapshot is theirs.tip else theirs.parent(snapshot)
        tally, paths = limits.MemoryTally(), []
        for path, _, entry in objects.diff(parent and parent.tree, snapshot.tree):
            if entry:
                directory.check_path(path, entry)
                tally.add(path, objects.size(entry.oid))
                paths.append(path)
        if clashing := directory.clashes(paths):
            raise DamagedError(
                f"the memory path {clashing[0]} collides with another by letter case", "check who wrote it"
            )


def pull(memory: Memory, remote: Remote, theirs: History, dry_run: bool) -> Pulled:
    with memory.project.locked():
        placed = memory.has_directory()
        captured = memory.capture("auto") if placed and not dry_run else None
        latest = memory.preview() if placed and dry_run else memory.latest()
        ours = History(memory.repo, latest and latest.commit, memory.ref)
        local = memory.files(latest)
        live = local if not placed or captured or directory.scan(memory.directory).files else {}
        report = Pulled(memory.agent, str(memory.directory) if placed else None, latest and latest.commit)
        if theirs.tip is None:
            return report

        boundary = Boundary(memory, ours, remote.personal)
        base, incoming = _base(memory, boundary, ours, theirs), memory.files(theirs.tip)
        seen = boundary.view(local, base)
        merged = merge.merge(memory.repo, base, seen.files, incoming)
        result, report.refused = boundary.overlay(local, seen, merged.files)
        tally = limits.MemoryTally()
        for path, entry in result.items():
            tally.add(path, memory.repo.objects.size(entry.oid))
        report.conflicts = merged.conflicts
        report.changes = changes.with_patches(memory.repo, live, result) if dry_run else changes.between(live, result)
        report.authors = last_authors(memory, theirs, {change.path for change in report.changes})
        report.undo = latest.id if latest and live and report.changes else None
        _warn_of_overflow(memory, live, result)

        is_new = theirs.tip.id not in ours.by_id
        if not is_new and result == local:
            if placed and not dry_run:
                memory.fill()
            return report
        times = ours.file_times(latest, set(local)) if latest and not live else {}
        times |= theirs.file_times(theirs.tip, {path for path in result if result[path] != local.get(path)})
        if is_new and seen.files == base:
            # Nothing of ours had to be merged, so this is their snapshot, under the same id.
            draft = theirs.tip._replace(published=None, merged=theirs.tip.id, file_times=times)
        else:
            draft = memory.draft("pull")._replace(merged=theirs.tip.id, file_times=times)
        draft = draft._replace(received=clock.now())
        if dry_run:
            root = latest or snapshots.write(memory.repo, memory.draft("empty"), {}, ())
            report.tip = snapshots.write(memory.repo, draft, result, (root.commit, theirs.tip.commit)).commit
        elif placed:
            report.tip = memory.install(draft, live, result, theirs.tip).commit
        else:
            memory.project.warn(f"{memory.agent}'s memory has no directory here that may be used; see `cairn doctor`")
            report.tip = memory.append(draft, result, (theirs.tip.commit,)).commit
        return report


def _base(memory: Memory, boundary: Boundary, ours: History, theirs: History) -> Files:
    """The remote's newest snapshot that this clone has taken in. With none, nothing reads as deleted."""
    common = next((each for each in theirs.by_commit.values() if each.id in ours.by_id), None)
    if common is None:
        return {}
    files = memory.files(common)
    # The same id can be filtered differently on another remote or by older rules, so only what we really had counts.
    forms: list[Files] = []
    for snapshot in (each for each in ours.by_commit.values() if each.id == common.id):
        had = memory.files(snapshot)
        forms.append(had if snapshot.published else boundary.view(had, files).files)
    own = memory.files(next((each for each in ours.own_line() if common.id in (each.id, each.merged)), None))
    # While a file was personal here, the team's edits to it were not taken.
    unseen = {path for path in own.keys() - boundary.held_today if boundary.privacy.reason_to_hold(path, own[path])}
    return {
        path: entry
        for path, entry in files.items()
        if path not in unseen and any(form.get(path) == entry for form in forms)
    }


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
