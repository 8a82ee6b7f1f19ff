"""What a reply says was done."""

import re

from cairn.base import patterns
from cairn.sessions import prose, questions
from cairn.sessions.prose import Piece

SUMMARY_CHARACTERS = 300
_READ = 8000
_SUMMARY_READ = 6000
# In words: fewer only name a file or a topic; and say nothing without the code that follows.
_SHORTEST_ITEM = 3
_SHORTEST_LEAD = 8

# Sentences about the reply itself, and applause.
_FILLER = patterns.lazy(
    r"(?:now )?(?:here(?:'s| is| are)|let me|i (?:now )?(?:have|see) (?:a|the) (?:full|complete|clear) picture)\b"
    r"|(?:(?:final )?summary(?: of [\w ]{1,30})?|changes made|perfect|excellent|great|good (?:question|context))\W*$",
    re.IGNORECASE,
)
_CLAIMS_DONE = patterns.lazy(r"\ball\b[^.\n]{0,60}\b(?:complete|completed|done|finished)\b|^done\b", re.IGNORECASE)


def summary(reply: str) -> str:
    """The start of a reply as plain prose. The team gets this, so it never reaches further in, as `outcome` does."""
    everything = [piece for piece in prose.pieces(reply[:_SUMMARY_READ]) if piece.role != "heading"]
    return prose.opening(_statements(everything) or everything, SUMMARY_CHARACTERS)


def outcome(reply: str, characters: int) -> str:
    """A few whole sentences. An agent puts its conclusions in prose, and the inventory in lists and tables."""
    everything = prose.pieces(reply[:_READ])
    body = questions.without_closing(everything)
    told = _statements(body)
    chosen = prose.fitting(_narrative(told), characters)
    length = len(prose.joined(chosen))
    if length < characters // 3:
        inventory = [piece for piece in _inventory(body, told) if piece not in chosen]
        chosen = sorted([*chosen, *prose.shortened(inventory, characters - length)], key=lambda piece: piece.line)
    return prose.opening(chosen or told or body or everything, characters)


def _statements(pieces: list[Piece]) -> list[Piece]:
    """A question, with its choices, is shown as the next step while it is open, and is noise afterwards."""
    found = []
    is_choice = False
    for piece in pieces:
        is_choice = is_choice if piece.is_listed else piece.asks
        if piece.role != "heading" and not (is_choice or piece.asks or _is_filler(piece)):
            found.append(piece)
    return found


def _is_filler(piece: Piece) -> bool:
    _, _, after_colon = piece.text.partition(": ")
    return bool(_FILLER.match(piece.text)) and not after_colon


def _narrative(told: list[Piece]) -> list[Piece]:
    """The sentences, each with the list that completes it."""
    found: list[Piece] = []
    is_completing = False
    for piece, following in zip(told, [*told[1:], None], strict=False):
        if piece.role != "sentence":
            is_completing = is_completing and _is_right_under(piece, found[-1])
            if is_completing:
                found.append(piece)
            continue
        is_completing = piece.leads_in and following is not None and _is_right_under(following, piece)
        if is_completing or piece.is_finished or (not piece.leads_in and piece.words >= _SHORTEST_ITEM):
            found.append(piece)
        elif piece.leads_in and piece.words >= _SHORTEST_LEAD:  # it led in to code or a table
            found.append(piece._replace(text=piece.text.rstrip(":：")))
    return found


def _is_right_under(piece: Piece, above: Piece) -> bool:
    return piece.is_listed and piece.line - above.line <= len("\n\n")


def _inventory(body: list[Piece], told: list[Piece]) -> list[Piece]:
    """Numbered headings name all the changes in the room that the details of one would take."""
    headings = [piece for piece in body if piece.role == "heading" and piece.number and piece.words >= _SHORTEST_ITEM]
    if len(headings) > 1:
        return headings
    items = [piece for piece in told if piece.is_listed and not piece.leads_in and piece.words >= _SHORTEST_ITEM]
    if items:
        return items
    rows = [piece for piece in told if piece.role == "row"][1:]  # without the header
    return [told[0], *rows] if rows and told[0].leads_in else rows


def progress(narration: str, characters: int) -> str:
    """What an agent at work says it has reached, without what it is about to do."""
    reached = [piece for piece in _statements(prose.pieces(narration)) if piece.is_finished]
    return prose.opening(reached, characters)


def claims_completion(reply: str) -> bool:
    return bool(_CLAIMS_DONE.search(reply[:300]))
