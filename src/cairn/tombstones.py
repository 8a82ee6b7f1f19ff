"""The record of what was purged. It only grows, and every write is checked against it."""

import hashlib
import json
from typing import NamedTuple

from cairn import clock, limits
from cairn.errors import DamagedError
from cairn.git import refs
from cairn.git.records import Entry, Files, split_trailers, with_trailers
from cairn.git.repo import Repo

_FIELDS = ("events", "blobs", "lines", "paths")
_PRIVATE = "private/"


class Purged(NamedTuple):
    """Ids of events, ids of memory blobs, and digests of index lines and of memory paths."""

    events: frozenset[str] = frozenset()
    blobs: frozenset[str] = frozenset()
    lines: frozenset[str] = frozenset()
    paths: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.events or self.blobs or self.lines)

    def __or__(self, other: "Purged") -> "Purged":
        return Purged(*(getattr(self, field) | getattr(other, field) for field in _FIELDS))

    def __sub__(self, other: "Purged") -> "Purged":
        return Purged(self.events - other.events, self.blobs - other.blobs, self.lines - other.lines, self.paths)


def digest(content: str) -> str:
    return hashlib.sha256(content.strip().encode(errors="replace")).hexdigest()


def stones(repo: Repo, commit: str | None, origin: str = refs.TOMBSTONES) -> Files:
    if commit is None:
        return {}
    found = repo.objects.commit(commit)
    split_trailers(found.message, origin)
    files: Files = {}
    for path, _, entry in repo.objects.diff(None, found.tree):
        if len(files) >= 10 * limits.MEMORY_FILES:
            raise DamagedError(f"{origin} is past the limit of 100,000 tombstones", "check who wrote them")
        if entry:
            files[path] = entry
    return files


def local_stones(repo: Repo) -> Files:
    return stones(repo, repo.tip(refs.TOMBSTONES))


def for_team(files: Files) -> Files:
    """Without the tombstones of what was never published: even a hash can confirm a guess."""
    return {path: entry for path, entry in files.items() if not path.startswith(_PRIVATE)}


def read(repo: Repo, files: Files) -> Purged:
    found: dict[str, set[str]] = {field: set() for field in _FIELDS}
    for path, entry in files.items():
        try:
            if repo.objects.size(entry.oid) > limits.BATCH_BYTES:
                raise ValueError
            record = json.loads(repo.objects.blob(entry.oid))
            for field, names in found.items():
                listed = record.get(field, [])
                if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
                    raise ValueError
                names.update(listed)
        except (ValueError, AttributeError, RecursionError):
            raise DamagedError(f"the tombstone {path} is malformed", "check who wrote it with `git log`") from None
    return Purged(**{field: frozenset(names) for field, names in found.items()})


def carve(repo: Repo, purged: Purged, private: bool = False) -> Files:
    """A tombstone, named by its content so that two clones that carve the same one agree."""
    if not purged:
        return {}
    record = {field: sorted(getattr(purged, field)) for field in _FIELDS}
    oid = repo.objects.write_blob(json.dumps(record).encode() + b"\n")
    return {f"{_PRIVATE if private else ''}{oid}.json": Entry(oid)}


def commit_on(repo: Repo, parent: str | None, files: Files) -> str | None:
    """A commit that adds the tombstones that `parent` lacks, if it lacks any."""
    present = stones(repo, parent)
    missing = {path: entry for path, entry in files.items() if path not in present}
    if not missing:
        return None
    tree = repo.objects.write_tree({**present, **missing})
    return repo.objects.write_commit(
        tree, (parent,) if parent else (), repo.author, clock.now(), with_trailers("Purge")
    )


def add(repo: Repo, files: Files) -> None:
    refs.update(repo, refs.TOMBSTONES, lambda tip: commit_on(repo, tip, files))
