"""What a version of a memory file says about itself, and whether two are alike."""

import re
from functools import cached_property

from cairn import patterns, private_spans, text
from cairn.errors import DamagedError
from cairn.git.repo import Repo
from cairn.memory import notation

# The host's types that are about the project. Any other may be about a person.
_SHARED_TYPES = frozenset({"feedback", "project", "reference"})
# A last line of defence: a file that says this near its top is personal however its frontmatter is damaged.
_SAYS_USER = patterns.lazy(r"[ \t]*+[\"']?type[\"']?[ \t]*+[:=][ \t]*+[\"']?user[\"']?[ \t]*+(#.*)?$", re.IGNORECASE)
_FEWEST_WORDS = 4
_SHORTEST_TELLING_LINE = 20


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
        opening = notation.lines((self.content or "")[:2000])[:15]
        says_user = any(_SAYS_USER.match(line.strip("\r\n\ufeff")) for line in opening)
        also = ["user"] if says_user or "user" in self._declared.other_types else []
        return frozenset([*self._declared.types, *also]) - _SHARED_TYPES

    @cached_property
    def problem(self) -> str | None:
        """Why there is no telling which parts of it are private."""
        if isinstance(self._frontmatter, notation.FrontmatterError):
            return f"has broken frontmatter ({self._frontmatter})"
        if any(not span.closed for span in private_spans.find(self.content or "")):
            return "has a <private> tag that is never closed"
        return None

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(notation.body_of(self.content or "").split())

    @cached_property
    def _lines(self) -> frozenset[str]:
        return frozenset(line.strip() for line in notation.body_of(self.content or "").splitlines())

    def resembles(self, other: "Reading") -> bool:
        """Whether one could have been made from the other: by a rename with an edit, a split or a join."""
        fewer, more = sorted((len(self._words), len(other._words)))
        if fewer < _FEWEST_WORDS:
            return bool(fewer) and self._words == other._words
        common = len(self._words & other._words)
        if common >= 0.8 * fewer and common >= 0.5 * more:
            return True
        copied = sum(len(line) for line in self._lines & other._lines if len(line) >= _SHORTEST_TELLING_LINE)
        return 2 * copied >= min(sum(map(len, self._lines)), sum(map(len, other._lines)))


class Readings:
    """Each blob is read once."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._known: dict[str, Reading] = {}

    def of(self, blob: str) -> Reading:
        if blob not in self._known:
            self._known[blob] = Reading(self._repo.objects.blob(blob))
        return self._known[blob]

    def are_alike(self, one: str, other: str) -> bool:
        """A blob that an earlier clone had is known only by its id."""
        try:
            return self.of(one).size > 0 and (one == other or self.of(one).resembles(self.of(other)))
        except DamagedError:
            return False
