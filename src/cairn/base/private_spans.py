"""Find `<private>...</private>` spans, and tell them from text that only mentions the tag in code quotes."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cairn.base import patterns

_TAG = patterns.lazy(r"<private(?:\s[^<>]*)?>|</private\s*>", re.IGNORECASE)
_LINE = patterns.lazy(r"[^\r\n]+")
_FENCE = patterns.lazy(r"[ \t>]*+(?P<fence>`{3,}+(?![^`]*`)|~{3,})")
_BACKTICKS = patterns.lazy(r"`+")
_EXAMPLE_CONTENT = ("", "...", "…", "text")
_LONGEST_EXAMPLE = 9
_SHORTEST_PRIVATE_LINE = 4


class Span(NamedTuple):
    start: int
    end: int
    closed: bool


class _Tag(NamedTuple):
    start: int
    end: int
    opens: bool
    code: int | None  # which stretch of code it is in


def find(text: str) -> list[Span]:
    """The spans, in order. One that is never closed runs to the end."""
    tags = list(_tags(text))
    spans: list[Span] = []
    opening = None
    depth = 0
    for tag, following in itertools.zip_longest(tags, tags[1:]):
        if opening is None:
            if tag.opens and not _is_mention(text, tag, following):
                opening = tag
                depth = 1
        # Otherwise a tag in other code is a mention inside the span.
        elif tag.code in (None, opening.code) or _ends_across_quotes(text, opening, tag, following):
            depth += 1 if tag.opens else -1
            if depth == 0:
                spans.append(Span(opening.start, tag.end, closed=True))
                opening = None
    if opening:
        spans.append(Span(opening.start, len(text), closed=False))
    return spans


def replace(text: str, replacement: Callable[[str], str]) -> str:
    pieces = []
    position = 0
    for span in find(text):
        pieces += [text[position : span.start], replacement(text[span.start : span.end])]
        position = span.end
    return "".join(pieces) + text[position:]


def cut(text: str) -> str:
    return replace(text, lambda _: "") if "<" in text else text


def lines_inside(text: str) -> list[str]:
    inner = (_TAG.sub("", text[span.start : span.end]) for span in find(text))
    lines = (line.strip() for content in inner for line in content.splitlines())
    return [line for line in lines if len(line) >= _SHORTEST_PRIVATE_LINE]


def what_is_cut(text: str) -> str | None:
    """A remark for the text's writer, if storing it loses anything."""
    spans = find(text)
    if not spans:
        return None
    if spans[-1].closed:
        return "what is inside <private> tags was left out"
    return "all after a <private> tag that is never closed was left out; to mention the tag, put it in backticks"


def _is_mention(text: str, opening: _Tag, following: _Tag | None) -> bool:
    """A whole span inside code is still private: it may well be a command with a password."""
    if opening.code is None:
        return False
    if following is None or following.opens:
        return True
    if following.code not in (None, opening.code):
        return _encloses_nothing(text, opening) and _encloses_nothing(text, following)
    is_short = following.start - opening.end <= _LONGEST_EXAMPLE
    return is_short and text[opening.end : following.start].strip() in _EXAMPLE_CONTENT


def _ends_across_quotes(text: str, opening: _Tag, tag: _Tag, following: _Tag | None) -> bool:
    """Whether a span that began in one stretch of code ends in another. A later closing tag has the better claim."""
    if opening.code is None or tag.opens or (following and not following.opens):
        return False
    return not _encloses_nothing(text, tag)


def _encloses_nothing(text: str, tag: _Tag) -> bool:
    """For a tag in code: it is a word of its own, as in `grep <private> f`, or a string, as in `find("<private>")`."""
    before, after = _neighbours(text, tag.start, tag.end)
    inner = after if tag.opens else before
    return inner.isspace() or inner == "`" or (before == after and inner in ('"', "'", "/"))


def _neighbours(text: str, start: int, end: int) -> tuple[str, str]:
    """The characters before and after a stretch, or nothing at an end of the text."""
    return text[start - 1 : start], text[end : end + 1]


def _tags(text: str) -> Iterator[_Tag]:
    """Without those that stand alone in code quotes."""
    matches = list(_TAG.finditer(text))
    if not matches:
        return
    borders = [position for stretch in _code(text) for position in stretch]
    for match in matches:
        start, end = match.span()
        stretch, in_code = divmod(bisect.bisect(borders, start), 2)
        stands_alone = _neighbours(text, start, end) == ("`", "`")
        if not (in_code and stands_alone):
            yield _Tag(start, end, opens=not match[0].startswith("</"), code=stretch if in_code else None)


def _code(text: str) -> Iterator[tuple[int, int]]:
    """Where Markdown has code. A fence or a quote that is never closed is none."""
    fence = None
    fence_start = 0
    for line in _LINE.finditer(text):
        mark = _FENCE.match(line[0])
        if fence is None and mark:
            fence = mark["fence"]
            fence_start = line.end()
        elif fence is None:
            yield from _quoted(text, line.start(), line.end())
        elif mark and mark["fence"].startswith(fence):
            fence = None
            yield fence_start, line.start()


def _quoted(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A run of backticks is closed by the next run of the same length."""
    runs = list(_BACKTICKS.finditer(text, start, end))
    partners: dict[int, int] = {}
    latest: dict[str, int] = {}
    for number, run in enumerate(runs):
        if run[0] in latest:
            partners[latest[run[0]]] = number
        latest[run[0]] = number
    number = 0
    while number < len(runs):
        if number in partners:
            yield runs[number].end(), runs[partners[number]].start()
        number = partners.get(number, number) + 1
