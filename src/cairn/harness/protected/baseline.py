"""The files of the commit that a session started from."""

import os
import posixpath
import stat
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from cairn.git.records import TREE, Files
from cairn.git.repo import Repo

_Kept = TypeVar("_Kept")
_MOST_KEPT = 4096
_MOST_LINKS = 8
_MOST_SCRIPT_BYTES = 256 * 1024

# By object id, so they hold for any commit. `lru_cache` would keep each repository open as a part of its keys.
_listings: dict[str, Files] = {}
_scripts: dict[str, str] = {}


def as_text(data: bytes) -> str:
    """Without BOM and CRs. Bytes that are not UTF-8 stay apart from each other."""
    return data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


class Baseline:
    def __init__(self, repo: Repo, commit: str) -> None:
        self._objects = repo.objects
        self.files: Files = {}
        self.links: set[str] = set()
        folders = [("", self._objects.commit(commit).tree)]
        while folders:
            prefix, tree = folders.pop()
            for name, entry in _kept(_listings, tree, self._objects.listing).items():
                if entry.mode == TREE:
                    folders.append((f"{prefix}{name}/", entry.oid))
                elif stat.S_ISREG(entry.mode):
                    self.files[prefix + name] = entry
                elif stat.S_ISLNK(entry.mode):
                    self.files[prefix + name] = entry
                    self.links.add(prefix + name)

    @cached_property
    def folders(self) -> set[str]:
        """Those that hold a file directly."""
        return {path.rpartition("/")[0] for path in self.files}

    def content(self, path: str) -> bytes | None:
        entry = self.files.get(path)
        return self._objects.blob(entry.oid) if entry else None

    def script(self, path: str) -> str:
        """Empty if it is missing, or too large to be a script."""
        entry = self.files.get(path)
        return _kept(_scripts, entry.oid, self._read_script) if entry else ""

    def _read_script(self, oid: str) -> str:
        return as_text(self._objects.blob(oid)) if self._objects.size(oid) <= _MOST_SCRIPT_BYTES else ""

    def route(self, path: str) -> list[str]:
        """The symlinks on the way to a path, and last the file that it stands for."""
        passed: list[str] = []
        while len(passed) < _MOST_LINKS and (link := self._link_in(path)):
            passed.append(link)
            target = posixpath.join(posixpath.dirname(link), os.fsdecode(self.content(link) or b""))
            path = posixpath.normpath(target + path.removeprefix(link))
            if path.startswith(("/", "../")):
                return passed
        return [*passed, path]

    def _link_in(self, path: str) -> str:
        while path and path not in self.links:
            path = path.rpartition("/")[0]
        return path


def _kept(cache: dict[str, _Kept], oid: str, read: Callable[[str], _Kept]) -> _Kept:
    value = cache.get(oid)
    if value is None:
        if len(cache) >= _MOST_KEPT:
            cache.clear()
        value = cache[oid] = read(oid)
    return value
