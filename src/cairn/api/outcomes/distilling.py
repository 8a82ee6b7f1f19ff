"""What distilling returns."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.base import values
from cairn.briefing.item import Item
from cairn.context import payloads

if TYPE_CHECKING:
    from cairn.context.events import Event
    from cairn.distill.runs import Run


class Distilled(NamedTuple):
    session: str
    items: tuple[Item, ...]  # candidates
    added: int  # how many were new
    dropped: int  # how many more the agent gave, which were not accepted
    skipped: str | None  # why no agent was asked: `empty` or `unchanged`

    @classmethod
    def of(cls, session: str, run: "Run") -> "Distilled":
        return cls(session, tuple(map(_candidate, run.proposals)), run.added, run.dropped, run.skipped)

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def _candidate(proposal: "Event") -> Item:
    return Item.of(proposal)._replace(kind=proposal.payload(payloads.Finding).kind).flagged("candidate")
