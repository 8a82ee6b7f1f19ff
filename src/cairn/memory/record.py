"""What must last as long as a memory directory: what is held back, the mask key, and which repositories use it.

The directory outlives the clone, so its record is kept in the user data directory. The clone has a copy, which follows
it to a new directory and into its backup.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cairn.base import records
from cairn.base.errors import describe
from cairn.base.locks import Lock
from cairn.base.statefile import StateFile, replace_file
from cairn.clone import config
from cairn.clone.project import Project
from cairn.memory.readings import Outline

# The weakest first. Only an `unreadable` hold ends by itself, when the file is mended.
Cause = Literal["unreadable", "type", "user", "vanished", "pattern", "purge"]
_LOCK_WAIT_SECONDS = 30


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


class _Stored(NamedTuple):
    """The file, less its checksum. A hold, a release, an outline or a user is a list of its fields.

    Those are `Any` so that the loader, which leaves out what has the wrong shape, never leaves out a hold.
    """

    id: str | None = None
    key: str | None = None
    holds: Mapping[str, Any] = {}
    released: Mapping[str, Any] = {}
    untaken: Sequence[str] = ()
    outlines: Mapping[str, Any] = {}
    was_damaged: bool = False
    users: Sequence[Any] = ()
    heard: Sequence[str] = ()
    directory: str | None = None
    had_spans: Sequence[str] = ()


class Record:
    # Not a dataclass: a session's start may load this module, and importing that one is slow.
    def __init__(self, stored: _Stored) -> None:
        self.id = stored.id or os.urandom(8).hex()
        self.key = stored.key
        self.holds = {path: Hold(*hold) for path, hold in stored.holds.items()}
        self.released = {path: Release(*release) for path, release in stored.released.items()}
        # Digests of other people's files and index lines that a pull saw and could not write.
        self.untaken = set(stored.untaken)
        # Of each held file's newest version, for a later clone that does not have it.
        self.outlines = {
            blob: Outline(frozenset(words), dict(lines)) for blob, (words, lines) in stored.outlines.items()
        }
        self.cleaned_of = list(stored.heard)  # the tombstones that were applied to the directory
        self.was_damaged = stored.was_damaged  # so that any file may have been held
        self.directory = stored.directory  # for a clone elsewhere that takes in this one's backup
        self.had_spans = set(stored.had_spans)  # paths, so that the turns that wrote them stay home
        self.users = [User(*user) for user in stored.users]

    def stored(self) -> _Stored:
        newest = {hold.versions[0] for hold in self.holds.values() if hold.versions}
        outlines = {
            blob: (sorted(outline.words), sorted(outline.line_lengths.items()))
            for blob, outline in self.outlines.items()
            if blob in newest
        }
        return _Stored(
            id=self.id,
            key=self.key,
            holds=self.holds,
            released=self.released,
            untaken=sorted(self.untaken),
            outlines=outlines,
            was_damaged=self.was_damaged,
            users=self.users,
            heard=self.cleaned_of,
            directory=self.directory,
            had_spans=sorted(self.had_spans),
        )

    def absorb(self, other: "Record") -> None:
        """Where the two disagree, a hold wins over a release."""
        self.key = self.key or other.key
        for path, hold in other.holds.items():
            if path not in self.holds or (hold.by_name and not self.holds[path].by_name):
                self.holds[path] = hold
        self.released = other.released | self.released
        self.outlines |= other.outlines
        self.untaken |= other.untaken
        self.had_spans |= other.had_spans


def copy_name(agent: str) -> str:
    return f"record-{agent}.json"


def load(path: Path) -> Record | None:
    """None for a file that is missing or damaged."""
    content = _content_of(path)
    # Before the loader sees it, since that passes over damage in silence.
    if content.pop("check", None) != _checksum(content):
        return None
    return Record(records.load(_Stored, content))


class RecordStore:
    def __init__(self, project: Project, agent: str, directory: Path | None) -> None:
        self._project = project
        self._copy = project.repo.state_dir / copy_name(agent)
        self._directory = os.path.realpath(directory) if directory else None
        self._lasting = None
        if self._directory:
            name = hashlib.sha256(os.fsencode(self._directory)).hexdigest()[:24]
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
        lasting = load(self._lasting) if self._lasting else None
        copy = self.clone_copy
        record = lasting or Record(_Stored())
        record.directory = self._directory
        if copy and copy.id != record.id:
            record.absorb(copy)
            # Not in `absorb`: a backup's record says nothing of what was done to this directory.
            record.cleaned_of = sorted({*record.cleaned_of, *copy.cleaned_of})
        if not lasting and not copy and self._has_file():
            self._project.warn("the list of held-back memory files is damaged, so all that the team lacks is held back")
            record.was_damaged = True
        first_release_key = self._project.repo.state_dir / "mask-key"
        if record.key is None and first_release_key.is_file():
            record.key = first_release_key.read_text("latin-1")
        return record

    def _has_file(self) -> bool:
        return (self._lasting is not None and self._lasting.exists()) or self._copy.exists()

    def save_nothing(self) -> None:
        """From now on changes last only as long as this object."""
        self._unsaved = self.read()

    @property
    def saves(self) -> bool:
        return self._unsaved is None and self._project.writable

    @contextmanager
    def editing(self) -> Iterator[Record]:
        if self._open:
            yield self._open
            return
        if not self.saves:
            self._unsaved = self.read()
            yield self._unsaved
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
            stack.enter_context(lock.held(_LOCK_WAIT_SECONDS))
        except OSError as error:
            self._project.warn(f"the list of held-back files is kept only in this clone: {describe(error)}")
            return False
        return True


def _save(path: Path, record: Record) -> None:
    content = json.loads(json.dumps(record.stored()._asdict()))  # as it will read back, with lists for tuples
    content["check"] = _checksum(content)
    if _content_of(path) != content:
        replace_file(path, json.dumps(content).encode(), 0o600)


def _content_of(path: Path) -> dict[str, object]:
    """All that the file says, as the checksum covers fields that this version does not know."""
    return StateFile(path, dict[str, object]).read()


def _checksum(content: dict[str, object]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
