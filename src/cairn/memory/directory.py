"""Read a live memory directory, and decide which paths may be written to one."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cairn.base import limits, patterns
from cairn.base.errors import CairnError, DamagedError, describe
from cairn.git.records import EXECUTABLE, FILE, Entry, Files
from cairn.git.repo import Repo

# Where a restore keeps files in flight. It is inside the directory so that every move is a rename.
WORKBENCH = ".cairn-restore"
_MOST_NAME_BYTES = 255

# `.git` in every spelling that some file system takes for it, and the one file whose content `git fsck` judges.
_RESERVED = patterns.lazy(r"(?:.*\\)?(?:\.git|git~1|\.gitmodules|gitmod~[1-4])[. ]*(?:[:\\].*)?", re.DOTALL)
_IGNORABLE = patterns.lazy("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class Scan(NamedTuple):
    files: dict[str, os.stat_result]
    # What is there but cannot be read, with the reason. It is never taken for a deletion, and never written over.
    unread: dict[str, str]

    def fingerprint(self) -> str:
        """Changes when any file does, without reading one."""
        facts = [(path, file.st_size, file.st_mtime_ns, file.st_ctime_ns) for path, file in self.files.items()]
        return hashlib.sha256(ascii((facts, self.unread)).encode()).hexdigest()

    def why_unread(self, path: str) -> str | None:
        """For a file, or for a folder on the way to it."""
        if not self.unread or path in self.unread:
            return self.unread.get(path)
        for folder in map(str, PurePosixPath(path).parents):
            if folder in self.unread:
                return f"is under {folder}, which {self.unread[folder]}"
        return None

    def why_unwritable(self, path: str) -> str | None:
        for inner, reason in self.unread.items():
            if inner.startswith(f"{path}/"):
                return f"is a folder here that holds {inner}, which {reason}"
        return self.why_unread(path)


def scan(directory: Path) -> Scan:
    """Raises LimitError for a directory that is too large as a whole."""
    scanned = Scan({}, {})
    if directory.exists():
        _walk(directory, "", scanned, limits.MemoryTally())
    return scanned


def last_change(directory: Path) -> int | None:
    """Only its folder shows when a file was deleted, and a copy can bring an old modification time along."""
    statuses = list(scan(directory).files.values())
    for folder, inner, _ in os.walk(directory):
        inner[:] = [name for name in inner if name != ".git"]
        with suppress(FileNotFoundError):
            statuses.append(os.stat(folder))
    return max((status.st_ctime_ns // 1000 for status in statuses), default=None)


def _walk(directory: Path, prefix: str, scanned: Scan, tally: limits.MemoryTally) -> None:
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
        if reason := _obstacle(directory / name, path, status):
            tally.add(path, 0)
            scanned.unread[path] = reason
        elif stat.S_ISDIR(status.st_mode):
            _walk(directory / name, path + "/", scanned, tally)
        else:
            tally.add(path, status.st_size)
            scanned.files[path] = status


def _obstacle(place: Path, path: str, status: os.stat_result) -> str | None:
    is_folder = stat.S_ISDIR(status.st_mode)
    if _is_reserved(place.name):
        return "has a name that git reserves"
    if stat.S_ISLNK(status.st_mode):
        return "is a link"
    if not is_folder and not stat.S_ISREG(status.st_mode):
        return "is not a regular file"
    if not is_folder and status.st_size > limits.MEMORY_FILE_BYTES:
        return "is over the limit of 10 MiB"
    if path.count("/") >= limits.TREE_DEPTH:
        return f"is nested past the depth limit of {limits.TREE_DEPTH}"
    needed = (os.R_OK | os.X_OK) if is_folder else os.R_OK
    if not os.access(place, needed):
        return "has no read permission"
    return None


def read(path: Path) -> tuple[bytes, int]:
    """A file's content and git mode. A link is never followed."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(limits.MEMORY_FILE_BYTES + 1)
            limits.MemoryTally().add(path.name, len(data))
            is_executable = os.fstat(file.fileno()).st_mode & stat.S_IXUSR
            return data, (EXECUTABLE if is_executable else FILE)
    except PermissionError:
        raise CairnError(f"cannot read {path}", "fix its permissions or move it out of the memory directory") from None


def store(repo: Repo, directory: Path, scanned: Scan) -> Files:
    """A file that turns out to be unreadable is added to the scan's `unread`."""
    files = {}
    for path in scanned.files:
        try:
            data, mode = read(directory / path)
        except FileNotFoundError:
            continue
        except (CairnError, OSError) as error:
            scanned.unread[path] = f"cannot be read ({describe(error).cause})"
            continue
        files[path] = Entry(repo.objects.write_blob(data), mode)
    return files


def check_path(path: str, entry: Entry) -> None:
    """A path from a ref is data: nothing that could land outside the directory passes."""
    parts = path.split("/")
    if entry.mode not in (FILE, EXECUTABLE):
        raise DamagedError(f"the memory path {path} is a link or a submodule", "check who wrote it")
    if parts[0].lower() == WORKBENCH or any(map(_is_unsafe, parts)):
        raise DamagedError(f"the memory path {path} is unsafe", "check who wrote it")


def _is_unsafe(name: str) -> bool:
    return name in ("", ".", "..") or _is_reserved(name) or len(os.fsencode(name)) > _MOST_NAME_BYTES


def clashes(paths: Iterable[str]) -> list[str]:
    """The paths that cannot stand beside an earlier one on every disk: case differs, or a file is also a folder."""
    taken: dict[str, str] = {}
    clashing = []
    for path in paths:
        parts = path.split("/")
        steps = ["/".join(parts[:depth]) + "/" for depth in range(1, len(parts))] + [path]
        claims = {unicodedata.normalize("NFC", step.rstrip("/")).casefold(): step for step in steps}
        if any(taken.get(folded, step) != step for folded, step in claims.items()):
            clashing.append(path)
        else:
            taken |= claims
    return clashing


def _is_reserved(name: str) -> bool:
    return bool(_RESERVED.fullmatch(_IGNORABLE.sub("", name).lower()))
