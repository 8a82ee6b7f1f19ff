"""The question or offer that a reply ends on, with what it refers to."""

import re
from typing import NamedTuple

from cairn.base import patterns, text
from cairn.sessions import prose
from cairn.sessions.prose import Piece

_READ = 8000
_CHARACTERS = 900
_OPTION_CHARACTERS = 150
_LEAD_CHARACTERS = 320
_MOST_OPTIONS = 6
# In words: a longer question says by itself what it is about.
_SELF_EXPLAINING = 16
# A recommendation may follow the question.
_MOST_SENTENCES_AFTER = 2

_OFFER = patterns.lazy(
    r"(?:would you like|do you want|want me to|sh(?:all|ould) i)\b.{0,80}:$|let me know (?:which|whether)\b"
    r"|let me know if you(?:'d| would)? (?:like|want) me to\b|if you(?:'d)? (?:like|want|prefer), i can\b"
    r"|(?:i can|ready (?:for|to))\b.{0,200}\b(?:if|when(?:ever)?) you(?:'d|'re)? (?:like|want|prefer|ready)\b",
    re.IGNORECASE,
)
_COURTESY = patterns.lazy(r"anything else|how can i help|does (?:that|this) (?:help|answer|make)", re.IGNORECASE)
_NAMES_A_LIST = patterns.lazy(
    r"\b(?:which|options?|approach(?:es)?|these|those|them|either|prefer|items?)\b|#\d|\(\d\)", re.IGNORECASE
)
# Not a remark on one, such as "Option 1 is simpler".
_OPTION = patterns.lazy(r"(?:option|approach) (?P<name>\w)\b(?! \w)", re.IGNORECASE)
_OFFERS_WORK = patterns.lazy(r"\b(?:me to|sh(?:all|ould) (?:i|we)|i can)\b", re.IGNORECASE)
_YES_OR_NO = patterns.lazy(r"(?:would|should|do|does|is|are|can|want|ready|any|sounds?)\b", re.IGNORECASE)
_POINTS_BACK = patterns.lazy(r"\b(?:it|this|that|them|these|those)\b", re.IGNORECASE)
_COMMIT = patterns.lazy(r"\bcommit\b", re.IGNORECASE)


class Question(NamedTuple):
    asks: str
    lead: str = ""  # what was said just before it
    options: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return text.clip(" ".join(filter(None, (self.lead, self.asks, "; ".join(self.options)))), _CHARACTERS)

    @property
    def offer(self) -> str:
        """Without its lead, unless it only points at that."""
        return self.text if _POINTS_BACK.search(self.asks) and not self.options else self._replace(lead="").text

    def option_named_in(self, answer: str) -> str | None:
        numbers = re.findall(r"(?<![\w.])\d\b", answer)
        if len(numbers) != 1:
            return None
        return next((each for each in self.options if re.match(rf"(?:\w+ )?{numbers[0]}\b", each)), None)

    @property
    def offers_work(self) -> bool:
        return bool(_OFFERS_WORK.search(self.asks)) and not self.offers_to_commit

    @property
    def invites_work(self) -> bool:
        """Whether a go-ahead or a choice in answer to it would start some."""
        return self.offers_work or bool(self.options)

    @property
    def offers_to_commit(self) -> bool:
        return not self.options and bool(_COMMIT.search(self.asks))


def closing(reply: str) -> Question | None:
    pieces = prose.pieces(reply[-_READ:])
    start = _start(pieces)
    if start is None or _COURTESY.search(pieces[start].text):
        return None
    before, ending = pieces[:start], pieces[start:]
    if ending[0].is_listed:
        return Question("", _lead(before), _as_options(ending))
    asks = prose.joined(piece for piece in ending if not piece.is_listed)
    if options := _as_options([piece for piece in ending if piece.is_listed]):
        return Question(asks + ":" if ending[0].leads_in else asks, options=options)
    if Question(asks).offers_to_commit:
        return Question(asks)
    if _may_mean_a_list(asks, before) and (options := _options_among(before)):
        is_same_paragraph = before[-1].line == ending[0].line
        return Question(asks, _lead(before) if is_same_paragraph else "", options)
    return Question(asks, _lead(before) if len(asks.split()) < _SELF_EXPLAINING else "")


def _may_mean_a_list(asks: str, before: list[Piece]) -> bool:
    """In any language, a short question right under a numbered list is about it, unless it asks for a yes or a no."""
    if _NAMES_A_LIST.search(asks):
        return True
    is_under_numbers = bool(before) and before[-1].is_listed and bool(before[-1].number)
    is_closed = _YES_OR_NO.match(asks) or _OFFERS_WORK.search(asks)
    return is_under_numbers and not is_closed and prose.length_in_words(asks) < _SELF_EXPLAINING


def closing_question(reply: str) -> str | None:
    question = closing(reply)
    return question.text if question else None


def without_closing(pieces: list[Piece]) -> list[Piece]:
    return pieces[: _start(pieces)]


def _start(pieces: list[Piece]) -> int | None:
    """Where the closing question begins: in the last paragraph, or above the list that the reply ends with."""
    end = len(pieces)
    while end and pieces[end - 1].is_listed:
        end -= 1
    last_line = [position for position in range(end) if pieces[position].line == pieces[end - 1].line]
    for position in last_line[-1 - _MOST_SENTENCES_AFTER :]:
        piece = pieces[position]
        is_prose = piece.role == "sentence" or end < len(pieces)
        if is_prose and (piece.asks or _OFFER.match(piece.text)):
            return position
    # A list of questions.
    asking = [position for position in range(end, len(pieces)) if pieces[position].asks]
    return asking[0] if asking and pieces[-1].asks else None


def _lead(before: list[Piece]) -> str:
    """The last sentences of the paragraph before the question."""
    said = [piece for piece in before[-3:] if not piece.leads_in and piece.role != "heading"]
    if not said or said[-1].role != "sentence":
        return ""
    paragraph = [piece for piece in said if piece.line == said[-1].line]
    return prose.joined(reversed(prose.fitting(reversed(paragraph), _LEAD_CHARACTERS)))


def _options_among(before: list[Piece]) -> tuple[str, ...]:
    """What is called an option; else the last numbered list; else a list that stands right above."""
    named = [(piece, found["name"]) for piece in before if (found := _OPTION.match(piece.text))]
    starts = [position for position, (_, name) in enumerate(named) if name in "1Aa"]
    if starts and len(named) - starts[-1] > 1:
        return _as_options([piece for piece, _ in named[starts[-1] :]])
    start = len(before)
    while start and before[start - 1].is_listed:
        start -= 1
    if start < len(before) and not any(piece.number for piece in before[start:]):
        return _as_options(before[start:])
    numbered = [piece for piece in before if piece.number and piece.role != "detail"]
    starts = [position for position, piece in enumerate(numbered) if piece.number == 1]
    return _as_options(numbered[starts[-1] :]) if starts else ()


def _as_options(listed: list[Piece]) -> tuple[str, ...]:
    outermost = [piece for piece in listed if piece.role != "detail"] or listed
    options = []
    for piece in outermost[:_MOST_OPTIONS]:
        words = text.clip(piece.text.rstrip(":"), _OPTION_CHARACTERS)
        options.append(f"{piece.number}. {words}" if piece.number else words)
    return (*options, "…") if len(outermost) > _MOST_OPTIONS else tuple(options)
