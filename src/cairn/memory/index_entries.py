"""An index as entries that can each stand alone on one line.

Every session's start reads it, which leaves no time to import a Markdown parser. Nor is it always Markdown.
"""

import re
from collections.abc import Iterator

from cairn.base import patterns
from cairn.memory import notation
from cairn.memory.withheld import Line

_HEADING = patterns.lazy(r"(#{1,6})[ \t]+(.*)")
_UNDERLINE = patterns.lazy(r"={2,}|-{2,}")
_BULLET = patterns.lazy(rf"\A(?:(?:[-*+]|\d+[.)])\s+|[{notation.TYPED_BULLETS}]\s*)")
_FILE_NAME = patterns.lazy(r"[`*]*+[^\s`*]+\.md\b")
_FENCE = patterns.lazy(r"(`{3,}+(?!.*`)|~{3,})")
_TABLE_RULE = patterns.lazy(r"(?=.*\|)(?=.*-)[-|: \t]+")
_DEFINITION = patterns.lazy(r"\[(?!\^)([^\]]+)\]:\s*(<[^>]+>|\S+)(?:\s+[\"'(].*)?")
_REFERENCE = patterns.lazy(r"\[([^\[\]]+)\]\[([^\[\]]*)\]")
# A heading that only says what the file is.
_TITLE = patterns.lazy(r"(?i)(?:.*\b)?(?:memory|memories|index|notes)(?:\.md)?|memory(?: (?:for|of|[-–—])|:) .*")


def of(lines: list[Line]) -> Iterator[Line]:
    """One that links to no file is given its headings."""
    headings: dict[int, Line] = {}
    for level, piece in _pieces(_with_inline_links(_loaded(lines))):
        if level:
            is_title = level == 1 and _TITLE.fullmatch(piece.text)
            headings = {above: heading for above, heading in headings.items() if above < level}
            if notation.targets(piece.text):
                yield piece
            elif not is_title:
                headings[level] = piece
        elif notation.targets(piece.text):
            yield piece
        elif re.search(r"\w", piece.text):
            # A line that the team gets must not carry the words of one that it does not.
            shown = [heading.text.rstrip(":") for heading in headings.values() if piece.is_held or not heading.is_held]
            yield piece._replace(text=": ".join([*shown, piece.text]))


def _loaded(lines: list[Line]) -> list[Line]:
    whole = "".join(line.text.rstrip("\r\n") + "\n" for line in lines)
    loaded = notation.blanked(whole).split("\n")
    return [line._replace(text=words) for line, words in zip(lines, loaded, strict=False)]


def _with_inline_links(lines: list[Line]) -> list[Line]:
    """`[A][1]` becomes `[A](a.md)`, and the line that defines `[1]` goes."""
    targets = {}
    kept = []
    for line in lines:
        definition = _DEFINITION.fullmatch(line.text.strip())
        if definition is None:
            kept.append(line)
        elif not line.is_held:
            targets[definition[1].lower()] = definition[2]

    def inline(reference: re.Match[str]) -> str:
        target = targets.get((reference[2] or reference[1]).lower())
        return f"[{reference[1]}]({target})" if target else reference[0]

    return [line._replace(text=_REFERENCE.sub(inline, line.text)) for line in kept]


def _pieces(lines: list[Line]) -> list[tuple[int, Line]]:
    """Each with its level as a heading, or 0. Wrapped prose is joined up, and so are the lines of a fence."""
    pieces: list[tuple[int, list[Line]]] = []
    fence = None
    is_open = False
    for line, following in zip(lines, [*lines[1:], Line("", False)], strict=False):
        words, below = " ".join(line.text.split()), following.text.strip()
        goes_on = is_open and line.is_held == pieces[-1][1][-1].is_held
        level = 0
        mark = _FENCE.match(words)
        if mark and (fence is None or words.startswith(fence)):
            fence = None if fence else mark[1]
            words = ""
        elif fence and not words:
            continue
        elif fence:
            words = f"`{words}`"
        elif heading := _HEADING.fullmatch(words):
            level, words = len(heading[1]), heading[2].rstrip("# ")
        elif _UNDERLINE.fullmatch(words) or _TABLE_RULE.fullmatch(words) or _is_table_header(words, below):
            words = ""
        elif _begins_entry(words):
            words, goes_on = _BULLET.sub("", words), False
        elif not goes_on and _UNDERLINE.fullmatch(below):
            level = 1 if below.startswith("=") else 2
        if words and goes_on and not level:
            pieces[-1][1].append(line._replace(text=words))
        elif words:
            pieces.append((level, [line._replace(text=words)]))
        is_open = bool(words) and not level
    return [(level, Line(" ".join(line.text for line in piece), piece[0].is_held)) for level, piece in pieces]


def _is_table_header(words: str, below: str) -> bool:
    return "|" in words and bool(_TABLE_RULE.fullmatch(below))


def _begins_entry(words: str) -> bool:
    return bool(_BULLET.match(words) or words.startswith("|") or _FILE_NAME.match(words) or notation.targets(words))
