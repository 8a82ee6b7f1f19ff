"""What a plan that was agreed says about its reasons. Its steps are left out: the code shows those."""

import itertools
from collections.abc import Iterator

from cairn.base import patterns
from cairn.knowledge import passages
from cairn.knowledge.excerpts import Excerpt
from cairn.knowledge.passages import Document, Passage
from cairn.sessions import intent

_REASONS = patterns.lazy(r"(?i)(?:the )?(?:context|problem|background|motivation|issue|bug|why)\b")
_OUTLINE = patterns.lazy(r"(?i)(?:summary|overview|goal|objective)s?\b")
# Further sections that settle something, with the kind of each.
_SETTLING = (
    ("rejected", patterns.lazy(r"(?i)(?:.* )?(?:alternatives?|rejected|why not)\b")),
    ("lesson", patterns.lazy(r"(?i)(?:.* )?(?:root cause|gotchas?|pitfalls?|key (?:insight|finding)s?)\b")),
    ("decision", patterns.lazy(r"(?i)(?:.* )?(?:decisions?|trade-?offs?|out of scope|not in scope|non-goals?)\b")),
    ("decision", patterns.lazy(r"(?i)(?:\w+ )?(?:approach|solution)\b")),
)
_LONGEST_HEADING = 60
_CONTEXT_CHARACTERS = 900
_SECTION_CHARACTERS = 500
_SHORTEST = 5
_SHORTEST_POINT = 10
_MOST_SECTIONS = 5


def read(plan: str) -> list[Excerpt]:
    document = Document(plan)
    headings = [passage for passage in document.passages if passage.form == "heading"]
    title = intent.plan_title(plan)
    sections = headings[1:] if title else headings
    further = itertools.islice(_settled(document, title, sections), _MOST_SECTIONS)
    return [*_reasons(document, title, sections), *further]


def _reasons(document: Document, title: str | None, sections: list[Passage]) -> Iterator[Excerpt]:
    named = [heading for names in (_REASONS, _OUTLINE) for heading in sections if names.match(_name(document, heading))]
    opening = [passage for passage in document.passages if not intent.is_plan(document.words(passage) + " ")]
    quotes = [document.run(document.under(heading), _CONTEXT_CHARACTERS) for heading in named]
    quotes.append(document.run(opening, _SECTION_CHARACTERS))
    if quote := next((quote for quote in quotes if passages.length(quote) >= _SHORTEST), None):
        words = passages.plain(quote)
        yield Excerpt("plan", "decision", title or words, quote, why=words if title else None)


def _settled(document: Document, title: str | None, sections: list[Passage]) -> Iterator[Excerpt]:
    for heading in sections:
        name = _name(document, heading)
        kind = next((kind for kind, names in _SETTLING if names.match(name)), None)
        if kind is None or len(name) > _LONGEST_HEADING:
            continue
        for place, quote in _points(document, heading):
            if passages.length(quote) >= _SHORTEST:
                subject = f"{title} ({name.lower()})" if title else name
                yield Excerpt("plan", kind, f"{subject}: {passages.plain(quote)}", quote, place=place)


def _points(document: Document, heading: Passage) -> list[tuple[int, str]]:
    """A list whose items each say something whole is several points. Any other section is one."""
    body = document.under(heading)
    is_list = all(item.form == "item" and item.level == 1 for item in body)
    if is_list and all(passages.length(document.words(item)) >= _SHORTEST_POINT for item in body):
        return [(item.start, document.run([item], _SECTION_CHARACTERS)) for item in body]
    return [(heading.start, document.run(body, _SECTION_CHARACTERS))]


def _name(document: Document, heading: Passage) -> str:
    return document.words(heading).lstrip("0123456789. ").rstrip(":")
