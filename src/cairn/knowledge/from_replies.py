"""A cause that a turn's final reply states. Earlier prose is not read, since it is full of guesses."""

import itertools
from collections.abc import Iterator

from cairn.base import patterns
from cairn.knowledge import passages
from cairn.knowledge.excerpts import Excerpt
from cairn.knowledge.passages import Document, Passage

_FAULT = r"(?:(?:real|actual|underlying|root|core|main|key|original) )?(?:bug|issue|problem|cause|culprit)"
_HEADING = patterns.lazy(rf"(?i)(?:the )?{_FAULT}(?: found| identified| analysis)?\W*$|what (?:went wrong|happened)")
# The cause follows such a sentence.
_ANNOUNCEMENT = patterns.lazy(
    rf"(?i)\W*(?:(?:i )?(?:think i )?(?:found|see|there's|here's) (?:it|the {_FAULT})|{_FAULT} found|there it is"
    rf"|the {_FAULT} is (?:now )?(?:clear|confirmed)(?: now)?)\W*$"
)
# Such a sentence is the cause.
_STATEMENT = patterns.lazy(
    rf"(?im)^\W*(?:the )?{_FAULT}\**:"
    rf"|\bthe {_FAULT}(?: here)? (?:was|is)\b(?! (?:now |already )?(?:fixed|resolved|gone|closed|the same))"
    r"|\b(?:was|were|is) caused by|\bturn(?:s|ed) out\b|\b(?:fail|happen|occurr?|br[eo]a?ke?|crash)\w* because"
)
# After a change, so is a sentence that gives something that does not work as the reason for it.
_REASON = patterns.lazy(r"(?i)\b(?:because|since|otherwise)\b|, so ")
_LIMIT = patterns.lazy(r"(?i)\b(?:(?:does|do|did|ca|wo|could|was)n't|(?:does|did) not|cannot|ignores|silently)\b")
# Every such sentence or heading has one of these. Most replies have none, which is quickly seen.
_SIGNS = (
    *("bug", "issue", "problem", "cause", "culprit", "found it", "there it is", "turns out", "turned out", "what "),
    *("since", ", so ", "otherwise"),
)
_GUESS = patterns.lazy(r"(?i)\b(?:(?:might|may|could) be|likely|probably|(?:if|whether) the)\b|\?")
_CHARACTERS = 500
_SHORTEST = 10
_PASSAGES_AHEAD = 3
_MOST = 3
_MOST_TRIED = 20


def read(reply: str, follows_edits: bool = False) -> list[Excerpt]:
    lowered = reply.lower()
    if not any(sign in lowered for sign in _SIGNS):
        return []
    found: list[Excerpt] = []
    reached = 0
    for place, quote in itertools.islice(_causes(Document(reply), follows_edits), _MOST_TRIED):
        start = reply.index(quote, place)
        _, first_end = passages.sentences(quote)[0]
        if start >= reached and passages.length(quote) >= _SHORTEST and not _GUESS.search(quote[:first_end]):
            found.append(Excerpt("cause", "lesson", passages.plain(quote), quote, place=place))
            reached = start + len(quote)
    return found[:_MOST]


def _causes(document: Document, follows_edits: bool) -> Iterator[tuple[int, str]]:
    for passage in document.passages:
        body = document.source[passage.start : passage.end]
        if passage.form == "heading":
            if _HEADING.match(document.words(passage)) or _ANNOUNCEMENT.match(document.words(passage)):
                yield passage.start, _first_explanation(document, document.after(passage))
            continue
        for start, end in passages.sentences(body):
            sentence = body[start:end]
            if _ANNOUNCEMENT.match(sentence):
                yield passage.start + start, _first_explanation(document, _from(document, passage, end))
            elif _STATEMENT.search(sentence):
                yield passage.start + start, _explanation(document, _from(document, passage, start))
            elif follows_edits and _REASON.search(sentence) and _LIMIT.search(sentence):
                yield passage.start + start, passages.whole_sentences(sentence, _CHARACTERS)


def _from(document: Document, passage: Passage, offset: int) -> list[Passage]:
    """The rest of the reply."""
    rest = [passage._replace(start=passage.start + offset)] if passage.start + offset < passage.end else []
    return [*rest, *document.after(passage)]


def _first_explanation(document: Document, following: list[Passage]) -> str:
    """Passages that only point at code are passed over."""
    quotes = (_explanation(document, following[skipped:]) for skipped in range(_PASSAGES_AHEAD))
    return next((quote for quote in quotes if passages.length(quote) >= _SHORTEST), "")


def _explanation(document: Document, following: list[Passage]) -> str:
    """One passage, with those that it leads in to."""
    taken: list[Passage] = []
    for passage in following:
        leads_in = not taken or taken[-1].form == "heading" or document.words(taken[-1]).endswith(":")
        goes_on_listing = len(taken) > 1 and passage.form == taken[-1].form == "item"
        if not leads_in and not goes_on_listing:
            break
        is_lead_in = passage.form == "heading" and document.words(passage).endswith(":")
        is_announced = passage.is_bold_line and bool(taken) and document.words(taken[-1]).endswith(":")
        taken.append(passage._replace(form="paragraph") if is_lead_in or is_announced else passage)
    quote = document.run(taken, _CHARACTERS)
    return "" if quote.rstrip("*").endswith(":") else quote
