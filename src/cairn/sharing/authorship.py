"""Whose work a remote's memory files are, and which of it a push would undo."""

from cairn.base.people import email_of, name_of
from cairn.git import trees
from cairn.git.records import Files
from cairn.memory import changes, notation
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory


def last_authors(memory: Memory, history: History, paths: set[str]) -> dict[str, str]:
    """Who last changed each path. A merge counts only where it differs from all its parents."""
    authors: dict[str, str] = {}
    for snapshot in history.by_commit.values():
        if len(authors) == len(paths):
            break
        for path in _changed_by(memory, history, snapshot) & paths:
            authors.setdefault(path, snapshot.author)
    return authors


def _changed_by(memory: Memory, history: History, snapshot: Snapshot) -> set[str]:
    def differing_from(tree: str | None) -> set[str]:
        return {path for path, _, _ in memory.repo.objects.diff(tree, snapshot.tree)}

    if not snapshot.parents:
        return differing_from(None)
    changed = set.intersection(*(differing_from(history.by_commit[parent].tree) for parent in snapshot.parents))
    if len(snapshot.parents) == 1:
        return changed
    # A merged index is credited to those whose lines it holds.
    return {path for path in changed if not notation.is_index(path)}


def overridden(memory: Memory, theirs: History, there: Files, final: Files) -> list[str]:
    """Other authors' work that the push would delete or roll back."""
    if theirs.tip is None:
        return []
    changed = {path for path in there if there[path] != final.get(path)}
    my_email = email_of(memory.repo.author)
    losses = []
    for path, author in sorted(last_authors(memory, theirs, changed).items()):
        if email_of(author) == my_email:
            continue
        if path not in final:
            losses.append(f"deletes {path}, last changed by {name_of(author)}")
        elif _rolls_back(memory, theirs.tip, path, there, final):
            losses.append(f"rolls back {path}, last changed by {name_of(author)}")
    return losses


def _rolls_back(memory: Memory, their_tip: Snapshot, path: str, there: Files, final: Files) -> bool:
    if final[path].oid not in trees.versions_of(memory.repo, their_tip.commit, path):
        return False
    if not notation.is_index(path):
        return True
    old_lines, new_lines = (set(changes.lines_of(memory.repo, side, path) or ()) for side in (there, final))
    return bool(old_lines - new_lines)
