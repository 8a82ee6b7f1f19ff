"""What hiding and purging return."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.base import values
from cairn.briefing.item import Item

if TYPE_CHECKING:
    from cairn.purge import survey

AFTER_PURGE = (
    "Run `cairn push` (and `--personal`, if you use it) to purge the remote. Other clones follow when they pull.",
    "If it held a key or password, rotate that now: anyone who saw it may have kept it.",
)


class Lookalike(NamedTuple):
    """A memory file that may hold purged text, and was kept."""

    agent: str
    path: str
    likeness: str
    held: bool
    published: bool

    @classmethod
    def of(cls, found: "survey.Lookalike") -> "Lookalike":
        return cls(found.agent, found.path, found.likeness, found.is_held, found.is_published)


class Forgotten(NamedTuple):
    id: str | None  # of a note
    path: str | None  # of a memory file
    purged: bool
    subject: str  # in words
    paths: tuple[str, ...] = ()
    index_lines: tuple[str, ...] = ()
    lookalikes: tuple[Lookalike, ...] = ()
    also_hidden: tuple[Item, ...] = ()  # the notes that hold its words
    commit: str | None = None  # that the note was the record of
    twins: tuple[Item, ...] = ()  # other notes in the same words, which stay

    @property
    def advice(self) -> tuple[str, ...]:
        if not self.purged:
            return ()
        left = [
            f"The note {twin.short_id} has the same words. To remove it too: `cairn forget {twin.short_id} --purge`"
            for twin in self.twins
        ]
        if self.commit:
            left.append(
                f"Git still has the message of {self.commit[:7]}, and cairn shows it from there. Reword the commit."
            )
        return (*AFTER_PURGE, *left)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "path": self.path,
            "purged": self.purged,
            "advice": list(self.advice),
            "paths": list(self.paths),
            "lookalikes": values.as_json(self.lookalikes),
            "also_hidden": values.as_json(self.also_hidden),
        }
