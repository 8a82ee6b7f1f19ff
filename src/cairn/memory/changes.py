"""How two memory trees differ, in a form that can be shown."""

import difflib
from typing import NamedTuple

from cairn.base import text
from cairn.git.records import Files
from cairn.git.repo import Repo
from cairn.memory import notation
from cairn.memory.snapshots import History, Snapshot

# difflib is quadratic at worst.
_MOST_LINES = 20_000


class Change(NamedTuple):
    path: str
    status: str  # added, modified or deleted
    patch: list[str] | None = None  # unified hunks; None for a binary or very long file


def between(before: Files, after: Files) -> list[Change]:
    return [
        Change(path, "added" if path not in before else "deleted" if path not in after else "modified")
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
    ]


def with_patches(repo: Repo, before: Files, after: Files) -> list[Change]:
    found = []
    for change in between(before, after):
        old, new = (lines_of(repo, side, change.path) for side in (before, after))
        if old is not None and new is not None and len(old) + len(new) <= _MOST_LINES:
            hunks = list(difflib.unified_diff(old, new))[2:]
            change = change._replace(patch=[line.rstrip("\r\n") for line in hunks])
        found.append(change)
    return found


def lines_of(repo: Repo, files: Files, path: str) -> list[str] | None:
    content = text.as_text(repo.objects.blob(files[path].oid)) if path in files else ""
    return None if content is None else notation.lines(content)


def last_change(history: History) -> tuple[Snapshot | None, Snapshot]:
    """The snapshots before and after the files last changed. There is none before the first that has files."""
    after, *earlier = history.own_line()
    for snapshot in earlier:
        if snapshot.tree != after.tree:
            return (snapshot if snapshot.files else None), after
        after = snapshot
    return None, after
