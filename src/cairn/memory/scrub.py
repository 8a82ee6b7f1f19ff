"""Take purged content out of memory trees and histories."""

from cairn import text, tombstones
from cairn.git.records import Entry, Files
from cairn.git.repo import Repo
from cairn.memory import notation, snapshots
from cairn.memory.snapshots import History
from cairn.tombstones import Purged


def without_purged(repo: Repo, files: Files, purged: Purged) -> Files:
    kept = {path: entry for path, entry in files.items() if entry.oid not in purged.blobs}
    for path in [path for path in kept if purged.lines and notation.is_index(path)]:
        data = repo.objects.blob(kept[path].oid)
        if (content := text.as_text(data)) is not None:
            lines = notation.lines(content)
            remaining = [line for line in lines if tombstones.digest(line) not in purged.lines]
            if remaining != lines:
                scrubbed = "".join(remaining).encode(text.encoding_of(data))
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
