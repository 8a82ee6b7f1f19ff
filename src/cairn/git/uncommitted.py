"""The files of a work tree that no commit holds: which are ignored, and which `git add --all` would take."""

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from cairn.git import process
from cairn.git.repo import Repo

_PATH_COLUMN = 3


class Untracked(NamedTuple):
    ignored: list[str]  # a folder that is ignored whole is named once, and holds nothing that is tracked
    shown: list[str]


class Committed(NamedTuple):
    oid: str
    size: int


def untracked(repo: Repo) -> Untracked:
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "-uall", "--ignored=matching")
    rows = _names(repo.run("status", *options))

    def marked(mark: str) -> list[str]:
        return [row[_PATH_COLUMN:].rstrip("/") for row in rows if row.startswith(mark)]

    return Untracked(marked("!!"), marked("??"))


def ignored_among(repo: Repo, paths: Collection[str]) -> set[str]:
    """Those that are ignored and not tracked. They need not exist, so a folder's name ends with a slash."""
    if not paths:
        return set()
    # With `./` in front, a name that starts with a colon is no pathspec magic.
    result = repo.attempt("check-ignore", "-z", "--stdin", stdin=_input(f"./{path}" for path in paths))
    if result.returncode in (0, 1):
        return {name.removeprefix("./") for name in _names(result.stdout)}
    if len(paths) == 1:
        return set()
    # One path inside a submodule makes git give up on them all.
    return {found for path in paths for found in ignored_among(repo, [path])}


def committed_files(repo: Repo) -> dict[str, Committed]:
    """HEAD's files."""
    if repo.head() is None:
        return {}
    files = {}
    for row in _names(repo.run("ls-tree", "-r", "-z", "--long", "HEAD")):
        header, _, path = row.partition("\t")
        _mode, _kind, oid, size = header.split()
        if size.isdigit():
            files[path] = Committed(oid, int(size))
    return files


def is_committed_text(repo: Repo, line: str) -> bool:
    """Whether a file of HEAD holds the text. It may be a secret, so it stays off the command line."""
    search = ("grep", "--quiet", "--fixed-strings", "-f", "-", "HEAD", "--")
    return repo.attempt(*search, stdin=line.encode(errors="replace")).returncode == 0


def goes_to_lfs(repo: Repo, path: str) -> bool:
    """The attribute does nothing where git LFS is not set up."""
    if not (repo.setting("filter.lfs.clean") or repo.setting("filter.lfs.process")):
        return False
    return _names(repo.run("check-attr", "-z", "filter", "--", path))[-1] == "lfs"


def unstage(repo: Repo, paths: Iterable[str]) -> None:
    command = ("--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
    if names := _input(paths):  # with none, git would reset everything
        repo.run(*command, stdin=names)


def check_out(repo: Repo, paths: Iterable[str]) -> None:
    """Write the files as the index has them. A filter such as LFS may need the network for that."""
    if names := _input(paths):
        process.run(repo.root, "checkout-index", "--force", "--index", "-z", "--stdin", stdin=names)


def _names(output: bytes) -> list[str]:
    return [name for name in os.fsdecode(output).split("\0") if name]


def _input(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))
