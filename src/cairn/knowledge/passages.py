"""Markdown as a run of passages, so that a quotation starts and ends where its writer paused."""

import itertools
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from cairn.base import patterns, text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_SENTENCE_END = patterns.lazy(r"(?m)(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!^\d)(?<!  \d)[.!?][*_\")]*(?=\s)|[。！？]")
_LINE_MARKS = patterns.lazy(r"^[ \t>]*(?:#+ |[-*+•] |\d+[.)] )?")
_LINK = patterns.lazy(r"\[([^\][]*)\]\([^()\s]*\)")
_PLACEHOLDER = patterns.lazy(r"(?:^|\n)[ \t]*\[[^\][\n]*\]\Z")  # a last line that stands in for an image or the like
_REASON = patterns.lazy(
    r"(?i)\b(?:because|since|so\s+that|otherwise|rather\s+than|to\s+(?:avoid|prevent)|previously"
    r"|caused|rationale|by\s+design)\b|,\s+so\s"
)
_TELLS_THE_CHANGE = patterns.lazy(
    r"(?i)(?:also |this (?:commit |change )?)?(?:add|address|allow|chang|clean|consolidat|creat|delet|document|enabl"
    r"|extract|generat|implement|improv|introduc|mov|refactor|remov|renam|replac|simplif|support|updat)"
    r"(?:e?s|e?d|e|y|ie[sd])?\b|[^.]{0,60}\bnow\b"
)
_PLAIN_LEVEL = 7  # of a label in bold, which is below every heading


class Passage(NamedTuple):
    form: str  # heading, paragraph or item
    start: int
    end: int
    level: int = 0  # of a heading; of an item, how deep its list is

    @property
    def is_bold_line(self) -> bool:
        return self.form == "heading" and self.level == _PLAIN_LEVEL


class Document:
    """Code and tables are no passages, and a quotation never runs across them."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.passages = _passages(source)

    def words(self, passage: Passage) -> str:
        return plain(self.source[passage.start : passage.end])

    def under(self, heading: Passage) -> list[Passage]:
        later = self.after(heading)
        return list(itertools.takewhile(lambda other: other.form != "heading" or other.level > heading.level, later))

    def above(self, heading: Passage) -> Passage | None:
        """The heading that it comes under."""
        earlier = reversed(self.passages[: self.passages.index(heading)])
        return next((other for other in earlier if other.form == "heading" and other.level < heading.level), None)

    def with_its_list(self, passage: Passage) -> list[Passage]:
        if passage.form != "paragraph" or not self.words(passage).endswith(":"):
            return [passage]
        return [passage, *itertools.takewhile(lambda other: other.form == "item", self.after(passage))]

    def after(self, passage: Passage) -> list[Passage]:
        return self.passages[self.passages.index(passage) + 1 :]

    def run(self, passages: Sequence[Passage], characters: int) -> str:
        """The source's own text, from the first passage up to the next heading or code, in whole sentences."""
        prose = list(itertools.dropwhile(lambda passage: passage.form == "heading", passages))
        if not prose:
            return ""
        start, end = prose[0].start, prose[0].end
        for passage in prose[1:]:
            if passage.form == "heading" or self.source[end : passage.start].strip():
                break
            end = passage.end
        return whole_sentences(self.source[start:end], characters)


def whole_sentences(body: str, characters: int) -> str:
    """As much of its start as fits. A closing lead-in is left out, since what it announces is."""
    body = body.strip()
    if len(body) <= characters and not body.rstrip("*").endswith(":"):
        return body
    head = body[:characters]
    ends = [found.end() for found in _SENTENCE_END.finditer(head)]
    ends += [found.start() for found in re.finditer(r"(?<![:\s])(?<!:\*\*)\n(?=\n|\s*(?:[-*+]|\d+\.) )", head)]
    if ends:
        return head[: max(ends)].rstrip()
    return body if len(body) <= characters else head.rpartition(" ")[0] or head


def sentences(body: str) -> list[tuple[int, int]]:
    """Where each starts and ends."""
    return list(itertools.pairwise([0, *(found.end() for found in _SENTENCE_END.finditer(body)), len(body)]))


def plain(markdown: str) -> str:
    """On one line, without the marks of headings, lists, links and bold."""
    joined = ""
    follows_blank = False
    for line in markdown.split("\n"):
        marks = _LINE_MARKS.match(line)
        words = line[marks.end() if marks else 0 :].replace("**", "").strip()
        starts_anew = follows_blank or bool(marks and marks[0].strip(" \t>"))
        if joined and words:
            joined += "; " if starts_anew and joined[-1] not in ".:;,!?" else " "
        joined += words
        follows_blank = not words
    return text.one_line(_LINK.sub(r"\1", joined))


def tells_the_change(body: str) -> bool:
    """Whether it opens with what is done, and not with why."""
    return bool(_TELLS_THE_CHANGE.match(body))


def gives_a_reason(body: str) -> bool:
    return bool(_REASON.search(body))


def length(body: str) -> float:
    """In words. In a script without spaces, two characters say about as much as one."""
    wide = len(re.findall("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]", body))
    return len(body.split()) + wide / 2


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable(["inline", "lheading"])


def _passages(source: str) -> list[Passage]:
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", source)
    offsets = [0, *itertools.accumulate(map(len, lines))]
    found = []
    depth = 0
    for token in _parser().parse(source):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        if token.map is None or token.type not in ("heading_open", "paragraph_open"):
            continue
        start = offsets[token.map[0]]
        body = _PLACEHOLDER.sub("", source[start : offsets[token.map[1]]].rstrip())
        if token.type == "heading_open":
            found.append(Passage("heading", start, start + len(body), int(token.tag[1])))
        elif depth:
            found.append(Passage("item", start, start + len(body), depth))
        elif re.fullmatch(r"\*\*[^*\n]+\*\*:?", body):
            found.append(Passage("heading", start, start + len(body), _PLAIN_LEVEL))
        elif body:
            found.append(Passage("paragraph", start, start + len(body)))
    return found
