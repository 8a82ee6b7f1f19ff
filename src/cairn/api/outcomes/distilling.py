"""What distilling returns."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.base import values
from cairn.briefing.item import Item

if TYPE_CHECKING:
    from cairn.distill.runs import Run


class Distilled(NamedTuple):
    session: str
    items: tuple[Item, ...]  # candidates
    added: int  # how many were new
    dropped: int  # how many more the agent gave, which were not accepted
    skipped: str | None  # why no agent was asked: `empty` or `unchanged`

    @classmethod
    def of(cls, session: str, run: "Run") -> "Distilled":
        from cairn.knowledge import from_turns

        candidates = filter(None, map(from_turns.of_proposal, run.proposals))
        return cls(session, tuple(map(Item.of, candidates)), run.added, run.dropped, run.skipped)

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)
