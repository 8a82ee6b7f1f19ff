"""The record of a work tree's ignored files at one moment, with what it takes to bring each back."""

import contextlib
import filecmp
import functools
import os
import shutil
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.harness.sieve import kept_files, tool_folders

LARGEST_COPY = 20 * 2**20
ALL_COPIES = 200 * 2**20
# File systems round their times, so a second change this soon after the first may leave them as they were.
_SETTLING_NS = 2 * 10**9
_RECORD = "record.json"


class Entry(NamedTuple):
    mode: int
    size: int = 0
    mtime: int = 0
    ctime: int = 0  # 0 where only the content can tell whether the file has changed
    copy: str = ""  # its name in the store
    link: str = ""  # for want of a copy, a hard link, which outlives the file's removal but not a write to it


class Record(NamedTuple):
    is_whole: bool = False  # a damaged record reads as empty, which would make every file look new
    entries: Mapping[str, Entry] = {}
    spared: tuple[str, ...] = ()


class Survey(NamedTuple):
    found: dict[str, os.stat_result]
    spared: set[str]
    repositories: set[str]  # not entered


def survey(root: Path, ignored: Iterable[str], spared: Collection[str] = (), entered: Collection[str] = ()) -> Survey:
    """Walk what git lists as ignored. A folder in `entered` is walked even if it has become a repository."""

    @functools.cache
    def is_spared(path: str) -> bool:
        return path in spared or tool_folders.belongs_to_a_tool(f"{root}/{path}")

    result = Survey({}, set(), set())
    # Git lists the content of a folder that ignores itself, as a virtual environment does, and not the folder.
    waiting = [next(filter(is_spared, kept_files.folders_above(path)), path) for path in ignored]
    while waiting:
        path = waiting.pop()
        place = f"{root}/{path}"
        try:
            status = os.lstat(place)
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_spared(path) or not (is_folder or stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                result.spared.add(path)
                continue
            if is_folder and path not in entered and os.path.lexists(f"{place}/.git"):
                result.repositories.add(path)
            elif is_folder:
                waiting += [f"{path}/{name}" for name in os.listdir(place)]
            result.found[path] = status
        except FileNotFoundError:
            continue
        except OSError:  # such as a container's volume, which another user owns
            result.spared.add(path)
    return result


def is_bytecode(path: str) -> bool:
    return "__pycache__" in path.split("/")


class Store:
    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root
        self._folder = folder
        self._file = StateFile(folder / _RECORD, Record)

    def read(self) -> Record:
        return self._file.read()

    def replace(self, found: Mapping[str, os.stat_result], spared: Iterable[str]) -> None:
        """The earlier record holds until the new one is whole."""
        kept_files.make_private(self._folder)
        earlier = self.read()
        room = ALL_COPIES
        entries = {}
        for path, status in sorted(found.items(), key=lambda item: item[1].st_size):
            entry = _entry_of(status)
            if stat.S_ISDIR(entry.mode) or is_bytecode(path):
                entries[path] = entry
            elif entry.size <= min(LARGEST_COPY, room):
                room -= entry.size
                entries[path] = self._copied(path, entry, earlier.entries.get(path))
            else:
                entries[path] = self._linked(path, entry, earlier.entries.get(path))
        record = Record(True, entries, tuple(sorted(spared)))
        if record != earlier:
            self._file.write(record)
        needed = {_RECORD, *(entry.copy or entry.link for entry in entries.values())}
        for name in set(os.listdir(self._folder)) - needed:
            (self._folder / name).unlink()

    def _copied(self, path: str, entry: Entry, earlier: Entry | None) -> Entry:
        if earlier and earlier.copy and self.has_content(earlier) and self.is_unchanged(path, earlier):
            return entry._replace(copy=earlier.copy)
        name = os.urandom(8).hex()
        with contextlib.suppress(OSError):
            shutil.copyfile(self._root / path, self._folder / name, follow_symlinks=False)
            if stat.S_ISREG(entry.mode):
                (self._folder / name).chmod(0o600)
            if _looks_like(self._root / path, entry):  # or it was written to meanwhile, and the copy is torn
                return entry._replace(copy=name)
        return entry

    def _linked(self, path: str, entry: Entry, earlier: Entry | None) -> Entry:
        entry = entry._replace(ctime=0)  # which a new link changes
        with contextlib.suppress(OSError):
            if earlier and earlier.link and os.path.samefile(self._root / path, self._folder / earlier.link):
                return entry._replace(link=earlier.link)
        name = os.urandom(8).hex()
        with contextlib.suppress(OSError):
            os.link(self._root / path, self._folder / name, follow_symlinks=False)
            return entry._replace(link=name)
        return entry

    def is_unchanged(self, path: str, entry: Entry) -> bool:
        place = self._root / path
        try:
            status = place.lstat()
            if stat.S_ISDIR(entry.mode):
                return stat.S_ISDIR(status.st_mode)
            if not entry.copy:
                return _looks_like(place, entry)
            if (status.st_mode, status.st_size) != (entry.mode, entry.size):
                return False
            if (status.st_mtime_ns, status.st_ctime_ns) == (entry.mtime, entry.ctime):
                return True
            if stat.S_ISLNK(entry.mode):
                return os.readlink(place) == os.readlink(self._folder / entry.copy)
            filecmp.clear_cache()  # it goes by size and mtime
            return filecmp.cmp(place, self._folder / entry.copy, shallow=False)
        except OSError:
            return False

    def has_content(self, entry: Entry) -> bool:
        if entry.link:
            return _looks_like(self._folder / entry.link, entry)
        return bool(entry.copy) and os.path.lexists(self._folder / entry.copy)

    def restore(self, entry: Entry, target: Path) -> None:
        """To a place where nothing is."""
        target.parent.mkdir(parents=True, exist_ok=True)
        source = self._folder / (entry.copy or entry.link)
        if entry.link:
            with contextlib.suppress(OSError):
                os.link(source, target, follow_symlinks=False)
                return
        if stat.S_ISLNK(entry.mode):
            target.symlink_to(os.readlink(source))
        else:
            target.touch(0o600, exist_ok=False)
            shutil.copyfile(source, target)
            target.chmod(stat.S_IMODE(entry.mode))
        restore_time(entry, target)


def restore_time(entry: Entry, target: Path) -> None:
    os.utime(target, ns=(time.time_ns(), entry.mtime), follow_symlinks=False)


def _entry_of(status: os.stat_result) -> Entry:
    if stat.S_ISDIR(status.st_mode):
        return Entry(status.st_mode)
    has_settled = time.time_ns() - status.st_ctime_ns > _SETTLING_NS
    return Entry(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns if has_settled else 0)


def _looks_like(place: Path, entry: Entry) -> bool:
    try:
        status = place.lstat()
    except OSError:
        return False
    return (status.st_mode, status.st_size, status.st_mtime_ns) == (entry.mode, entry.size, entry.mtime)
