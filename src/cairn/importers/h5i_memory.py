"""Take h5i's memory snapshots in as side history, where each can be restored and none changes the present."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cairn.base import clock, limits, records
from cairn.base.errors import CairnError
from cairn.context import events
from cairn.git import history
from cairn.git.records import FILE, Entry, Files, blob_id
from cairn.git.repo import Repo
from cairn.importers.migration import Report
from cairn.memory import directory, scrub, snapshots
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory

REF = "refs/h5i/memory"
_MANIFEST = "_meta.json"
_UNREADABLE = "memory snapshots with no readable manifest"
_UNSAFE = "memory files that are unreadable, too large, links or unsafely named"
_ABBREVIATED_OID = re.compile(r"[0-9a-f]{7,39}")


class _Source(NamedTuple):
    author: str
    names: list[str]
    read: Callable[[str], bytes]


class _Found(NamedTuple):
    snapshot: Snapshot
    source: _Source


class _Chain(NamedTuple):
    taken: list[Snapshot]
    new: list[Snapshot]  # those of them that had to be written


def sidecars(repo: Repo) -> Path:
    return repo.common_dir / ".h5i" / "memory"


def take(memory: Memory, report: Report) -> list[Snapshot]:
    """Returns each snapshot that h5i has, new or not, oldest first."""
    found = _found(memory.repo, report)
    if not found or report.dry_run:
        return _chain(memory, found, report).taken
    with memory.project.locked():
        taken, new = _chain(memory, found, report)
        if not new:
            return taken
        newest = new[-1]
        if memory.has_directory():
            memory.capture("auto")
        if latest := memory.latest():
            memory.append(memory.draft("import"), memory.files(latest), (newest.commit,))
        else:
            # With no memory at all there is nothing to roll back, so the newest snapshot is the present.
            memory.append(newest, memory.files(newest), (newest.commit,))
            if memory.has_directory():
                memory.fill()
    return taken


def _chain(memory: Memory, found: list[_Found], report: Report) -> _Chain:
    """Each snapshot's parent is the one before it."""
    repo = memory.repo
    known = memory.history().by_id if found and memory.latest() else {}
    taken: list[Snapshot] = []
    new: list[Snapshot] = []
    for snapshot, source in found:
        if snapshot.id in known:
            report.known["snapshot"] += 1
            taken.append(known[snapshot.id])
            continue
        files = _files(source, blob_id if report.dry_run else repo.objects.write_blob, report)
        if not files:
            report.skipped["empty memory snapshots, where h5i found no directory"] += 1
            continue
        if not report.dry_run:
            files = scrub.without_purged(repo, files, memory.project.purged())
            earlier = new or taken
            parents = (earlier[-1].commit,) if earlier else ()
            snapshot = snapshots.write(repo, snapshot, files, parents)
            new.append(snapshot)
        report.added["snapshot"] += 1
        taken.append(snapshot)
    return _Chain(taken, new)


def _found(repo: Repo, report: Report) -> list[_Found]:
    found: dict[str, _Found] = {}
    for source in (*_in_sidecars(repo), *_in_ref(repo, report)):
        try:
            manifest = events.parse_json(source.read(_MANIFEST).decode())
            key = manifest["commit_oid"].strip()
            moment = clock.parse(manifest["timestamp"])
        except (CairnError, OSError, ValueError, KeyError, TypeError, AttributeError):
            report.damaged[_UNREADABLE] += 1
            continue
        identity = hashlib.sha256(f"h5i\0{key}\0{moment}".encode()).hexdigest()[:40]
        snapshot = Snapshot(identity, moment, source.author, reason="import", code_commit=_code_commit(repo, key))
        found.setdefault(identity, _Found(snapshot, source))
    return sorted(found.values(), key=lambda entry: (entry.snapshot.time, entry.snapshot.id))


def _code_commit(repo: Repo, key: str) -> str | None:
    """A name such as HEAD~1 meant another commit back then, so only an id is taken."""
    if records.is_oid(key):
        return key
    commit = repo.find_commit(key) if _ABBREVIATED_OID.fullmatch(key) else None
    return commit if commit and commit.startswith(key) else None


def _in_sidecars(repo: Repo) -> Iterator[_Source]:
    for folder, _, names in sorted(os.walk(sidecars(repo))):
        if names and Path(folder) != sidecars(repo):
            yield _Source(repo.author, sorted(names), partial(_read_file, Path(folder)))


def _in_ref(repo: Repo, report: Report) -> Iterator[_Source]:
    try:
        commits = history.commits(repo, REF) if repo.refs(REF) else []
    except CairnError:
        report.damaged["refs whose history git cannot walk"] += 1
        return
    for commit in commits:
        try:
            listing = repo.objects.listing(commit.tree)
        except CairnError:
            report.damaged[_UNREADABLE] += 1
            continue
        yield _Source(commit.author, sorted(listing), partial(_read_blob, repo, listing))


def _read_file(folder: Path, name: str) -> bytes:
    data, _mode = directory.read(folder / name)
    return data


def _read_blob(repo: Repo, listing: Files, name: str) -> bytes:
    directory.check_path(name, listing[name])
    limits.MemoryTally().add(name, repo.objects.size(listing[name].oid))
    return repo.objects.blob(listing[name].oid)


def _files(source: _Source, store: Callable[[bytes], str], report: Report) -> Files:
    files = {}
    tally = limits.MemoryTally()
    clashing = set(directory.clashes(source.names))
    report.damaged[_UNSAFE] += len(clashing)
    for name in source.names:
        if name == _MANIFEST or name in clashing:
            continue
        try:
            directory.check_path(name, Entry("", FILE))
            data = source.read(name)
            tally.add(name, len(data))
        except (CairnError, OSError):
            report.damaged[_UNSAFE] += 1
            continue
        files[name] = Entry(store(data), FILE)
    return files
