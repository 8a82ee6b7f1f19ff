"""Take purged content out of memory trees and histories."""

from collections.abc import Callable, Iterator

from cairn import text, tombstones
from cairn.git.records import Entry, Files, blob_id
from cairn.git.repo import Repo
from cairn.memory import merge, notation, snapshots
from cairn.memory.snapshots import History, Snapshot
from cairn.tombstones import Purged

# Every empty file is this blob, and none of them gives anything away.
_EMPTY = blob_id(b"")


def without_purged(repo: Repo, files: Files, purged: Purged) -> Files:
    kept = {path: entry for path, entry in files.items() if entry.oid not in purged.blobs}
    for path in [path for path in kept if purged.lines and notation.is_index(path)]:
        data = repo.objects.blob(kept[path].oid)
        if (content := text.as_text(data)) is not None:
            lines = notation.lines(content)
            remaining = [line for line in lines if tombstones.digest(line) not in purged.lines]
            if remaining != lines:
                scrubbed = text.encode_like("".join(remaining), data)
                kept[path] = Entry(repo.objects.write_blob(scrubbed), kept[path].mode)
    return kept


def rewrite(repo: Repo, history: History, purged: Purged) -> str | None:
    """The tip of the same history without the purged content. Ids, dates and authors stay."""
    rewritten: dict[str, str] = {}
    for snapshot in reversed(history.by_commit.values()):
        files = repo.objects.files(snapshot.tree)
        kept = without_purged(repo, files, purged)
        parents = tuple(rewritten[parent] for parent in snapshot.parents)
        same = kept == files and parents == snapshot.parents
        rewritten[snapshot.commit] = snapshot.commit if same else snapshots.write(repo, snapshot, kept, parents).commit
    return rewritten[history.tip.commit] if history.tip else None


def describe(repo: Repo, files: Files, doomed: Files, paths: set[str]) -> Purged:
    """The tombstone for some of a tree's files, and for its index lines that refer to the paths."""
    indexes = (
        text.as_text(repo.objects.blob(entry.oid)) or "" for path, entry in files.items() if notation.is_index(path)
    )
    entries = [entry for index in indexes for entry in notation.entries(index) if notation.refers_to(entry, paths)]
    return Purged(
        blobs=frozenset(entry.oid for entry in doomed.values()) - {_EMPTY},
        lines=frozenset(tombstones.digest(line) for entry in entries for line in notation.lines(entry)),
        paths=frozenset(map(tombstones.digest, paths)),
    )


def descendants(
    repo: Repo, history: History, purged: Purged, masked: Callable[[Entry], Entry]
) -> Iterator[tuple[Snapshot, Purged]]:
    """Edits of a purged file that its purger never saw. They may hold the same content, so they go too."""
    tainted: dict[str, set[str]] = {}
    for snapshot in reversed(history.by_commit.values()) if purged.paths else ():
        files = repo.objects.files(snapshot.tree)
        inherited = {path for parent in snapshot.parents for path in tainted[parent]}
        doomed = {
            path: entry
            for path, entry in files.items()
            if tombstones.digest(merge.original_of(path)) in purged.paths
            and (merge.original_of(path) in inherited or entry.oid in purged.blobs or masked(entry).oid in purged.blobs)
        }
        tainted[snapshot.commit] = {merge.original_of(path) for path in doomed}
        if doomed:
            yield snapshot, describe(repo, files, doomed, tainted[snapshot.commit])
