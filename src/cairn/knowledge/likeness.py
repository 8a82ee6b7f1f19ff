"""Whether two pieces of knowledge say nearly the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cairn.context.events import Event
from cairn.context.index import terms
from cairn.sessions import prose

_SHARED = 0.7
_NEGATIONS = frozenset(("no", "not", "never", "cannot", "without", "don", "doesn"))
_STEM = 5
_RUN = 5  # so many words in a row are not the same by chance
_COMMON = 50  # a word that is in more notes than this is no hint of a pair


def words(body: str) -> frozenset[str]:
    return frozenset(word if word in _NEGATIONS else word[:_STEM].removesuffix("s") for word in terms.telling(body))


def are_alike(first: frozenset[str], second: frozenset[str]) -> bool:
    """Two that differ in a number or a negation may well contradict each other."""
    if not len(first & second) >= _SHARED * len(first | second) > 0:
        return False
    return not any(word in _NEGATIONS or re.search(r"\d", word) for word in first ^ second)


def retells(first: frozenset[str], second: frozenset[str]) -> bool:
    """Whether most of the shorter one is in the other."""
    return len(first & second) >= _SHARED * min(len(first), len(second)) > 0


def overlaps(first: frozenset[str], second: frozenset[str]) -> bool:
    """Whether half of the shorter one is in the other."""
    return 2 * len(first & second) >= min(len(first), len(second)) > 0


def are_about_other_files(first: Event, second: Event) -> bool:
    """The same fault in another place is another cause, however alike the words."""
    return bool(first.files and second.files) and first.files.keys().isdisjoint(second.files)


def borrows(body: str, source: str) -> bool:
    """Whether most of it comes from the source, or it has a stretch of that."""
    own = words(body)
    return len(own & words(source)) >= _SHARED * len(own) > 0 or not _runs(body).isdisjoint(_runs(source))


def _runs(body: str) -> set[tuple[str, ...]]:
    said = prose.words_in(body.casefold())
    lengths = [prose.length_in_words(word) for word in said]
    runs, start, length = set(), 0, 0.0
    for end in range(len(said)):
        length += lengths[end]
        while length >= _RUN:
            runs.add(tuple(said[start : end + 1]))
            length -= lengths[start]
            start += 1
    return runs


def pairs(notes: Sequence[Event]) -> Iterator[tuple[Event, Event]]:
    """Each note with the first earlier one that is like it."""
    seen: list[frozenset[str]] = []
    having: dict[str, list[int]] = defaultdict(list)
    for note in notes:
        own = words(note.text)
        shared = Counter(number for word in own for number in having[word][-_COMMON:])
        for number in sorted(number for number, count in shared.items() if 2 * count >= len(own)):
            other = notes[number]
            if (other.kind, other.private) == (note.kind, note.private) and are_alike(own, seen[number]):
                yield note, other
                break
        for word in own:
            having[word].append(len(seen))
        seen.append(own)
