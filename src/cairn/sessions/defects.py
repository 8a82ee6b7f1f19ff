"""A fault that a reply reports and does not say it mended."""

import re

from cairn.base import patterns
from cairn.sessions import prose, questions
from cairn.sessions.prose import Piece

_READ = 8000
_LONGEST_PASSAGE = 8  # sentences

_DIAGNOSIS = patterns.lazy(
    r"\broot cause(?: is\b|:| found\b|$)|\bthe (?:bug|(?:real|actual|underlying) (?:bug|problem|issue)) is\b"
    r"|\b(?:is|there's|here's) (?:a|the) (?:\w+ )?bug\b|\bthe fix (?:is to|would be)\b"
    r"|\bfound (?:a|an|the|one|two|three|\d+) (?:\w+ )?(?:bug|problem|issue)s?\b",
    re.IGNORECASE,
)
# Over a review's findings.
_HEADING = patterns.lazy(
    r"\W*(?:(?:critical|important|blocking)\b.*\b(?:bugs?|issues?|problems?|findings?|fix)\b|(?:critical|blocking)\W*$"
    r"|(?:bugs?|issues?|problems?)(?: found)?(?::|$)|(?:must|should) fix\b)",
    re.IGNORECASE,
)
_LEFT = patterns.lazy(
    r"\bstill (?:fails?|failing|broken|unfixed)\b|(?:\bnot|n't)(?: yet)?(?: been)? fix(?:ed)?\b"
    r"|\bneeds? (?:further|more) investigation\b",
    re.IGNORECASE,
)
# A test that fails without the change is the proof of a fix.
_WITHOUT_THE_CHANGE = patterns.lazy(r"(?i)\bfail\w* (?:without|before|on the old|(?:if|when) \w+ (?:revert|remove))")
_NOTICED = patterns.lazy(r"(?i)\b(?:noticed|found|spotted) (?:a|an|another) (?:[\w-]+ )?bug\b")
_UNTOUCHED = patterns.lazy(
    r"(?i)\b(?:left|leav(?:e|ing)|out of scope|separate(?:ly)?|unrelated|follow-up|remains?)\b"
    r"|(?:\bnot|n't) (?:fix|touch|change|address)"
)
_DISMISSED = patterns.lazy(
    r"\b(?:no|not an?) (?:\w+ )?(?:bug|issue|problem)s?\b|^none\b"
    r"|\b(?:already|now|and|i|i've|is|was) fixed\b|\bwon't fix\b",
    re.IGNORECASE,
)


def diagnosed(reply: str, characters: int) -> str | None:
    """For a turn that changed nothing, where any fault that it names is still there."""
    pieces = questions.without_closing(prose.pieces(reply[:_READ]))
    for piece in pieces:
        is_heading = piece.role == "heading" and _HEADING.match(piece.text)
        if is_heading or _DIAGNOSIS.search(piece.text) or _NOTICED.search(piece.text):
            return _passage([other for other in pieces if other.line >= piece.line], characters)
    return left(reply, characters)


def left(reply: str, characters: int) -> str | None:
    """For a turn that edited, where a cause is most likely that of what it mended. It has to say otherwise."""
    pieces = questions.without_closing(prose.pieces(reply[:_READ]))
    for position, piece in enumerate(pieces):
        passage = [other for other in pieces[position : position + _LONGEST_PASSAGE] if other.line == piece.line]
        if piece.role != "heading" and _says_it_is_left(passage):
            return _passage(passage, characters)
    return None


def _says_it_is_left(passage: list[Piece]) -> bool:
    first = passage[0].text
    if _NOTICED.search(first) and any(_UNTOUCHED.search(piece.text) for piece in passage):
        return True
    return bool(_LEFT.search(first)) and not _WITHOUT_THE_CHANGE.search(first)


def _passage(pieces: list[Piece], characters: int) -> str | None:
    """From the first piece to the end of its section."""
    told: list[Piece] = []
    for piece in pieces:
        if piece.role == "heading" and told:
            break
        if piece.role in ("sentence", "item", "detail"):
            told.append(piece)
    if not told or any(_DISMISSED.search(piece.text) for piece in told[:2]):
        return None
    return prose.opening(told, characters)
