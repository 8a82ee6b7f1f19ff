"""The words of a note that takes the place of other items, and whose words they are."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.index import findings
from cairn.knowledge import likeness

IsPrivate = Callable[[Event], bool]  # whether an item holds words that must stay home


class Wording(NamedTuple):
    text: str
    why: str | None
    taken_from: list[Event]  # the items whose words it holds

    @property
    def marks(self) -> payloads.Marks:
        """They tie the note to every event that those items quote, so that it is forgotten and purged with each."""
        quoted = list(dict.fromkeys(source for item in self.taken_from for source in sources(item)))
        return payloads.Marks(quotes=quoted[0], quotes_too=quoted[1:]) if quoted else payloads.Marks()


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


def of_successor(note: Event, old: Event) -> Wording:
    """Of a note that was written anew, with a reason of its own."""
    is_retold = any(_is_retold(old, part) for part in (note.text, note.why) if part)
    return Wording(note.text, note.why, [old] if is_retold else [])


def _is_retold(item: Event, given: str) -> bool:
    """Mending a typo, or cutting or adding a sentence, does not make the words one's own."""
    parts = [part for part in (item.text, item.why, item.payload(payloads.Finding).quote) if part]
    if likeness.borrows(given, " ".join(parts)):
        return True
    # Where there is a reason, the text is only a title, which any note on the subject may name.
    return likeness.retells(likeness.words(given), likeness.words(item.why or item.text))


def sources(item: Event) -> Sequence[str]:
    return findings.sources(item) if item.grade else item.marks.quoted
