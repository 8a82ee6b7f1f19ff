"""Take purged content out of memory trees and histories."""

from collections.abc import Iterator

from cairn import text, tombstones
from cairn.git.records import Entry, Files
from cairn.git.repo import Repo
from cairn.memory import merge, notation, snapshots
from cairn.memory.privacy import Privacy
from cairn.memory.snapshots import History, Snapshot
from cairn.tombstones import Purged

# Shorter content, such as "TODO", turns up in unrelated files, so it is purged only under its own name.
_DISTINCTIVE_BYTES = 32


def is_purged(path: str, entry: Entry, purged: Purged) -> bool:
    return entry.oid in purged.blobs or (bool(purged.paths) and _scoped(path, entry) in purged.blobs)


def _scoped(path: str, entry: Entry) -> str:
    return tombstones.digest(f"{merge.original_of(path)} {entry.oid}")


def without_purged(repo: Repo, files: Files, purged: Purged) -> Files:
    kept = {path: entry for path, entry in files.items() if not is_purged(path, entry, purged)}
    for path in [path for path in kept if purged.lines and notation.is_index(path)]:
        data = repo.objects.blob(kept[path].oid)
        if (content := text.as_text(data)) is not None:
            remaining = "".join(
                each for each in notation.entries(content) if tombstones.digest(each) not in purged.lines
            )
            if remaining != content:
                kept[path] = Entry(repo.objects.write_blob(text.encode_like(remaining, data)), kept[path].mode)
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
    sizes = {path: repo.objects.size(entry.oid) for path, entry in doomed.items()}
    return Purged(
        blobs=frozenset(
            entry.oid if sizes[path] >= _DISTINCTIVE_BYTES else _scoped(path, entry)
            for path, entry in doomed.items()
            if sizes[path]
        ),
        lines=frozenset(map(tombstones.digest, entries)),
        paths=frozenset(map(tombstones.digest, paths)),
    )


def descendants(repo: Repo, history: History, purged: Purged, privacy: Privacy) -> Iterator[tuple[Snapshot, Purged]]:
    """Edits and renames of a purged file that its purger never saw. They may hold the same content, so they go too.

    Someone's own file that merely has the same name stays, and so does a personal one, which never leaves.
    """
    seen: dict[str, tuple[Files, Files]] = {}  # for each commit: its files, and the tainted among them
    for snapshot in reversed(history.by_commit.values()) if purged.paths else ():
        files, parents = repo.objects.files(snapshot.tree), [seen[parent] for parent in snapshot.parents]
        clean = {
            (merge.original_of(path), entry) for had, bad in parents for path, entry in had.items() if path not in bad
        }
        sources = [(merge.original_of(path), entry) for _, bad in parents for path, entry in bad.items()]
        doomed: Files = {}
        for path, entry in files.items():
            name = merge.original_of(path)
            is_named = tombstones.digest(name) in purged.paths
            if is_purged(path, entry, purged) or (is_named and is_purged(path, privacy.masked(entry), purged)):
                doomed[path] = entry
            elif sources and (name, entry) not in clean and not notation.is_index(path):
                is_new = not any(path in had for had, _ in parents)
                derived = any(name == old or (is_new and privacy.resembles(entry, source)) for old, source in sources)
                if derived and not privacy.is_personal(path, entry):
                    doomed[path] = entry
        seen[snapshot.commit] = files, doomed
        if doomed:
            yield snapshot, describe(repo, files, doomed, set(map(merge.original_of, doomed)))
