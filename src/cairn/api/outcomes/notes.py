"""What capturing sessions, committing and restoring notes return."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.base import values
from cairn.briefing.item import Item

if TYPE_CHECKING:
    from cairn.notes.rewind import Difference
    from cairn.sessions.backfill import Read


class SkippedTranscript(NamedTuple):
    agent: str
    path: Path
    reason: str


class SessionsRead(NamedTuple):
    transcripts: int
    events: int  # new ones
    broken: int  # lines
    too_long: int  # lines
    skipped: tuple[SkippedTranscript, ...]
    unhooked: tuple[str, ...]  # sessions of which something was said without hooks, and left out
    finalized: str | None

    @classmethod
    def of(cls, read: "Read", finalized: str | None) -> "SessionsRead":
        skipped = tuple(SkippedTranscript(file.agent, file.path, file.reason) for file in read.skipped)
        unhooked = tuple(sorted(read.unhooked))
        return cls(read.transcripts, read.events, read.broken, read.too_long, skipped, unhooked, finalized)

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Committed(NamedTuple):
    commit: str | None  # None if git had nothing to do, as with --dry-run
    snapshotted: bool

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class ContextDifference(NamedTuple):
    added: tuple[Item, ...]
    removed: tuple[Item, ...]
    steps: tuple[Item, ...]

    @classmethod
    def of(cls, difference: "Difference") -> "ContextDifference":
        return cls(
            added=tuple(map(Item.of, difference.added)),
            removed=tuple(map(Item.of, difference.removed)),
            steps=tuple(map(Item.of, difference.steps)),
        )

    @property
    def is_empty(self) -> bool:
        return not (self.added or self.removed or self.steps)

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class ContextRestore(NamedTuple):
    difference: ContextDifference
    undo: str | None  # restoring to this id undoes it; None if nothing was changed

    def to_json(self) -> dict[str, Any]:
        return self.difference.to_json() | {"undo": self.undo}
