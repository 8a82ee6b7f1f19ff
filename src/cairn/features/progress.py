"""The progress file. It has no grammar and may run in either direction, so its newest part is what was added last."""

import difflib
import os
import time

from cairn.base import clock, text
from cairn.base.statefile import replace_file
from cairn.features.listing import PROGRESS
from cairn.git import history, trees
from cairn.git.repo import Repo

_LINES_OF_A_NEW_FILE = 3


def newest(repo: Repo) -> str | None:
    path = repo.root / PROGRESS
    if repo.work_tree is None or path.is_symlink() or not path.is_file():
        return None
    after = _lines(path.read_bytes())
    changes = history.commits(repo, "HEAD", paths=[PROGRESS], limit=3)
    for revision in ("HEAD", *(f"{commit.oid}^" for commit in changes)):
        before = committed(repo, revision)
        if added := added_lines(before, after):
            return " ".join(added if before else added[-_LINES_OF_A_NEW_FILE:])
        after = before
    return None


def committed(repo: Repo, revision: str) -> list[str]:
    return _lines(trees.file_at(repo, revision, PROGRESS) or b"")


def added_lines(before: list[str], after: list[str]) -> list[str]:
    added = []
    for change, _, _, start, end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if change in ("insert", "replace"):
            added += after[start:end]
    return added


def has_grown_since(repo: Repo, revision: str) -> bool:
    path = repo.root / PROGRESS
    return path.is_file() and bool(added_lines(committed(repo, revision), _lines(path.read_bytes())))


def append(repo: Repo, entry: str) -> None:
    extend(repo, [f"{time.strftime(clock.DAY_AND_TIME, time.gmtime())} {text.one_line(entry)}"])


def extend(repo: Repo, lines: list[str]) -> None:
    path = repo.root / PROGRESS
    data = path.read_bytes() if os.path.exists(path) else b""
    content = text.as_text(data)
    ending = "\r\n" if "\r\n" in text.decode(data, "replace") else "\n"
    added = "".join(line + ending for line in lines)
    if content is None:
        separator = "" if data.endswith(b"\n") else ending
        replace_file(path, data + (separator + added).encode())
    else:
        separator = "" if not content or content.endswith("\n") else ending
        replace_file(path, text.encode_like(content + separator + added, data))


def _lines(data: bytes) -> list[str]:
    return [line.strip() for line in text.decode(data, "replace").splitlines() if line.strip()]
