"""The progress file. It has no grammar and may run in either direction, so its newest part is what was added last."""

import difflib
import os
import time

from cairn.base import text
from cairn.base.statefile import replace_file
from cairn.features.listing import PROGRESS
from cairn.git import history, trees
from cairn.git.repo import Repo


def newest(repo: Repo) -> str | None:
    if repo.work_tree is None or (repo.root / PROGRESS).is_symlink() or not (repo.root / PROGRESS).is_file():
        return None
    after = _lines((repo.root / PROGRESS).read_bytes())
    changes = history.commits(repo, "HEAD", paths=[PROGRESS], limit=3)
    for revision in ("HEAD", *(f"{commit.oid}^" for commit in changes)):
        before = committed(repo, revision)
        if added := added_lines(before, after):
            return " ".join(added if before else added[-3:])
        after = before
    return None


def committed(repo: Repo, revision: str) -> list[str]:
    return _lines(trees.file_at(repo, revision, PROGRESS) or b"")


def added_lines(before: list[str], after: list[str]) -> list[str]:
    return [line[1:] for line in list(difflib.unified_diff(before, after, n=0))[2:] if line[0] == "+"]


def has_grown_since(repo: Repo, revision: str) -> bool:
    path = repo.root / PROGRESS
    return path.is_file() and bool(added_lines(committed(repo, revision), _lines(path.read_bytes())))


def append(repo: Repo, entry: str) -> None:
    path = repo.root / PROGRESS
    data = path.read_bytes() if os.path.exists(path) else b""
    content = text.as_text(data)
    ending = "\r\n" if "\r\n" in text.decode(data, "replace") else "\n"
    line = f"{time.strftime('%Y-%m-%d %H:%M', time.gmtime())} {text.one_line(entry)}{ending}"
    if content is None:
        replace_file(path, data + ending.encode() * (not data.endswith(b"\n")) + line.encode())
    else:
        replace_file(path, text.encode_like(content + ending * bool(content and content[-1] != "\n") + line, data))


def _lines(data: bytes) -> list[str]:
    return [line.strip() for line in text.decode(data, "replace").splitlines() if line.strip()]
