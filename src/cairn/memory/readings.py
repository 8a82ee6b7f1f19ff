"""What a version of a memory file says about itself, and whether two are alike."""

import re
import zlib
from functools import cached_property
from typing import NamedTuple

from cairn.base import patterns, private_spans, text
from cairn.base.errors import DamagedError
from cairn.git.repo import Repo
from cairn.memory import notation

# The host's types that are about the project. Any other may be about a person.
_SHARED_TYPES = frozenset({"feedback", "project", "reference"})
# A last line of defence: a file that says this near its top is personal however its frontmatter is damaged.
_SAYS_USER = patterns.lazy(r"[ \t]*+[\"']?type[\"']?[ \t]*+[:=][ \t]*+[\"']?user[\"']?[ \t]*+(#.*)?$", re.IGNORECASE)
_TOP_CHARACTERS = 2000
_TOP_LINES = 15
_FEWEST_WORDS = 4
# How many of two files' words are the same, where they are alike.
_SHARE_OF_SHORTER = 0.8
_SHARE_OF_LONGER = 0.5
SHORTEST_TELLING_LINE = 20


class Outline(NamedTuple):
    """Checksums of a file's words and lines: enough to tell what is like it, once the file itself is gone."""

    words: frozenset[int]
    line_lengths: dict[int, int]

    def resembles(self, other: "Outline") -> bool:
        """Whether one could have been made from the other: by a rename with an edit, a split or a join."""
        return self._shares_words_with(other) or self._shares_lines_with(other)

    def _shares_words_with(self, other: "Outline") -> bool:
        fewer, more = sorted((len(self.words), len(other.words)))
        if fewer < _FEWEST_WORDS:
            return fewer > 0 and self.words == other.words
        common = len(self.words & other.words)
        return common >= _SHARE_OF_SHORTER * fewer and common >= _SHARE_OF_LONGER * more

    def _shares_lines_with(self, other: "Outline") -> bool:
        lengths = (self.line_lengths[line] for line in self.line_lengths.keys() & other.line_lengths.keys())
        copied = sum(length for length in lengths if length >= SHORTEST_TELLING_LINE)
        shorter = min(sum(self.line_lengths.values()), sum(other.line_lengths.values()))
        return copied > 0 and 2 * copied >= shorter


class Reading:
    def __init__(self, data: bytes) -> None:
        self.size = len(data)
        self.content = text.as_text(data)  # None for a file that is not text

    @cached_property
    def _frontmatter(self) -> notation.Declared | notation.FrontmatterError:
        try:
            return notation.declared(self.content or "")
        except notation.FrontmatterError as error:
            return error

    @property
    def _declared(self) -> notation.Declared:
        return self._frontmatter if isinstance(self._frontmatter, notation.Declared) else notation.Declared([], [], [])

    @property
    def names(self) -> list[str]:
        return self._declared.names

    @cached_property
    def unshared_types(self) -> frozenset[str]:
        """The types that it declares, other than the plainly shared ones."""
        opening = notation.lines((self.content or "")[:_TOP_CHARACTERS])[:_TOP_LINES]
        says_user = any(_SAYS_USER.match(line.strip("\r\n\ufeff")) for line in opening)
        types = frozenset(self._declared.types)
        if says_user or "user" in self._declared.other_types:
            types |= {"user"}
        return types - _SHARED_TYPES

    @cached_property
    def spans(self) -> list[private_spans.Span]:
        return private_spans.find(self.content or "")

    @cached_property
    def problem(self) -> str | None:
        """Why there is no telling which parts of it are private."""
        if isinstance(self._frontmatter, notation.FrontmatterError):
            return f"has broken frontmatter ({self._frontmatter})"
        if any(not span.closed for span in self.spans):
            return "has a <private> tag that is never closed"
        return None

    @property
    def is_legible(self) -> bool:
        return self.content is not None and self.problem is None

    @cached_property
    def body_lines(self) -> list[str]:
        return [line.strip() for line in notation.body_of(self.content or "").splitlines()]

    @cached_property
    def outline(self) -> Outline:
        words = {_checksum(word) for line in self.body_lines for word in line.split()}
        return Outline(frozenset(words), {_checksum(line): len(line) for line in self.body_lines})


class Readings:
    """Each blob is read once."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._known: dict[str, Reading] = {}
        self.remembered: dict[str, Outline] = {}  # for blobs that only an earlier clone had

    def of(self, blob: str) -> Reading:
        if blob not in self._known:
            self._known[blob] = Reading(self._repo.objects.blob(blob))
        return self._known[blob]

    def are_alike(self, blob: str, other: str) -> bool:
        try:
            if blob == other:
                return self.of(blob).size > 0
            return self._outline(blob).resembles(self._outline(other))
        except DamagedError:
            return False

    def _outline(self, blob: str) -> Outline:
        return self.remembered.get(blob) or self.of(blob).outline


def _checksum(piece: str) -> int:
    return zlib.crc32(piece.encode(errors="replace"))
