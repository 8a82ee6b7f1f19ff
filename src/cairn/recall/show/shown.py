"""What `show` returns."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from cairn.base import values
from cairn.briefing.item import Item
from cairn.briefing.session_summary import SessionSummary
from cairn.recall.why import Explanation, Story


class ChangedFile(NamedTuple):
    path: str
    status: str  # added, modified or deleted


class ShownNote(NamedTuple):
    """A note, a quoted item or candidate, or something captured from a session."""

    item: Item
    stands: bool  # False once it has been replaced or closed
    replaces: tuple[Item, ...]  # the nearest first
    replaced_by: tuple[Item, ...]  # what replaced or closed it, and what replaced that
    pins: tuple[Item, ...]  # each `pin` and `unpin`, oldest first
    sources: tuple[Item, ...]  # whose words it quotes
    next_commit: Item | None  # its author's first on the branch after it
    in_session: SessionSummary | None
    details: Mapping[str, str]  # such as a test's verdict and output

    def to_json(self) -> dict[str, Any]:
        return self.item.to_json() | values.fields_as_json(self, without=("item",))


class ShownSession(NamedTuple):
    summary: SessionSummary
    started: datetime
    steps: tuple[Item, ...]  # what was asked, planned, edited and answered, in order
    notes: tuple[Item, ...]  # written in it, or quoted from it
    tasks: tuple[Item, ...]  # the unfinished ones of the host's list
    tests: tuple[Item, ...]  # the last run of each command
    commits: tuple[Item, ...]
    reopen: str | None  # a shell line, if it is the reader's own session on this machine
    omitted: Mapping[str, int]  # by list; steps are left out of the middle

    def to_json(self) -> dict[str, Any]:
        return self.summary.to_json() | values.fields_as_json(self, without=("summary",))


class ShownSnapshot(NamedTuple):
    id: str
    agent: str
    time: datetime
    author: str
    message: str
    reason: str | None
    commit: str | None  # of the code
    session: str | None
    paths: tuple[str, ...]
    changes: tuple[ChangedFile, ...]  # from the snapshot before it

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class ShownCommit(NamedTuple):
    id: str
    time: datetime
    author: str
    message: str
    changes: tuple[ChangedFile, ...]
    story: Story

    def to_json(self) -> dict[str, Any]:
        return self.story.to_json() | values.fields_as_json(self, without=("story",))


class ShownMemory(NamedTuple):
    agent: str
    path: str
    text: str | None  # masked, and without its private spans; None if the file is not text
    size: int
    snapshot: str | None  # the latest, unless the directory has a newer version of the file
    private: bool  # the team does not get it or, of an index, the lines that are marked
    unreadable: str | None  # why there is no text

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Shown(NamedTuple):
    type: Literal["note", "session", "snapshot", "commit", "memory", "file"]
    subject: ShownNote | ShownSession | ShownSnapshot | ShownCommit | ShownMemory | Explanation

    def to_json(self) -> dict[str, Any]:
        return {"type": self.type} | self.subject.to_json()
