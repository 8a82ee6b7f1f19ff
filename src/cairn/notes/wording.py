"""The words of a note that takes the place of other items, and whose words they are."""

from collections.abc import Sequence
from typing import NamedTuple

from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.index import findings
from cairn.knowledge import likeness


class Wording(NamedTuple):
    text: str
    why: str | None
    taken_from: list[Event]  # the items whose words it holds

    @property
    def marks(self) -> payloads.Marks:
        """They tie the note to every event that those items quote, so that it is forgotten and purged with each."""
        sources = list(dict.fromkeys(source for item in self.taken_from for source in _sources(item)))
        return payloads.Marks(quotes=sources[0], quotes_too=sources[1:]) if sources else payloads.Marks()


def of(model: Event, others: Sequence[Event], given: str | None) -> Wording:
    """The model's words, unless some are given."""
    if given is not None:
        # New words are often meant to leave something out, so a finding's reason does not come along.
        why = None if model.grade else model.why
        retold = [item for item in (model, *others) if _is_retold(item, given)]
        return Wording(given, why, [model, *retold] if why else retold)
    explained = next((item for item in others if item.why and not item.grade), None)
    if explained and not model.why:
        return Wording(model.text, explained.why, [model, explained])
    return Wording(model.text, model.why, [model])


def _is_retold(item: Event, given: str) -> bool:
    """Mending a typo, or cutting or adding a sentence, does not make the words one's own."""
    parts = [part for part in (item.text, item.why, item.payload(payloads.Finding).quote) if part]
    if likeness.borrows(given, " ".join(parts)):
        return True
    # Where there is a reason, the text is only a title, which any note on the subject may name.
    return likeness.retells(likeness.words(given), likeness.words(item.why or item.text))


def _sources(item: Event) -> Sequence[str]:
    return findings.sources(item) if item.grade else item.marks.quoted
