"""Undo what a session did to ignored files, so that no check passes on something that a fresh clone would lack."""

import contextlib
import functools
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from cairn.git import uncommitted
from cairn.git.repo import Repo
from cairn.harness.sieve import ignored_files, kept_files, tool_folders
from cairn.harness.sieve.ignored_files import Record, Store, is_bytecode
from cairn.harness.sieve.kept_files import folders_above

_SQLITE_ENDINGS = ("", "-wal", "-shm", "-journal")


class Taken(NamedTuple):
    moved: list[str]  # the session's files and folders, and its versions of the files that were restored
    unrestored: list[str]  # what is not as it was before the session


def remember(repo: Repo, store: Path) -> None:
    """Note the ignored files before a session."""
    listed = uncommitted.untracked(repo)
    found, spared, repositories = ignored_files.survey(repo.root, listed.ignored)
    # A file that git shows now is not new either, if the session comes to ignore it.
    spared |= {*repositories, *listed.shown}
    Store(repo.root, store).replace({path: found[path] for path in found.keys() - repositories}, spared)


def remembered(repo: Repo, store: Path) -> set[str]:
    """The ignored files, and the tools' folders, that `remember` saw."""
    record = Store(repo.root, store).read()
    files = {path for path, entry in record.entries.items() if not stat.S_ISDIR(entry.mode)}
    return files | {path for path in record.spared if tool_folders.belongs_to_a_tool(f"{repo.root}/{path}")}


def forget(store: Path) -> None:
    """Once a session is settled. A record that stayed would have a later run take the person's own new files."""
    if store.exists():
        shutil.rmtree(store)


def take_back(repo: Repo, store: Path, kept: Path, in_use: Callable[[Path], set[Path]]) -> Taken:
    """Make the ignored files what they were at `remember`. What stands in the way is moved to `kept`."""
    copies = Store(repo.root, store)
    record = copies.read()
    if not record.is_whole:
        return Taken([], [])
    return _Undoing(repo, copies, record, kept, in_use).run()


def changed_since(repo: Repo, moment: float) -> set[Path]:
    """The ignored files that were written after a time, in seconds since the epoch."""
    if moment > time.time():
        return set()
    found = ignored_files.survey(repo.root, uncommitted.untracked(repo).ignored).found
    return {repo.root / path for path, status in found.items() if status.st_ctime > moment}


