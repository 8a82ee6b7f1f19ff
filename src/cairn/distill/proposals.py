"""Turn a model's items into events. Nothing that it says is believed: each needs a quotation that is in the digest."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base import limits, masking, records, text
from cairn.context import events, kinds, payloads
from cairn.context.events import Event
from cairn.distill import prompt
from cairn.distill.digest import Passage
from cairn.git import history
from cairn.knowledge import likeness

# A word or two can be found in any session, and support nothing.
_SHORTEST_QUOTE = 10
_CHARACTERS = 500
_MOST_FILES = 10
# Models do not copy emphasis, quotation marks or line breaks faithfully.
_IGNORED = frozenset("*`\"'‘’“”")
_DASHES = str.maketrans("–—‑", "---")


class Proposed(NamedTuple):
    accepted: list[Event]
    dropped: int


class _Item(NamedTuple):
    kind: str = ""
    text: str = ""
    why: str = ""
    quote: str = ""
    files: tuple[str, ...] = ()


class _Plain(NamedTuple):
    """Text as it is compared, with the place in the original of each character."""

    text: str
    places: list[int]


def check(items: Sequence[object], shown: Sequence[Passage], root: Path) -> Proposed:
    # Words that the agent repeated are credited to the person who said them.
    sources = [(passage, _plain(passage.text)) for passage in sorted(shown, key=lambda passage: passage.rank)]
    accepted: dict[str, Event] = {}
    for item in items:
        if len(accepted) == prompt.MOST_ITEMS:
            break
        if proposal := _proposal(records.load(_Item, item), sources, root):
            accepted.setdefault(proposal.id, proposal)
    return Proposed(list(accepted.values()), len(items) - len(accepted))


def repeats(proposal: Event, earlier: Event) -> bool:
    """A model that is asked again quotes a little more or less, or words the same thing from another passage."""
    said, before = proposal.payload(payloads.Finding), earlier.payload(payloads.Finding)
    if likeness.are_alike(likeness.words(proposal.text), likeness.words(earlier.text)):
        return True
    if (said.kind, proposal.marks.quotes) != (before.kind, earlier.marks.quotes):
        return False
    return likeness.retells(likeness.words(said.quote), likeness.words(before.quote))


def _proposal(item: _Item, sources: list[tuple[Passage, _Plain]], root: Path) -> Event | None:
    kind = item.kind.strip().lower()
    wanted = _plain(item.quote).text.strip(".…")
    if kind not in kinds.KNOWLEDGE or len(wanted) < _SHORTEST_QUOTE or not (statement := _tidy(item.text)):
        return None
    for passage, plain in sources:
        start = plain.text.find(wanted)
        if start < 0:
            continue
        source = passage.source
        quote = _own_words(passage.text, plain.places[start], plain.places[start + len(wanted) - 1] + 1)
        proposal = Event(
            events.derived_id("distill", f"{source.id} {wanted} {kind}", "proposal"),
            "proposal",
            source.time,
            statement,
            why=_tidy(item.why) or None,
            author=source.author,
            agent=source.agent,
            session=source.session,
            branch=source.branch,
            captured=True,
            private=True,
            files=dict.fromkeys(_project_files(item.files, root)),
        )
        finding = payloads.Finding(kind=kind, quote=_tidy(quote))
        return proposal.with_payload(finding).with_payload(payloads.Marks(quotes=source.id))
    return None


def _plain(words: str) -> _Plain:
    characters: list[str] = []
    places: list[int] = []
    for place, character in enumerate(words.translate(_DASHES)):
        if not character.isspace() and character not in _IGNORED:
            folded = unicodedata.normalize("NFD", character.casefold())
            characters += folded
            places += [place] * len(folded)
    return _Plain("".join(characters), places)


def _own_words(original: str, start: int, end: int) -> str:
    """With the marks at either end that the comparison passed over."""
    while start > 0 and original[start - 1] in _IGNORED:
        start -= 1
    while end < len(original) and (original[end] in _IGNORED or original[end] == "."):
        end += 1
    return original[start:end]


def _tidy(words: str) -> str:
    """Masked before it is cut, so that a cut cannot leave half a secret."""
    return text.clip(text.one_line(masking.clean(text.well_formed(words[: limits.NOTE_BYTES]))), _CHARACTERS)


def _project_files(named: Sequence[str], root: Path) -> list[str]:
    paths = [os.path.normpath(name).removeprefix(f"{root}/") for name in named]
    inside = [path for path in paths if history.is_plain_path(path) and ".git" not in path.split("/")]
    return [path for path in inside if os.path.isfile(root / path)][:_MOST_FILES]
