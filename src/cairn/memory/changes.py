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
_HEADER_LINES = 2  # `---` and `+++`


class Change(NamedTuple):
    path: str
    status: str  # added, modified or deleted
    patch: list[str] | None = None  # unified hunks; None for a binary or very long file


def between(before: Files, after: Files) -> list[Change]:
    paths = sorted(before.keys() | after.keys())
    return [Change(path, _status(path, before, after)) for path in paths if before.get(path) != after.get(path)]


def _status(path: str, before: Files, after: Files) -> str:
    if path not in before:
        return "added"
    return "modified" if path in after else "deleted"


def with_patches(repo: Repo, before: Files, after: Files) -> list[Change]:
    return [
        change._replace(patch=_patch(lines_of(repo, before, change.path), lines_of(repo, after, change.path)))
        for change in between(before, after)
    ]


def _patch(old: list[str] | None, new: list[str] | None) -> list[str] | None:
    if old is None or new is None or len(old) + len(new) > _MOST_LINES:
        return None
    hunks = list(difflib.unified_diff(old, new))[_HEADER_LINES:]
    return [line.rstrip("\r\n") for line in hunks]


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
