"""Take purged content out of memory trees and histories."""

from cairn import text, tombstones
from cairn.git import history
from cairn.git.records import Entry, Files
from cairn.git.repo import Repo
from cairn.memory import notation, snapshots
from cairn.memory.snapshots import History
from cairn.tombstones import Purged


def without_purged(repo: Repo, files: Files, purged: Purged) -> Files:
    cleaned = {path: _cleaned(repo, path, entry, purged) for path, entry in files.items()}
    return {path: entry for path, entry in cleaned.items() if entry}


def _cleaned(repo: Repo, path: str, entry: Entry, purged: Purged) -> Entry | None:
    if purged.has_version(path, entry.oid):
        return None
    if not purged.lines or not notation.is_index(path):
        return entry
    data = repo.objects.blob(entry.oid)
    content = text.as_text(data) or ""
    remaining = "".join(line for line in notation.entries(content) if tombstones.digest(line) not in purged.lines)
    if remaining == content:
        return entry
    return Entry(repo.objects.write_blob(text.encode_like(remaining, data)), entry.mode)


def holds_purged(repo: Repo, tip: str, purged: Purged, clean: str | None = None) -> bool:
    """Whether a history has purged content. What the commit `clean` reaches is not looked at again."""
    if not purged.has_memory or tip == clean:
        return False
    for commit in history.commits(repo, tip, *([f"^{clean}"] if clean else [])):
        before = repo.objects.commit(commit.parents[0]).tree if commit.parents else None
        for path, _, entry in repo.objects.diff(before, commit.tree):
            if entry and _cleaned(repo, path, entry, purged) != entry:
                return True
    return False


def rewrite(repo: Repo, tip: str, purged: Purged, origin: str) -> str:
    """The tip of the same history without the purged content. Ids, dates and authors stay."""
    if not holds_purged(repo, tip, purged):
        return tip
    rewritten: dict[str, str] = {}
    cleaned: dict[tuple[str, Entry], Entry | None] = {}
    for snapshot in reversed(History(repo, tip, origin).by_commit.values()):
        files, kept = repo.objects.files(snapshot.tree), {}
        for path, entry in files.items():
            if (path, entry) not in cleaned:
                cleaned[path, entry] = _cleaned(repo, path, entry, purged)
            if remaining := cleaned[path, entry]:
                kept[path] = remaining
        parents = tuple(rewritten[parent] for parent in snapshot.parents)
        if kept == files and parents == snapshot.parents:
            rewritten[snapshot.commit] = snapshot.commit
        else:
            rewritten[snapshot.commit] = snapshots.write(repo, snapshot, kept, parents, snapshot.commit).commit
    return rewritten[tip]
