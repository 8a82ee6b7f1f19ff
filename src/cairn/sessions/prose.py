"""An agent's Markdown as whole sentences and list items, and those again as one line."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from cairn.base import patterns, text

FENCED = patterns.lazy(r"```.*?(?:```|\Z)", re.DOTALL)
# A rule, a table's ruler, a box's border, or a placeholder in brackets.
_DECORATION = patterns.lazy(r"\|[ :|-]*$|[-=_─]{3}|`?★|`─|\[[\w ]{1,30}\]$")
_BULLET = patterns.lazy(r"(?:[-*•]|(?P<number>\d{1,2})[.)])\s+")
# Code, a glob and a power are matched only so that they are kept as they are.
_MARK = patterns.lazy(r"(?P<kept>`[^`]*`|/\*\*/| \*\* )|\*\*|\[(?P<label>[^\[\]]{0,200})\]\([^()]{0,500}\)")
_WIDE = patterns.lazy("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_BOLD_LINE = patterns.lazy(r"\*\*[^*]+\*\*(?: \([^()]*\))?:?")
# Code and abbreviations are matched only so that their dots are passed over.
_BOUNDARY = patterns.lazy(r"`[^`]*`|\b(?:e\.g|i\.e|vs|etc)\.|(?:^|: )\d{1,2}\.|(?P<end>[.!?][\"”)]?(?=\s)|[。！？])")
_END_INSIDE = patterns.lazy(r"[.!?。！？](?!\Z)")  # far quicker to look for than a boundary
_ENDINGS = (*".!?…。！？", '."', ".)", ".”")
_LONGEST_LABEL = 5  # words
_LEAST_SHARE = 80  # characters

Role = Literal["sentence", "heading", "item", "detail", "row"]


class Piece(NamedTuple):
    text: str
    role: Role  # a `detail` is an item under another
    line: int
    number: int = 0  # in a numbered list

    @property
    def asks(self) -> bool:
        return self.text.endswith(("?", "？", "か。"))

    @property
    def leads_in(self) -> bool:
        return self.text.endswith((":", "："))

    @property
    def is_finished(self) -> bool:
        return self.text.endswith(_ENDINGS)

    @property
    def words(self) -> float:
        return length_in_words(self.text)

    @property
    def is_listed(self) -> bool:
        return self.role in ("item", "detail")


def pieces(markdown: str) -> list[Piece]:
    """Without code blocks and marks."""
    lines = FENCED.sub("", markdown).split("\n")
    return [piece for position, line in enumerate(lines) for piece in _of_line(line, position) if piece.text]


def _of_line(line: str, position: int) -> Iterator[Piece]:
    marked = line.strip().removeprefix("> ")
    if _DECORATION.match(marked):
        return
    plain = _without_marks(marked).lstrip("#").strip()
    bullet = _BULLET.match(plain)
    number = int(bullet["number"] or 0) if bullet else 0
    words = plain[bullet.end() :] if bullet else plain
    if marked.startswith("#") or _is_label(marked, words):
        yield Piece(words, "heading", position, number)
    elif marked.startswith("|"):
        cells = (cell.strip() for cell in plain.strip("|").split("|"))
        yield Piece(" · ".join(filter(None, cells)), "row", position)
    elif bullet:
        yield Piece(words, "detail" if line.startswith(("  ", "\t")) else "item", position, number)
    else:
        yield from (Piece(sentence, "sentence", position) for sentence in sentences(words))


def _without_marks(marked: str) -> str:
    if "**" not in marked and "](" not in marked:
        return marked
    return _MARK.sub(lambda found: found["kept"] or _without_marks(found["label"] or ""), marked)


def length_in_words(said: str) -> float:
    """In a script without spaces, two characters say about as much as a word."""
    if said.isascii():  # which spares compiling the pattern
        return len(said.split())
    return len(_WIDE.sub(" ", said).split()) + len(_WIDE.findall(said)) / 2


def words_in(said: str) -> list[str]:
    """In a script without spaces, each character."""
    return re.findall(r"\w+", _WIDE.sub(r" \g<0> ", said))


def _is_label(marked: str, words: str) -> bool:
    """A line in bold that is no sentence serves as a heading."""
    if not _BOLD_LINE.fullmatch(marked) or words.endswith(_ENDINGS):
        return False
    return words.endswith((":", "：")) or len(words.split()) <= _LONGEST_LABEL


def sentences(line: str) -> list[str]:
    """A dot ends one only before a space, so a file's name stays whole."""
    if not _END_INSIDE.search(line):
        return [line.strip()] if line.strip() else []
    ends = [found.end() for found in _BOUNDARY.finditer(line) if found["end"]]
    parts = (line[start:end].strip() for start, end in zip([0, *ends], [*ends, len(line)], strict=True))
    return list(filter(None, parts))


def joined(chosen: Iterable[Piece]) -> str:
    """On one line, with a semicolon where only a line's end parted two of them."""
    parts = [piece.text if piece.text.endswith((*_ENDINGS, *":：;,")) else piece.text + ";" for piece in chosen]
    return " ".join(parts).rstrip(";:：,")


def fitting(candidates: Iterable[Piece], characters: int) -> list[Piece]:
    """The first few, whole, and not ending on one that only leads in to the rest."""
    chosen: list[Piece] = []
    for piece in candidates:
        characters -= len(piece.text) + len("; ")
        if characters < 0:
            break
        chosen.append(piece)
    while chosen and chosen[-1].leads_in:
        chosen.pop()
    return chosen


def shortened(listed: list[Piece], characters: int) -> list[Piece]:
    """All of a short list, each with its share of the room; of a long one, the first few whole."""
    whole = fitting(listed, characters)
    share = characters // len(listed) - len("; ") if listed else 0
    if len(whole) == len(listed) or share < _LEAST_SHARE:
        return whole
    return [piece._replace(text=text.clip(piece.text, share)) for piece in listed]


def opening(candidates: list[Piece], characters: int) -> str:
    """As many as fit. One is cut only if whole ones would say next to nothing."""
    whole, everything = joined(fitting(candidates, characters)), joined(candidates)
    return whole if len(whole) > min(characters, len(everything)) // 4 else text.clip(everything, characters)