class _Undoing:
    def __init__(
        self, repo: Repo, store: Store, record: Record, kept: Path, in_use: Callable[[Path], set[Path]]
    ) -> None:
        self._repo, self._root, self._store, self._kept, self._in_use = repo, repo.root, store, kept, in_use
        self._before = record.entries
        self._old_folders = {path for path, entry in self._before.items() if stat.S_ISDIR(entry.mode)}
        self._old_folders |= {folder for path in (*self._before, *record.spared) for folder in folders_above(path)}
        ignored = uncommitted.untracked(repo).ignored
        self._now = ignored_files.survey(repo.root, ignored, set(record.spared), self._old_folders)
        self._moved: list[str] = []
        self._unrestored: list[str] = []

    def run(self) -> Taken:
        new = {path for path in self._now.found if self._is_new(path)}
        for path in sorted(new):
            if os.path.dirname(path) not in new:
                self._take_new(path)
        changed = {path for path in self._before if self._has_changed(path)}
        self._restore_folders(sorted(changed & self._old_folders))
        self._restore_files(changed - self._old_folders)
        return Taken(_reported(self._moved), _reported(self._unrestored))

    def _is_new(self, path: str) -> bool:
        if stat.S_ISDIR(self._now.found[path].st_mode):
            return path not in self._old_folders
        # A database's new journal is a change to the database.
        return all(member not in self._before or member in self._old_folders for member in _family(path))

    def _has_changed(self, path: str) -> bool:
        entry, status = self._before[path], self._now.found.get(path)
        if status is None and not kept_files.is_reachable(self._root, path):
            return True
        if not self._store.is_unchanged(path, entry):
            return True
        if status and entry.copy and status.st_mtime_ns != entry.mtime:
            with contextlib.suppress(OSError):
                ignored_files.restore_time(entry, self._root / path)
        return any(member in self._now.found and member not in self._before for member in _family(path))

    @functools.cached_property
    def _busy(self) -> set[str]:
        """The files that are open for writing, and the folders that hold them."""
        places = (place for place in self._in_use(self._root) if place.is_relative_to(self._root))
        files = {member for place in places for member in _family(place.relative_to(self._root).as_posix())}
        return files.union(*map(folders_above, files))

    @functools.cached_property
    def _holding_spared(self) -> set[str]:
        return {folder for path in self._now.spared for folder in folders_above(path)}

    def _is_busy(self, path: str) -> bool:
        return not is_bytecode(path) and path in self._busy

    def _take_new(self, path: str) -> None:
        if path in self._now.spared:
            return
        with self._trying(path):
            is_folder = stat.S_ISDIR(self._now.found[path].st_mode)
            if not self._is_busy(path) and path not in self._holding_spared:
                self._take([path] if is_folder else self._ignored_family(path))
            elif is_folder and path not in self._now.repositories:
                for name in sorted(os.listdir(self._root / path)):
                    if f"{path}/{name}" in self._now.found:
                        self._take_new(f"{path}/{name}")

    def _ignored_family(self, path: str) -> list[str]:
        found = self._now.found
        return [member for member in _family(path) if member in found and not stat.S_ISDIR(found[member].st_mode)]

    def _take(self, paths: list[str]) -> None:
        present = [path for path in paths if os.path.lexists(self._root / path)]
        kept_files.take(self._root, self._kept, present)
        self._moved += present

    def _restore_folders(self, folders: list[str]) -> None:
        missing = [f"{path}/" for path in folders if not is_bytecode(path) and kept_files.is_free(self._root, path)]
        for path in sorted(uncommitted.ignored_among(self._repo, missing)):
            with self._trying(path):
                (self._root / path).mkdir(parents=True)
                (self._root / path).chmod(stat.S_IMODE(self._before[path.rstrip("/")].mode))

    def _restore_files(self, changed: set[str]) -> None:
        for path in filter(is_bytecode, changed & self._now.found.keys()):
            with self._trying(path):
                self._take([path])
        families = sorted({_family(path) for path in changed if not is_bytecode(path)})
        unlisted = (self._before.keys() - self._now.found.keys()) & {path for family in families for path in family}
        free = [path for path in unlisted if kept_files.is_free(self._root, path)]
        restorable = self._now.found.keys() | uncommitted.ignored_among(self._repo, free)
        for family in families:
            old = [path for path in family if path in self._before and path not in self._old_folders]
            with self._trying(old[0]):
                if not self._is_busy(family[0]):
                    self._restore_family(family[0], old, restorable)

    def _restore_family(self, main: str, old: list[str], restorable: set[str]) -> None:
        """All or none, since a database with the journal of another moment is corrupt."""
        intact = [path for path in old if not self._before[path].copy and self._is_unchanged(path)]
        wanted = [path for path in old if path not in intact]
        saved = [path for path in wanted if self._store.has_content(self._before[path])]
        is_someone_elses = main not in restorable and os.path.isfile(self._root / main)
        if saved != wanted or is_someone_elses or not restorable.issuperset(old):
            self._unrestored += [path for path in old if not self._is_unchanged(path)] or old[:1]
            self._keep_earlier(saved)
            return
        self._take([path for path in self._ignored_family(main) if path not in intact])
        for path in wanted:
            self._store.restore(self._before[path], self._root / path)

    def _is_unchanged(self, path: str) -> bool:
        return kept_files.is_reachable(self._root, path) and self._store.is_unchanged(path, self._before[path])

    def _keep_earlier(self, paths: list[str]) -> None:
        """The next `remember` drops the copies, which may be all that is left of the person's files."""
        earlier = self._kept / "before-the-session"
        for path in paths:
            entry, last = self._before[path], kept_files.latest(earlier, path)
            if last is None or last.lstat().st_mtime_ns != entry.mtime:
                kept_files.make_private(self._kept)
                self._store.restore(entry, kept_files.free_shelf(earlier, [path]) / path)

    @contextlib.contextmanager
    def _trying(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError:
            self._unrestored.append(path.rstrip("/"))


def _family(path: str) -> tuple[str, ...]:
    """The names of an SQLite database and of its journals, were this one of them."""
    main = re.sub(r"(?<=[^/])-(?:wal|shm|journal)\Z", "", path)
    return tuple(main + ending for ending in _SQLITE_ENDINGS)


def _reported(paths: list[str]) -> list[str]:
    return sorted({path for path in paths if not is_bytecode(path)})
