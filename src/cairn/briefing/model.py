"""What a briefing is made of."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, values
from cairn.context import kinds, payloads
from cairn.context.events import Event
from cairn.context.log import Log

# The lists of a briefing, in the order in which they take turns at the budget.
SECTIONS = ("messages", "open", "rejected", "decisions", "done", "patterns", "news")


class Item(NamedTuple):
    id: str | None
    kind: str
    text: str
    why: str | None = None
    time: datetime | None = None
    author: str | None = None
    session: str | None = None
    commit: str | None = None
    flags: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    branch: str | None = None
    files: tuple[str, ...] = ()
    private: bool = False

    @classmethod
    def of(cls, event: Event) -> "Item":
        status = event.status
        keyed = event.kind == "checkpoint" and event.key
        return cls(
            event.id,
            event.kind,
            ": ".join(filter(None, (event.key, event.text))) if keyed else event.text,
            event.why,
            clock.to_datetime(event.time),
            event.author,
            event.session,
            event.commit or (None if event.payload(payloads.Milestone).uncommitted else event.head),
            (status,) if status in ("in-progress", "blocked") else (),
            branch=event.branch,
            files=tuple(event.files),
            private=event.private,
        )

    @property
    def short_id(self) -> str:
        return (self.id or "")[:7]

    @property
    def with_reason(self) -> str:
        return f"{self.text}: {self.why}" if self.why else self.text

    def flagged(self, flag: str | None, remark: str | None = None) -> "Item":
        return self._replace(
            flags=(*self.flags, flag) if flag and flag not in self.flags else self.flags,
            remarks=(*self.remarks, remark) if remark else self.remarks,
        )

    def remarked(self, remark: str) -> "Item":
        return self._replace(remarks=(*self.remarks, remark))

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def place_name(branch: str | None) -> str:
    return branch or "a detached HEAD"


def items(log: Log, events: Iterable[Event]) -> list[Item]:
    """Events as items. One that closes a task is given the task's text."""
    listed = list(events)
    closed = log.get(target for each in listed if each.kind in kinds.CLOSINGS for target in each.replaces[:1])
    found = []
    for event in listed:
        task = closed.get(event.replaces[0]) if event.kind in kinds.CLOSINGS and event.replaces else None
        item = Item.of(event)._replace(text=Item.of(task).text) if task else Item.of(event)
        found.append(item if item.text or event.kind != "done" else item._replace(text="(a forgotten task)"))
    return found


class Section(NamedTuple):
    items: list[Item]
    total: int

    @property
    def omitted(self) -> int:
        return self.total - len(self.items)


class Notice(NamedTuple):
    code: str
    text: str


class Fact(NamedTuple):
    """A line that is not a note: the last session, the tests, the memory."""

    label: str
    text: str
    remarks: tuple[str, ...] = ()


class Briefing:
    # Not a dataclass: importing that module is a tenth of a session's start.
    def __init__(self, branch: str | None, reader: str, at: str | None = None) -> None:
        self.branch = branch
        self.reader = reader
        self.at = at
        self.goals: list[Item] = []
        self.next: Item | None = None
        self.sections: dict[str, Section] = {}
        self.facts: list[Fact] = []
        self.warnings: list[Notice] = []
        # The structured forms of the facts, by their JSON key.
        self.details: dict[str, Any] = {}
        self.dropped: dict[str, int] = {}

    def changed(self, **parts: object) -> "Briefing":
        other = Briefing(self.branch, self.reader)
        vars(other).update(vars(self), **parts)
        return other

    def omitted(self) -> dict[str, int]:
        counts = {name: section.omitted for name, section in self.sections.items()} | self.dropped
        return {name: number for name, number in counts.items() if number}
