"""What must last as long as a memory directory: what is held back, the mask key, and which repositories use it.

The directory outlives the clone, so its record is kept in the user data directory. The clone has a copy, which follows
it to a new directory and into its backup.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cairn.base.errors import describe
from cairn.base.locks import Lock
from cairn.base.statefile import StateFile, Untyped, replace_file
from cairn.clone import config
from cairn.clone.project import Project
from cairn.memory.readings import Outline

# The weakest first. Only an `unreadable` hold ends by itself, when the file is mended.
Cause = Literal["unreadable", "type", "user", "vanished", "pattern", "purge"]


class Hold(NamedTuple):
    cause: Cause
    reason: str
    versions: list[str]  # blob ids, the newest first, by which a renamed or copied file is known
    names: list[str]  # from its frontmatter, by which the index may link to it
    by_name: bool = True  # False where the path is free again, and only those versions are held


class Release(NamedTuple):
    version: str | None
    types: list[str]


class User(NamedTuple):
    """A clone that uses the directory."""

    root: str
    remote: str | None
    commit: str | None
    patterns: list[str]  # its own `private` patterns, for the clone that comes after it


class Record:
    # Not a dataclass: a session's start may load this module, and importing that one is slow.
    def __init__(self, stored: dict[str, Any]) -> None:
        self.id: str = stored.get("id") or os.urandom(8).hex()
        self.key: str | None = stored.get("key")
        self.holds = {path: Hold(*hold) for path, hold in stored.get("holds", {}).items()}
        self.released = {path: Release(*release) for path, release in stored.get("released", {}).items()}
        # Digests of other people's files and index lines that a pull saw and could not write.
        self.untaken = set[str](stored.get("untaken", ()))
        # Of each held file's newest version, for a later clone that does not have it.
        self.outlines = {
            blob: Outline(frozenset(words), dict(lines)) for blob, (words, lines) in stored.get("outlines", {}).items()
        }
        self.cleaned_of = list[str](stored.get("heard", ()))  # the tombstones that were applied to the directory
        self.was_damaged: bool = stored.get("was_damaged", False)  # so that any file may have been held
        self.users = [User(*user) for user in stored.get("users", ())]

    def stored(self) -> dict[str, Any]:
        newest = {blob for hold in self.holds.values() for blob in hold.versions[:1]}
        outlines = {
            blob: (sorted(outline.words), sorted(outline.line_lengths.items()))
            for blob, outline in self.outlines.items()
            if blob in newest
        }
        plain = vars(self) | {"untaken": sorted(self.untaken), "outlines": outlines}
        plain["heard"] = plain.pop("cleaned_of")
        return dict(json.loads(json.dumps(plain)))

    def absorb(self, other: "Record") -> None:
        """Where the two disagree, a hold wins over a release."""
        self.key = self.key or other.key
        for path, hold in other.holds.items():
            if path not in self.holds or (hold.by_name and not self.holds[path].by_name):
                self.holds[path] = hold
        self.released = other.released | self.released
        self.outlines |= other.outlines
        self.untaken |= other.untaken


def copy_name(agent: str) -> str:
    return f"record-{agent}.json"


def load(path: Path) -> Record | None:
    """None for a file that is missing or damaged."""
    stored = StateFile(path, Untyped).read()
    return Record(stored) if stored.pop("check", None) == _checksum(stored) else None


class RecordStore:
    def __init__(self, project: Project, agent: str, directory: Path | None) -> None:
        self._project = project
        self._copy = project.repo.state_dir / copy_name(agent)
        self._lasting = None
        if directory:
            name = hashlib.sha256(os.fsencode(os.path.realpath(directory))).hexdigest()[:24]
            self._lasting = config.user_data_dir() / "directories" / f"{name}.json"
        self._unsaved: Record | None = None
        self._open: Record | None = None

    @property
    def clone_copy(self) -> Record | None:
        """None in a clone that has not met the directory yet."""
        return load(self._copy)

    def read(self) -> Record:
        if current := self._open or self._unsaved:
            return current
        lasting, copy = load(self._lasting) if self._lasting else None, self.clone_copy
        record = lasting or Record({})
        if copy and copy.id != record.id:
            record.absorb(copy)
            # Not in `absorb`: a backup's record says nothing of what was done to this directory.
            record.cleaned_of = sorted({*record.cleaned_of, *copy.cleaned_of})
        if not lasting and not copy and any(path and path.exists() for path in (self._lasting, self._copy)):
            self._project.warn("the list of held-back memory files is damaged, so all that the team lacks is held back")
            record.was_damaged = True
        first_release_key = self._project.repo.state_dir / "mask-key"
        if record.key is None and first_release_key.is_file():
            record.key = first_release_key.read_text("latin-1")
        return record

    def save_nothing(self) -> None:
        """From now on changes last only as long as this object."""
        self._unsaved = self.read()

    @property
    def saves(self) -> bool:
        return self._unsaved is None and self._project.writable

    @contextmanager
    def editing(self) -> Iterator[Record]:
        if self._open or not self.saves:
            self._unsaved = self._unsaved if self._open else self.read()
            yield self.read()
            return
        with self._project.locked(), ExitStack() as stack:
            is_lasting = self._lock_lasting(stack)
            self._open = record = self.read()
            try:
                yield record
            finally:
                self._open = None
            if self._lasting and is_lasting:
                _save(self._lasting, record)
            else:
                record.id = "unsaved"  # so that it is absorbed once the lasting record can be written
            _save(self._copy, record)

    def _lock_lasting(self, stack: ExitStack) -> bool:
        if self._lasting is None:
            return False
        try:
            self._lasting.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            lock = Lock(self._lasting.with_suffix(".lock"), "another clone is working on this memory directory")
            stack.enter_context(lock.held(30))
        except OSError as error:
            self._project.warn(f"the list of held-back files is kept only in this clone: {describe(error)}")
            return False
        return True


def _save(path: Path, record: Record) -> None:
    stored = record.stored()
    stored["check"] = _checksum(stored)
    if StateFile(path, Untyped).read() != stored:
        replace_file(path, json.dumps(stored).encode(), 0o600)


def _checksum(stored: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()[:16]
