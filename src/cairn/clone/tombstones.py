"""The record of what was purged. It only grows, and every write is checked against it."""

import hashlib
import json
import os
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from cairn.base import clock, limits
from cairn.base.errors import DamagedError
from cairn.git import refs
from cairn.git.records import Entry, Files, split_trailers, with_trailers
from cairn.git.repo import Repo

_PRIVATE = "private/"
# Shorter content, such as "TODO", turns up in unrelated files.
_DISTINCTIVE_BYTES = 32
_BLOB_ID_DIGITS = 40


class Purged(NamedTuple):
    """What tombstones say. All but the ids of events and blobs are digests."""

    events: frozenset[str] = frozenset()
    versions: frozenset[str] = frozenset()  # of memory files: a path with its content
    lines: frozenset[str] = frozenset()  # of an index
    names: frozenset[str] = frozenset()  # the paths of those versions
    contents: frozenset[str] = frozenset()  # their blob ids, by which copies are recognised
    anywhere: frozenset[str] = frozenset()  # blobs and lines that version 0.1 purged, which it did under every name

    @property
    def has_memory(self) -> bool:
        return bool(self.versions or self.lines or self.anywhere)

    def joined(self, other: "Purged") -> "Purged":
        return Purged(*(ours | theirs for ours, theirs in zip(self, other, strict=True)))

    def has_version(self, path: str, blob: str) -> bool:
        return blob in self.anywhere or (bool(self.versions) and version_digest(path, blob) in self.versions)

    def has_entry(self, index: str, entry: str) -> bool:
        return entry_digest(index, entry) in self.lines or (bool(self.anywhere) and digest(entry) in self.anywhere)


class Version(NamedTuple):
    """A memory file as it once was."""

    path: str
    blob: str
    size: int


def digest(content: str) -> str:
    return hashlib.sha256(content.strip().encode(errors="replace")).hexdigest()


def entry_digest(index: str, entry: str) -> str:
    """The same line in another folder's index is about another file."""
    folder, _, _ = index.rpartition("/")
    return digest(f"{folder}\n{entry.strip()}" if folder else entry)


@lru_cache(maxsize=65_536)  # most files are the same from one snapshot to the next
def version_digest(path: str, blob: str) -> str:
    return hashlib.sha256(os.fsencode(f"{path} {blob}")).hexdigest()


def stones(repo: Repo, commit: str | None, origin: str = refs.TOMBSTONES) -> Files:
    if commit is None:
        return {}
    tip = repo.objects.commit(commit)
    split_trailers(tip.message, origin)
    files: Files = {}
    for path, _, entry in repo.objects.diff(None, tip.tree):
        if len(files) >= limits.TOMBSTONES:
            raise DamagedError(f"{origin} is past the limit of 100,000 tombstones", "check who wrote them")
        if entry:
            files[path] = entry
    return files


def local_stones(repo: Repo) -> Files:
    return stones(repo, repo.tip(refs.TOMBSTONES))


def for_team(files: Files) -> Files:
    """Without the tombstones of what was never published: even a hash can confirm a guess."""
    return {path: entry for path, entry in files.items() if not path.startswith(_PRIVATE)}


def unsent(ours: Files, theirs: Files, personal: bool) -> Files:
    offered = ours if personal else for_team(ours)
    return {path: entry for path, entry in offered.items() if path not in theirs}


def read(repo: Repo, files: Files) -> Purged:
    gathered: dict[str, set[str]] = {field: set() for field in Purged._fields}
    for path, entry in files.items():
        for field, members in _read_one(repo, path, entry)._asdict().items():
            gathered[field] |= members
    return Purged(**{field: frozenset(members) for field, members in gathered.items()})


def _read_one(repo: Repo, path: str, entry: Entry) -> Purged:
    try:
        if repo.objects.size(entry.oid) > limits.BATCH_BYTES:
            raise ValueError
        return _parsed(json.loads(repo.objects.blob(entry.oid)))
    except (ValueError, AttributeError, RecursionError):
        raise DamagedError(f"the tombstone {path} is malformed", "check who wrote it with `git log`") from None


def _parsed(record: dict[str, object]) -> Purged:
    def listed(field: str) -> frozenset[str]:
        members = record.get(field, [])
        if not isinstance(members, list) or not all(isinstance(member, str) for member in members):
            raise ValueError
        return frozenset(members)

    blobs = frozenset(member for member in listed("blobs") if len(member) == _BLOB_ID_DIGITS)
    events = listed("events")
    lines = listed("lines")
    if "versions" in record:
        return Purged(events, versions=listed("versions"), lines=lines, names=listed("names"), contents=blobs)
    # Version 0.1 lists the digests of versions among the blobs.
    versions = listed("blobs") - blobs
    return Purged(events, versions, lines, names=listed("paths"), contents=blobs, anywhere=blobs | lines)


def carve(
    repo: Repo,
    events: Collection[str] = (),
    versions: Collection[Version] = (),
    lines: Collection[str] = (),
    private: bool = False,
) -> Files:
    """A tombstone, named by its content so that two clones that carve the same one agree."""
    if not (events or versions or lines):
        return {}
    record = {
        "events": set(events),
        "versions": {version_digest(version.path, version.blob) for version in versions},
        "lines": set(lines),
        "names": {digest(version.path) for version in versions},
        **_for_first_release(versions),
    }
    oid = repo.objects.write_blob(json.dumps({field: sorted(record[field]) for field in record}).encode() + b"\n")
    folder = _PRIVATE if private else ""
    return {f"{folder}{oid}.json": Entry(oid)}


def _for_first_release(versions: Collection[Version]) -> dict[str, set[str]]:
    """Version 0.1 reads these. Given `paths` it deletes lookalikes too, so it gets them only where it must."""
    distinctive = {version.blob for version in versions if version.size >= _DISTINCTIVE_BYTES}
    if distinctive:
        return {"blobs": distinctive, "paths": set()}
    return {
        "blobs": {version_digest(version.path, version.blob) for version in versions},
        "paths": {digest(version.path) for version in versions},
    }


def commit_on(repo: Repo, parent: str | None, files: Files) -> str | None:
    """A commit that adds the tombstones that `parent` lacks, if it lacks any."""
    present = stones(repo, parent)
    missing = {path: entry for path, entry in files.items() if path not in present}
    if not missing:
        return None
    tree = repo.objects.write_tree({**present, **missing})
    parents = (parent,) if parent else ()
    return repo.objects.write_commit(tree, parents, repo.author, clock.now(), with_trailers("Purge"))


def add(repo: Repo, files: Files) -> None:
    refs.update(repo, refs.TOMBSTONES, lambda tip: commit_on(repo, tip, files))
