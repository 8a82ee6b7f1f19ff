"""Find `<private>...</private>` spans, and tell them from text that only mentions the tag in code quotes."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cairn.base import patterns

_TAG = patterns.lazy(r"<private(?:\s[^<>]*)?>|</private\s*>", re.IGNORECASE)
_TAG_LINE = patterns.lazy(r"(?<![^\r\n])[ \t>]*+(?P<tag><[^<>\r\n]*+>)[ \t]*+(?![^\r\n])")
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
    has_own_line: bool
    has_own_quotes: bool


class _Mentions:
    """The opening tags that were taken for text. A closing tag that is left over may show that one was not."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._first: _Tag | None = None
        self.first_unpaired: _Tag | None = None  # a mention only because another opening tag came next
        self._partners: set[_Tag] = set()

    def add(self, tag: _Tag, following: _Tag | None) -> None:
        self._first = self._first or tag
        if following and not following.opens:
            self._partners.add(following)
        elif not self._stands_alone(tag):
            self.first_unpaired = self.first_unpaired or tag

    def opener_of(self, closing: _Tag) -> _Tag | None:
        if closing.code is None:
            return self._first
        if closing in self._partners or self._stands_alone(closing):
            return None
        return self.first_unpaired

    def _stands_alone(self, tag: _Tag) -> bool:
        return tag.has_own_quotes or _is_string(self._text, tag)


def find(text: str) -> list[Span]:
    """The spans, in order. One that is never closed runs to the end."""
    tags = list(_tags(text))
    unquoted = [tag for tag in tags if not tag.has_own_quotes]
    successors = dict(itertools.pairwise(unquoted))
    spans: list[Span] = []
    opening = None
    mentions = _Mentions(text)
    depth = 0
    for tag in tags:
        following = successors.get(tag)
        if opening is None:
            if tag.opens and _is_mention(text, tag, following):
                mentions.add(tag, following)
            elif tag.opens:
                opening = tag
                depth = 1
            elif mention := mentions.opener_of(tag):
                _close(spans, mention, tag)
        elif tag.has_own_quotes:
            continue
        # Otherwise a tag in other code is a mention inside the span.
        elif tag.code in (None, opening.code) or _ends_across_quotes(text, opening, tag, following):
            depth += 1 if tag.opens else -1
            if depth == 0:
                is_sure = opening.code in (None, tag.code)
                _close(spans, opening if is_sure else mentions.first_unpaired or opening, tag)
                opening = None
    if opening:
        spans.append(Span(opening.start, len(text), closed=False))
    return spans


def _close(spans: list[Span], opening: _Tag, closing: _Tag) -> None:
    while spans and spans[-1].end > opening.start:
        spans.pop()
    spans.append(Span(opening.start, closing.end, closed=True))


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
    if opening.code is None or opening.has_own_line:
        return False
    if opening.has_own_quotes or following is None or following.opens:
        return True
    if following.code not in (None, opening.code):
        return _is_string(text, opening) and _is_string(text, following)
    is_short = following.start - opening.end <= _LONGEST_EXAMPLE
    return is_short and text[opening.end : following.start].strip() in _EXAMPLE_CONTENT


def _ends_across_quotes(text: str, opening: _Tag, tag: _Tag, following: _Tag | None) -> bool:
    """Whether a span that began in one stretch of code ends in another. A later closing tag has the better claim."""
    if opening.code is None or tag.opens or (following and not following.opens):
        return False
    # A word of its own, as in `grep </private> f`, may be a mention. The span then stays open, which is reported.
    before, _ = _neighbours(text, tag.start, tag.end)
    return tag.has_own_line or not (before.isspace() or before == "`" or _is_string(text, tag))


def _is_string(text: str, tag: _Tag) -> bool:
    """As in `find("<private>")`."""
    before, after = _neighbours(text, tag.start, tag.end)
    return before == after and before in ('"', "'", "/")


def _neighbours(text: str, start: int, end: int) -> tuple[str, str]:
    """The characters before and after a stretch, or nothing at an end of the text."""
    return text[start - 1 : start], text[end : end + 1]


def _tags(text: str) -> Iterator[_Tag]:
    matches = list(_TAG.finditer(text))
    if not matches:
        return
    borders = [position for stretch in _code(text) for position in stretch]
    with_own_line = {line.start("tag") for line in _TAG_LINE.finditer(text)}
    for match in matches:
        start, end = match.span()
        stretch, in_code = divmod(bisect.bisect(borders, start), 2)
        yield _Tag(
            start,
            end,
            opens=not match[0].startswith("</"),
            code=stretch if in_code else None,
            has_own_line=start in with_own_line,
            has_own_quotes=bool(in_code) and _neighbours(text, start, end) == ("`", "`"),
        )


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
