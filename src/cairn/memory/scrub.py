"""Take purged content out of memory trees and histories.

A purged version goes wherever it is. A purged index entry goes from all that was written before the purge was known,
which is what `unheard` says: the purges that those trees' writers had not heard of. After that it goes only where its
file is missing, so that a file can be written afresh under the same entry.
"""

from cairn.base import text
from cairn.clone.tombstones import Purged
from cairn.git import history
from cairn.git.records import Entry, Files
from cairn.git.repo import Repo
from cairn.memory import notation, snapshots
from cairn.memory.snapshots import History

_NONE = Purged()


def without_purged(repo: Repo, files: Files, purged: Purged, unheard: Purged = _NONE) -> Files:
    kept = {path: entry for path, entry in files.items() if not purged.has_version(path, entry.oid)}
    if not purged.lines:
        return kept

    def stays(index: str, entry: str) -> bool:
        if not purged.has_entry(index, entry):
            return True
        return not unheard.has_entry(index, entry) and any(notation.is_entry_for(entry, index, path) for path in kept)

    for index in filter(notation.is_index, kept):
        data = repo.objects.blob(kept[index].oid)
        entries = notation.entries(text.as_text(data) or "")
        remaining = [entry for entry in entries if stays(index, entry)]
        if remaining != entries:
            blob = repo.objects.write_blob(text.encode_like("".join(remaining), data))
            kept[index] = Entry(blob, kept[index].mode)
    return kept


def holds_purged(repo: Repo, tip: str, purged: Purged, unheard: Purged, clean: str | None = None) -> bool:
    """Whether a history has to be rewritten. What the commit `clean` reaches is not looked at again."""
    if not purged.has_memory or tip == clean:
        return False
    for commit in history.commits(repo, tip, without=[clean] if clean else []):
        before = repo.objects.commit(commit.parents[0]).tree if commit.parents else None
        for path, _, entry in repo.objects.diff(before, commit.tree):
            if entry and purged.has_version(path, entry.oid):
                return True
            if entry and unheard.lines and notation.is_index(path):
                entries = notation.entries(text.as_text(repo.objects.blob(entry.oid)) or "")
                if any(unheard.has_entry(path, line) for line in entries):
                    return True
    return False


def rewrite(repo: Repo, tip: str, purged: Purged, unheard: Purged, origin: str) -> str:
    """The tip of the same history without the purged content. Ids, dates and authors stay."""
    if not holds_purged(repo, tip, purged, unheard):
        return tip
    rewritten: dict[str, str] = {}
    for snapshot in reversed(History(repo, tip, origin).by_commit.values()):
        files = repo.objects.files(snapshot.tree)
        kept = without_purged(repo, files, purged, unheard)
        parents = tuple(rewritten[parent] for parent in snapshot.parents)
        if kept == files and parents == snapshot.parents:
            rewritten[snapshot.commit] = snapshot.commit
        else:
            rewritten[snapshot.commit] = snapshots.write(repo, snapshot, kept, parents, snapshot.commit).commit
    return rewritten[tip]
