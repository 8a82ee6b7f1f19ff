"""Read a live memory directory, and decide which paths may be written to one."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cairn import limits, patterns
from cairn.errors import CairnError, DamagedError
from cairn.git.records import EXECUTABLE, FILE, Entry, Files
from cairn.git.repo import Repo

# Where a restore keeps files in flight. It is inside the directory so that every move is a rename.
WORKBENCH = ".cairn-restore"

# `.git` in every spelling that some file system takes for it, and the one file whose content `git fsck` judges.
_RESERVED = patterns.lazy(r"(?:.*\\)?(?:\.git|git~1|\.gitmodules|gitmod~[1-4])[. ]*(?:[:\\].*)?", re.DOTALL)
_IGNORABLE = patterns.lazy("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class Scan(NamedTuple):
    files: dict[str, os.stat_result]
    skipped: list[str]

    def fingerprint(self) -> str:
        """Changes when any file does, without reading one."""
        facts = [(path, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for path, each in self.files.items()]
        return hashlib.sha256(ascii(facts).encode()).hexdigest()


def scan(directory: Path) -> Scan:
    found = Scan({}, [])
    if directory.exists():
        _walk(directory, "", found, limits.MemoryTally())
    return found


def _walk(directory: Path, prefix: str, found: Scan, tally: limits.MemoryTally) -> None:
    with os.scandir(directory) as entries:
        names = sorted(entry.name for entry in entries)
    for name in names:
        path = prefix + name
        try:
            status = os.lstat(directory / name)
        except FileNotFoundError:
            continue
        if path == WORKBENCH or name == ".git":
            continue
        limits.check_depth(path)
        if _is_reserved(name):
            found.skipped.append(f"{path} has a name that git reserves")
        elif stat.S_ISDIR(status.st_mode):
            _walk(directory / name, path + "/", found, tally)
        elif stat.S_ISREG(status.st_mode):
            tally.add(path, status.st_size)
            found.files[path] = status
        else:
            found.skipped.append(f"{path} is {'a link' if stat.S_ISLNK(status.st_mode) else 'not a regular file'}")


def read(path: Path) -> tuple[bytes, int]:
    """A file's content and git mode. A link is never followed."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(limits.MEMORY_FILE_BYTES + 1)
            limits.MemoryTally().add(path.name, len(data))
            return data, EXECUTABLE if os.fstat(file.fileno()).st_mode & stat.S_IXUSR else FILE
    except PermissionError:
        raise CairnError(f"cannot read {path}", "fix its permissions or move it out of the memory directory") from None


def store(repo: Repo, directory: Path, found: Scan) -> Files:
    files = {}
    for path in found.files:
        try:
            data, mode = read(directory / path)
        except FileNotFoundError:
            continue
        files[path] = Entry(repo.objects.write_blob(data), mode)
    return files


def check_path(path: str, entry: Entry) -> None:
    """A path from a ref is data: nothing that could land outside the directory passes."""
    parts = path.split("/")
    if entry.mode not in (FILE, EXECUTABLE):
        raise DamagedError(f"the memory path {path} is a link or a submodule", "check who wrote it")
    if parts[0].lower() == WORKBENCH or any(
        part in ("", ".", "..") or _is_reserved(part) or len(os.fsencode(part)) > 255 for part in parts
    ):
        raise DamagedError(f"the memory path {path} is unsafe", "check who wrote it")


def clashes(paths: Iterable[str]) -> list[str]:
    """The paths that cannot stand beside an earlier one on every disk: case differs, or a file is also a folder."""
    taken: dict[str, str] = {}
    found = []
    for path in paths:
        parts = path.split("/")
        steps = ["/".join(parts[:depth]) + "/" for depth in range(1, len(parts))] + [path]
        claims = {unicodedata.normalize("NFC", step.rstrip("/")).casefold(): step for step in steps}
        if any(taken.get(folded, step) != step for folded, step in claims.items()):
            found.append(path)
        else:
            taken |= claims
    return found


def _is_reserved(name: str) -> bool:
    return bool(_RESERVED.fullmatch(_IGNORABLE.sub("", name).lower()))
