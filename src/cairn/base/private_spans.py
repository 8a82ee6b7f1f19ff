"""Find `<private>...</private>` spans, and tell them from text that only mentions the tag in code quotes."""

import bisect
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cairn.base import patterns

_TAG = patterns.lazy(r"<private(?:\s[^<>]*)?>|</private\s*>", re.IGNORECASE)
_LINE = patterns.lazy(r"[^\r\n]+")
_FENCE = patterns.lazy(r"[ \t>]*+(`{3,}+(?![^`]*`)|~{3,})")
_BACKTICKS = patterns.lazy(r"`+")
_EXAMPLE_CONTENT = ("", "...", "…", "text")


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
    opening, depth = None, 0
    for number, tag in enumerate(tags):
        if opening is None:
            if tag.opens and not _is_mention(text, tag, tags[number + 1 : number + 2]):
                opening, depth = tag, 1
        # Otherwise a tag in other code is a mention inside the span.
        elif tag.code in (None, opening.code) or _ends_across_quotes(text, opening, tag, tags[number + 1 : number + 2]):
            depth += 1 if tag.opens else -1
            if depth == 0:
                spans.append(Span(opening.start, tag.end, closed=True))
                opening = None
    if opening:
        spans.append(Span(opening.start, len(text), closed=False))
    return spans


def replace(text: str, replacement: Callable[[str], str]) -> str:
    pieces, position = [], 0
    for span in find(text):
        pieces += [text[position : span.start], replacement(text[span.start : span.end])]
        position = span.end
    return "".join(pieces) + text[position:]


def cut(text: str) -> str:
    return replace(text, lambda _: "") if "<" in text else text


def lines_inside(text: str) -> list[str]:
    inner = (_TAG.sub("", text[span.start : span.end]) for span in find(text))
    return [line.strip() for content in inner for line in content.splitlines() if len(line.strip()) > 3]


def what_is_cut(text: str) -> str | None:
    """A remark for the text's writer, if storing it loses anything."""
    spans = find(text)
    if not spans:
        return None
    if spans[-1].closed:
        return "what is inside <private> tags was left out"
    return "all after a <private> tag that is never closed was left out; to mention the tag, put it in backticks"


def _is_mention(text: str, opening: _Tag, following: list[_Tag]) -> bool:
    """A whole span inside code is still private: it may well be a command with a password."""
    if opening.code is None:
        return False
    if not following or following[0].opens:
        return True
    if following[0].code not in (None, opening.code):
        return _encloses_nothing(text, opening) and _encloses_nothing(text, following[0])
    return following[0].start - opening.end < 10 and text[opening.end : following[0].start].strip() in _EXAMPLE_CONTENT


def _ends_across_quotes(text: str, opening: _Tag, tag: _Tag, following: list[_Tag]) -> bool:
    """Whether a span that began in one stretch of code ends in another. A later closing tag has the better claim."""
    if opening.code is None or tag.opens or (following and not following[0].opens):
        return False
    return not _encloses_nothing(text, tag)


def _encloses_nothing(text: str, tag: _Tag) -> bool:
    """For a tag in code: it is a word of its own, as in `grep <private> f`, or a string, as in `find("<private>")`."""
    before, after = text[tag.start - 1 : tag.start], text[tag.end : tag.end + 1]
    inner = after if tag.opens else before
    return inner.isspace() or inner == "`" or (before == after and inner in ('"', "'", "/"))


def _tags(text: str) -> Iterator[_Tag]:
    """Without those that stand alone in code quotes."""
    found = list(_TAG.finditer(text))
    borders = [position for stretch in _code(text) for position in stretch] if found else []
    for tag in found:
        stretch, in_code = divmod(bisect.bisect(borders, tag.start()), 2)
        stands_alone = text[tag.start() - 1 : tag.start()] == text[tag.end() : tag.end() + 1] == "`"
        if not (in_code and stands_alone):
            yield _Tag(tag.start(), tag.end(), not tag[0].startswith("</"), stretch if in_code else None)


def _code(text: str) -> Iterator[tuple[int, int]]:
    """Where Markdown has code. A fence or a quote that is never closed is none."""
    fence, fence_start = None, 0
    for line in _LINE.finditer(text):
        mark = _FENCE.match(line[0])
        if fence is None and mark:
            fence, fence_start = mark[1], line.end()
        elif fence is None:
            yield from _quoted(text, line.start(), line.end())
        elif mark and mark[1].startswith(fence):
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
