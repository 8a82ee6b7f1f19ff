"""What a clone and a remote last had in common. A file counts only if the clone really had it.

Otherwise a teammate's file that was never written here would read as deleted, and their edit as rolled back.
"""

from cairn.base.people import email_of
from cairn.clone import tombstones
from cairn.git import history, trees
from cairn.git.records import Entry, Files
from cairn.memory import masks, notation
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary, Overlaid


def find(memory: Memory, boundary: Boundary, ours: History, theirs: History) -> Files:
    """From the remote's newest snapshot that this clone has. With none, nothing reads as deleted."""
    shown = {own.local_name: own for own in ours.by_commit.values() if not own.published}
    in_both = (
        snapshot for snapshot in theirs.by_commit.values() if snapshot.id in ours.by_id or snapshot.view_of in shown
    )
    common = next(in_both, None)
    if common is None:
        return {}
    untaken = memory.keeper.records.read().untaken
    base = {}
    for path, entry in _had(memory, boundary, ours, common, shown.get(common.view_of or "")).items():
        if tombstones.version_digest(path, entry.oid) in untaken:
            continue
        base[path] = entry
        if untaken and notation.is_index(path):
            taken = [line for line in _entries(memory, entry) if tombstones.digest(line) not in untaken]
            base[path] = boundary.masks.rewritten(entry, "".join(taken))
    return base


def _had(memory: Memory, boundary: Boundary, ours: History, common: Snapshot, shown: Snapshot | None) -> Files:
    """`shown` is our snapshot of which `common` is a view under another id."""
    files = memory.files(common)
    if common.commit in ours.by_commit:
        return files
    own = shown or ours.by_id[common.id]
    if shown or own.is_made_here:
        made_here = memory.files(own)
        return {path: entry for path, entry in files.items() if path in made_here}
    # It came by way of another remote, which may filter the same snapshot differently.
    forms = [
        memory.files(form) if form.published else boundary.view(memory.files(form), files).files
        for form in ours.by_commit.values()
        if form.id == common.id
    ]
    return {path: entry for path, entry in files.items() if any(form.get(path) == entry for form in forms)}


def for_strangers(memory: Memory, local: Files, seen: Files, base: Files, theirs: Snapshot) -> Files:
    """Bases for the files that both sides have with no common snapshot, as after a re-clone.

    If ours is one of the remote's earlier versions, or theirs is ours with other masks, then there is no conflict.
    """
    incoming = memory.files(theirs)
    bases = {}
    for path in (seen.keys() & incoming.keys()) - base.keys():
        if seen[path] == incoming[path]:
            continue
        is_ours_masked = masks.is_masked_form(_content(memory, incoming[path]), _content(memory, local[path]))
        if is_ours_masked and _last_changed_by_me(memory, theirs, path):
            bases[path] = incoming[path]
        elif seen[path].oid in trees.versions_of(memory.repo, theirs.commit, path):
            bases[path] = seen[path]
    return bases


def _last_changed_by_me(memory: Memory, theirs: Snapshot, path: str) -> bool:
    last = history.commits(memory.repo, theirs.commit, paths=[path], limit=1)
    return bool(last) and email_of(last[0].author) == email_of(memory.repo.author)


def untaken(
    memory: Memory, boundary: Boundary, base: Files, incoming: Files, merged: Files, result: Overlaid
) -> dict[str, bool]:
    """For the digest of each file and index line of theirs: whether this pull leaves it out."""
    is_left_out = {}
    for path, entry in incoming.items():
        # An index counts by its lines, since a purge may rewrite it.
        by_lines = notation.is_index(path) and memory.keeper.readings.of(entry.oid).content is not None
        is_left_out[tombstones.version_digest(path, entry.oid)] = path in result.refused and not by_lines
        if not by_lines:
            continue
        wanted = set(map(tombstones.digest, _entries(memory, merged.get(path))))
        written = boundary.masks.masked(result.files[path]) if path in result.files else None
        had = set(map(tombstones.digest, [*_entries(memory, base.get(path)), *_entries(memory, written)]))
        for line in filter(str.strip, _entries(memory, entry)):
            digest = tombstones.digest(line)
            is_left_out[digest] = is_left_out.get(digest, False) or (digest in wanted and digest not in had)
    return is_left_out


def _entries(memory: Memory, index: Entry | None) -> list[str]:
    return notation.entries(_content(memory, index)) if index else []


def _content(memory: Memory, entry: Entry) -> str:
    return memory.keeper.readings.of(entry.oid).content or ""
