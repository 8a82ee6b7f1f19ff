"""Keep secrets, large files and installed dependencies out of the commit that cairn makes of a session's work."""

import functools
import math
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base import text
from cairn.git import blobs, excludes, uncommitted, worktree
from cairn.git.repo import Repo
from cairn.harness.sieve import kept_files, secret_files, tool_folders

_MIB = 2**20
LARGEST_FILE = 5 * _MIB
_MOST_SEARCHED = 32 * _MIB


class Stray(NamedTuple):
    path: str
    reason: str
    tracked: bool


def take_out(repo: Repo, kept: Path, known: Sequence[Stray] = ()) -> list[Stray]:
    """Move to `kept` what `git add --all` must not add. A tracked file goes back to HEAD's content."""
    strays = sorted({stray.path: stray for stray in (*_Search(repo).strays(), *known)}.values())
    # The index first: if it is locked, nothing has moved yet.
    uncommitted.unstage(repo, (stray.path for stray in strays))
    for stray in strays:
        kept_files.take(repo.root, kept, [stray.path])
    uncommitted.check_out(repo, (stray.path for stray in strays if stray.tracked))
    return strays


def put_back(repo: Repo, kept: Path, strays: Sequence[Stray]) -> None:
    """Return the untracked ones, hidden from git. One that cannot be hidden, or whose place is taken, stays kept."""
    for stray in strays:
        source = None if stray.tracked else kept_files.latest(kept, stray.path)
        if source and kept_files.is_free(repo.root, stray.path) and hide(repo, stray.path):
            kept_files.move(source, repo.root / stray.path)


def hide(repo: Repo, path: str) -> bool:
    """Returns whether git ignores it now."""
    if uncommitted.ignored_among(repo, [path]):
        return True
    if "\n" in path or path != path.rstrip():
        return False  # its entry would name other files
    excludes.hide(repo, repo.root / path)
    if uncommitted.ignored_among(repo, [path]):
        return True
    excludes.show(repo, repo.root / path)  # a `!` pattern overrules it
    return False


class _Search:
    """HEAD is read only once a file is under suspicion."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._is_new_dependency = functools.cache(self._check_new_dependency)

    def strays(self) -> list[Stray]:
        found = {}
        for listed in worktree.changed_paths(self._repo, each_untracked_file=True):
            path = listed.rstrip("/")
            if folder := next(filter(self._is_new_dependency, kept_files.folders_above(listed)), None):
                found[folder] = Stray(folder, "is a folder of installed dependencies or caches", False)
            elif (reason := self._reason(path)) and not self._is_committed_elsewhere(path):
                found[path] = Stray(path, reason, path in self._committed)
        return sorted(found.values())

    @functools.cached_property
    def _committed(self) -> dict[str, uncommitted.Committed]:
        return uncommitted.committed_files(self._repo)

    def _check_new_dependency(self, folder: str) -> bool:
        root = self._repo.root
        if not tool_folders.is_installed(f"{root}/{folder}") or not kept_files.is_reachable(root, folder):
            return False
        return not any(path.startswith(f"{folder}/") for path in self._committed)

    def _reason(self, path: str) -> str | None:
        try:
            status = (self._repo.root / path).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(status.st_mode) or not kept_files.is_reachable(self._repo.root, path):
            return None
        if secret_files.is_secret_by_name(path) and path not in self._committed:
            return "is a kind of file that holds secrets"
        if status.st_size > LARGEST_FILE:
            if uncommitted.goes_to_lfs(self._repo, path):
                return None
            if path not in self._committed or self._committed[path].size <= LARGEST_FILE:
                return f"is {math.ceil(status.st_size / _MIB):,} MiB"
        return "holds what looks like a secret" if self._adds_a_secret(path) else None

    def _adds_a_secret(self, path: str) -> bool:
        with (self._repo.root / path).open("rb") as file:
            secrets = secret_files.secrets_in(path, _decoded(file.read(_MOST_SEARCHED)))
        if secrets and path in self._committed:
            before = _decoded(blobs.read(self._repo, self._committed[path].oid) or b"")
            secrets = {secret for secret in secrets if secret not in before}
        return not all(map(self._is_committed_secret, secrets))

    def _is_committed_secret(self, secret: str) -> bool:
        """Such as a test's key, moved or copied from another file. Git searches for one line at a time."""
        return all(uncommitted.is_committed_text(self._repo, line.strip()) for line in secret.split("\n"))

    def _is_committed_elsewhere(self, path: str) -> bool:
        """Whether it is a committed file, renamed or copied."""
        root = self._repo.root
        size = (root / path).stat().st_size
        sources = [name for name, file in self._committed.items() if file.size == size]
        if secret_files.is_secret_by_name(path):  # a copy of `.env.example` is made to be filled with secrets
            sources = [name for name in sources if secret_files.is_secret_by_name(name) and not (root / name).exists()]
        alike = {self._committed[name].oid for name in sources}
        return bool(alike) and worktree.blob_ids(self._repo, [path]).get(path) in alike


def _decoded(data: bytes) -> str:
    return text.decode(data, errors="replace").replace("\r\n", "\n")
