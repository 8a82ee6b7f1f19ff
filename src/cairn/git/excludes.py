"""Hide cairn's files from `git status` through the clone's own exclude file, which all its worktrees share."""

import os
import re
from pathlib import Path

from cairn.base.statefile import replace_file
from cairn.git import worktree
from cairn.git.repo import Repo


def hide(repo: Repo, path: Path) -> None:
    name = _name(repo, path)
    if name and name not in names(repo):
        replace_file(_file(repo), _content(repo) + b"\n" + _entry(name))


def show(repo: Repo, path: Path) -> None:
    if name := _name(repo, path):
        drop(repo, name)


def hides(repo: Repo, path: Path) -> bool:
    """Whether git ignores the file because of cairn's entry, and not for a reason of the user's."""
    name = _name(repo, path)
    if name is None or name not in names(repo):
        return False
    rule = worktree.ignore_rule(repo, path)
    return rule.source.endswith(b"info/exclude") and _entry(name).endswith(b"\n" + rule.pattern + b"\n")


def names(repo: Repo) -> list[str]:
    """The paths that cairn hides, from the top of a worktree."""
    patterns = re.findall(rb"^# cairn\n/(.+)\n", _content(repo), re.MULTILINE)
    return [re.sub(r"\\(.)", r"\1", os.fsdecode(pattern)) for pattern in patterns]


def drop(repo: Repo, name: str) -> None:
    before, entry, after = _content(repo).partition(_entry(name))
    if not entry:
        return
    before = before.removesuffix(b"\n")
    if before and after and not before.endswith(b"\n") and not after.startswith(b"\n"):
        before += b"\n"  # or the user's patterns on either side would run together
    replace_file(_file(repo), before + after)


def _name(repo: Repo, path: Path) -> str | None:
    root = worktree.root_of(repo, path)
    if root is None or path.is_relative_to(repo.common_dir):
        return None
    return path.relative_to(root).as_posix()


def _entry(name: str) -> bytes:
    pattern = re.sub(r"[*?\[\\]", r"\\\g<0>", name)
    return os.fsencode(f"# cairn\n/{pattern}\n")


def _file(repo: Repo) -> Path:
    return repo.common_dir / "info" / "exclude"


def _content(repo: Repo) -> bytes:
    return _file(repo).read_bytes() if _file(repo).exists() else b""
