"""Notes that wait in the work tree, because `.git` was read-only when they were written (as in Codex's sandbox)."""

import os
from collections.abc import Iterable
from pathlib import Path

from cairn.base import limits
from cairn.base.statefile import replace_file
from cairn.context import events, kinds
from cairn.context.events import Event
from cairn.git import worktree
from cairn.git.repo import Repo

NAME = ".cairn-queue"


def add(repo: Repo, notes: Iterable[Event]) -> Path:
    directory = repo.require_work_tree() / NAME
    if directory.is_symlink():
        raise NotADirectoryError(0, "it is a link, so notes cannot be queued there", str(directory))
    if not os.path.lexists(directory / ".gitignore"):
        replace_file(directory / ".gitignore", b"*\n")
    replace_file(directory / f"{events.random_id()}.jsonl", b"".join(events.to_line(note) + b"\n" for note in notes))
    return directory


def files(repo: Repo) -> list[Path]:
    """A tracked file there came with the clone, from anyone, and is ignored."""
    folders = [root / NAME for root in worktree.roots(repo) if not (root / NAME).is_symlink()]
    paths = [path for folder in folders for path in folder.glob("*.jsonl") if path.is_file() and not path.is_symlink()]
    return sorted(path for path in paths if not worktree.is_tracked(repo, path))


def read(path: Path) -> list[Event] | None:
    """The file's notes, or None if it is damaged."""
    try:
        with open(path, "rb") as file:
            notes = [events.from_line(line) for line in file.read(limits.EVENT_BYTES).split(b"\n") if line]
    except ValueError:
        return None
    return notes if all(note.kind in (*kinds.NOTES, "end") for note in notes) else None
