"""What a briefing is made of."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from cairn.base.values import frozen
from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint

LONGEST_LINE = 400


class Fact(NamedTuple):
    """A line that is not an item, such as the last session or the memory."""

    label: str
    text: str
    remarks: tuple[str, ...] = ()
    runs_on: bool = False  # the label is the first word of its sentence


class Notice(NamedTuple):
    code: str
    text: str
    urgent: bool = False  # it goes first, because a tight budget drops the later warnings

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "text": self.text}


class Part(NamedTuple):
    """What one section has to say."""

    items: Sequence[Item] = ()
    total: int = 0  # how many items there are, if it gives only the first few
    facts: Sequence[Fact] = ()
    warnings: Sequence[Notice] = ()
    details: Mapping[str, object] = frozen({})  # further keys of the JSON
    # One for each item, never falling. Sections that have them pool their turns, and the lowest tier goes first.
    tiers: Sequence[int] = ()
    folded: Sequence[Item] = ()  # listed in the JSON after the items, but given no line


class Section(NamedTuple):
    key: str
    # Gets the most items that could fit, or None for all. It must only read.
    select: Callable[[Viewpoint, int | None], Part]
    # For a section with items: what each line starts with. The JSON then lists them under `key`.
    label: str = ""
    rank: int = 100  # the lower gets a tight budget first
    longest_line: int = LONGEST_LINE
    holds_next_step: bool = False  # which is then not shown twice
    cites_commits: bool = False  # in place of the items' own ids
    names_kinds: bool = False
    yields: bool = False  # an item that another section shows gets no line here

    def names_of(self, item: Item) -> list[str]:
        """A milestone's line also stands for its commit."""
        return [name for name in (item.id, item.commit if self.cites_commits else None) if name]


class Draft(NamedTuple):
    branch: str | None
    at: str | None
    reader: str
    goals: Sequence[Item]
    next: Item | None
    parts: Mapping[Section, Part]
    warnings: Sequence[Notice]
    omitted: Mapping[str, int] = frozen({})  # how many lines did not fit, by list
    command: str = "cairn"  # how the reader's shell reaches cairn

    @property
    def details(self) -> dict[str, object]:
        return {key: value for part in self.parts.values() for key, value in part.details.items()}

    def repeats_next_step(self, section: Section, item: Item) -> bool:
        return section.holds_next_step and self.next is not None and item.id == self.next.id

    @property
    def lists(self) -> dict[str, tuple[Item, ...]]:
        return {section.key: (*part.items, *part.folded) for section, part in self.parts.items() if section.label}

    @property
    def told(self) -> set[str]:
        """The names of what has a line outside the sections that yield."""
        names = {item.id for item in (*self.goals, self.next) if item and item.id}
        for section, part in self.parts.items():
            if not section.yields:
                names.update(name for item in part.items for name in section.names_of(item))
        return names
