"""What the methods about memory return."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.base import clock, values
from cairn.base.text import as_text

if TYPE_CHECKING:
    from cairn.memory import snapshots
    from cairn.memory.changes import Change


class Snapshot(NamedTuple):
    id: str
    time: datetime
    agent: str
    author: str
    files: int
    message: str
    commit: str | None  # of the code
    reason: str | None
    session: str | None

    @classmethod
    def of(cls, stored: "snapshots.Snapshot", agent: str) -> "Snapshot":
        return cls(
            id=stored.id,
            time=clock.to_datetime(stored.time),
            agent=agent,
            author=stored.author,
            files=stored.files,
            message=stored.message,
            commit=stored.code_commit,
            reason=stored.reason,
            session=stored.session,
        )

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class FileChange(NamedTuple):
    path: str
    status: str  # added, modified or deleted
    patch: tuple[str, ...] | None  # unified hunks, where they were worked out and the file is text


def file_changes(changes: Iterable["Change"]) -> tuple[FileChange, ...]:
    return tuple(
        FileChange(change.path, change.status, None if change.patch is None else tuple(change.patch))
        for change in changes
    )


class MemoryCapture(NamedTuple):
    snapshot: Snapshot
    directory: Path
    created: bool
    changes: tuple[FileChange, ...]

    @property
    def id(self) -> str:
        return self.snapshot.id

    def to_json(self) -> dict[str, Any]:
        changes = [values.fields_as_json(change, without=("patch",)) for change in self.changes]
        return self.snapshot.to_json() | {"directory": str(self.directory), "created": self.created, "changes": changes}


class FileSize(NamedTuple):
    path: str
    size: int


class SnapshotFiles(NamedTuple):
    snapshot: Snapshot
    paths: tuple[FileSize, ...]

    def to_json(self) -> dict[str, Any]:
        return self.snapshot.to_json() | {"paths": values.as_json(self.paths)}


class MemoryFile(NamedTuple):
    path: str
    data: bytes

    @property
    def text(self) -> str | None:
        """None for a binary file."""
        return as_text(self.data)

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "size": len(self.data), "text": self.text}


class MemoryDifference(NamedTuple):
    first: str | None  # None for nothing, before the first snapshot
    second: str | None  # None for the live directory
    changes: tuple[FileChange, ...]
    directory: Path | None  # if it is the live one that was compared
    is_last_change: bool  # whether this is shown because the live directory equals the last snapshot

    def to_json(self) -> dict[str, Any]:
        return {"from": self.first, "to": self.second or "live", "changes": values.as_json(self.changes)}


class MemoryRestore(NamedTuple):
    target: str
    snapshot: str | None  # the new one; None if nothing was changed
    undo: str | None  # restoring this one undoes it
    directory: Path
    changes: tuple[FileChange, ...]

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class BlameLine(NamedTuple):
    line: int
    text: str
    snapshot: str
    author: str
    session: str | None
    time: datetime
    message: str

    @classmethod
    def of(cls, number: int, line: str, origin: "snapshots.Snapshot") -> "BlameLine":
        time = clock.to_datetime(origin.time)
        return cls(number, line, origin.id, origin.author, origin.session, time, origin.message)

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)
