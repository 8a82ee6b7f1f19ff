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
# A heading that says so of its section, however long it is.
_DELIBERATE = patterns.lazy(r"(?i)\b(?:by design|intentional(?:ly)?|deliberate(?:ly)?|on purpose)\b")
# "Why it fails" is analysis, and explains no choice.
_RATIONALE = patterns.lazy(
    r"(?i)^(?:rationale|reason|why(?! it\b)|prerequisite|constraint|caveat|trade-?off)\b[^:]{0,40}:"
    r"|\b(?:because|by design|rather than|this (?:ensures|prevents|avoids)|(?:is|are) (?:simpler|safer))\b"
)
_NUMBERED = patterns.lazy(r"(?i)(?:\w+ )?\d+[.:)]")
_LONGEST_HEADING = 60
_CONTEXT_CHARACTERS = 900
_SECTION_CHARACTERS = 500
_SHORTEST = 5
_SHORTEST_POINT = 10
_MOST = 6


def read(plan: str, is_approved: bool = False) -> list[Excerpt]:
    document = Document(plan)
    headings = [passage for passage in document.passages if passage.form == "heading"]
    title = intent.plan_title(plan)
    sections = headings[1:] if title else headings
    found = list(_reasons(document, title, sections, is_approved))
    for excerpt in itertools.chain(_settled(document, title, sections), _rationales(document, title)):
        if len(found) == _MOST:
            break
        if not any(excerpt.quote in earlier.quote or earlier.quote in excerpt.quote for earlier in found):
            found.append(excerpt)
    return found


def _reasons(document: Document, title: str | None, sections: list[Passage], is_approved: bool) -> Iterator[Excerpt]:
    """Why it was wanted, with the way that it takes."""
    heading, quote = _section(document, sections, _REASONS, _CONTEXT_CHARACTERS)
    if heading and (point := _numbered_point(document, heading, sections)):
        # The problem of one point is a fault that was found, and not the reason for the whole plan.
        yield Excerpt("plan", "lesson", _name(document, point), quote, why=passages.plain(quote))
        return
    if not quote:
        quote = _outline(document, sections)
        # Unless the person said yes to just that, a summary of the change only repeats the goal.
        if not is_approved and passages.tells_the_change(passages.plain(quote)) and not passages.gives_a_reason(quote):
            return
    if passages.length(quote) < _SHORTEST:
        return
    _, approach = _section(document, sections, _APPROACH, _SECTION_CHARACTERS)
    words = passages.plain(f"{quote}\n\n{approach}" if approach not in quote else quote)
    yield Excerpt("plan", "decision", title or words, quote, why=words if title else None)


def _outline(document: Document, sections: list[Passage]) -> str:
    opening = [passage for passage in document.passages if not intent.is_plan(document.words(passage) + " ")]
    _, quote = _section(document, sections, _OUTLINE, _CONTEXT_CHARACTERS)
    return quote or document.run(opening, _SECTION_CHARACTERS)


def _numbered_point(document: Document, heading: Passage, sections: list[Passage]) -> Passage | None:
    point = document.above(heading)
    return point if point and point in sections and _NUMBERED.match(document.words(point)) else None


def _section(
    document: Document, sections: list[Passage], names: re.Pattern[str], characters: int
) -> tuple[Passage | None, str]:
    """The first with such a name that says something."""
    for heading in sections:
        if names.match(_name(document, heading)):
            quote = document.run(document.under(heading), characters)
            if passages.length(quote) >= _SHORTEST:
                return heading, quote
    return None, ""


def _rationales(document: Document, title: str | None) -> Iterator[Excerpt]:
    """A choice that is explained among the steps."""
    for passage in document.passages:
        if passage.form != "heading" and _RATIONALE.search(document.words(passage)):
            quote = document.run(document.with_its_list(passage), _SECTION_CHARACTERS)
            if passages.length(quote) >= _SHORTEST_POINT:
                words = passages.plain(quote)
                yield Excerpt("plan", "decision", f"{title}: {words}" if title else words, quote, place=passage.start)


def _settled(document: Document, title: str | None, sections: list[Passage]) -> Iterator[Excerpt]:
    for heading in sections:
        name = _name(document, heading)
        if (kind := _kind_settled(name)) is None:
            continue
        for place, quote in _points(document, heading):
            if passages.length(quote) >= _SHORTEST:
                subject = name
                if title:
                    subject = f"{title}: {name}" if "(" in name else f"{title} ({name.lower()})"
                yield Excerpt("plan", kind, f"{subject}: {passages.plain(quote)}", quote, place=place)


def _kind_settled(heading: str) -> str | None:
    if _DELIBERATE.search(heading):
        return "decision"
    if len(heading) > _LONGEST_HEADING:
        return None
    return next((kind for kind, names in _SETTLING if names.match(heading)), None)


def _points(document: Document, heading: Passage) -> list[tuple[int, str]]:
    """A list whose items each say something whole is several points, unless it is all one deliberate choice."""
    body = document.under(heading)
    is_list = all(item.form == "item" and item.level == 1 for item in body)
    is_one_choice = _DELIBERATE.search(document.words(heading))
    if is_list and not is_one_choice and all(passages.length(document.words(item)) >= _SHORTEST_POINT for item in body):
        return [(item.start, document.run([item], _SECTION_CHARACTERS)) for item in body]
    return [(heading.start, document.run(body, _SECTION_CHARACTERS))]


def _name(document: Document, heading: Passage) -> str:
    return document.words(heading).lstrip("0123456789. ").rstrip(":")
