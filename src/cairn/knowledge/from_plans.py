"""What a plan that was agreed says about its reasons. Its steps are left out: the code shows those."""

import itertools
import re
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
)
_APPROACH = patterns.lazy(r"(?i)(?:\w+ )?(?:approach|solution)\b")
_RATIONALE = patterns.lazy(r"(?i)^(?:rationale|reason|why)\b[^:]{0,40}:|\b(?:because|by design|rather than)\b")
_LONGEST_HEADING = 60
_CONTEXT_CHARACTERS = 900
_SECTION_CHARACTERS = 500
_SHORTEST = 5
_SHORTEST_POINT = 10
_MOST = 6


def read(plan: str) -> list[Excerpt]:
    document = Document(plan)
    headings = [passage for passage in document.passages if passage.form == "heading"]
    title = intent.plan_title(plan)
    sections = headings[1:] if title else headings
    found = list(_reasons(document, title, sections))
    for excerpt in itertools.chain(_settled(document, title, sections), _rationales(document, title)):
        if len(found) == _MOST:
            break
        if not any(excerpt.quote in earlier.quote or earlier.quote in excerpt.quote for earlier in found):
            found.append(excerpt)
    return found


def _reasons(document: Document, title: str | None, sections: list[Passage]) -> Iterator[Excerpt]:
    """Why it was wanted, with the way that it takes."""
    opening = [passage for passage in document.passages if not intent.is_plan(document.words(passage) + " ")]
    quote = _section(document, sections, _REASONS, _CONTEXT_CHARACTERS)
    quote = quote or _section(document, sections, _OUTLINE, _CONTEXT_CHARACTERS)
    quote = quote or document.run(opening, _SECTION_CHARACTERS)
    if passages.length(quote) < _SHORTEST:
        return
    approach = _section(document, sections, _APPROACH, _SECTION_CHARACTERS)
    words = passages.plain(f"{quote}\n\n{approach}" if approach not in quote else quote)
    yield Excerpt("plan", "decision", title or words, quote, why=words if title else None)


def _section(document: Document, sections: list[Passage], names: re.Pattern[str], characters: int) -> str:
    named = (heading for heading in sections if names.match(_name(document, heading)))
    quotes = (document.run(document.under(heading), characters) for heading in named)
    return next((quote for quote in quotes if passages.length(quote) >= _SHORTEST), "")


def _rationales(document: Document, title: str | None) -> Iterator[Excerpt]:
    """A choice that is explained among the steps."""
    for passage in document.passages:
        if passage.form != "heading" and _RATIONALE.search(document.words(passage)):
            quote = document.run([passage], _SECTION_CHARACTERS)
            if passages.length(quote) >= _SHORTEST_POINT:
                words = passages.plain(quote)
                yield Excerpt("plan", "decision", f"{title}: {words}" if title else words, quote, place=passage.start)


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
