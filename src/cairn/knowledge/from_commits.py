"""The reason that a commit's message gives. A body that only lists the changes says no more than the diff."""

import re

from cairn.base import patterns
from cairn.git.history import REVERTS
from cairn.knowledge import passages
from cairn.knowledge.excerpts import Excerpt
from cairn.knowledge.passages import Document, Passage

# Trailers, and the lines that git and tools add.
_BOILERPLATE = patterns.lazy(
    r"(?im)^(?:[\w-]+-(?:by|id|to): |(?:fix(?:es)?|closes|resolves|refs?|see):? *(?:#\d+|http\S+)\W*$"
    rf"|{REVERTS} [0-9a-f]+\.?$|\(cherry picked from|\W*generated with |conflicts:).*\n?"
)
_TRAILERS = patterns.lazy(r"(?:[A-Z]\w*(?:-\w+)+: .*(?:\n|\Z))+")
_CHORE = patterns.lazy(
    r"(?i)(?:fixup|squash|amend)!|wip\b|(?:chore|build)\(deps|(?:docs|style)[(:]|bump |release |merge "
    r"|(?:\S+: )?fix (?:\w+ )?(?:typo|lint|import|format)"
    r"|(?:\S+: )?(?:add|remove) (?:debug|temporary) (?:log|print|output)"
)
_FIX = patterns.lazy(r"(?i)(?:\S+: )?(?:hot|bug)?fix(?:e[sd])?\b")
_CHARACTERS = 700
_SHORTEST = 5


def read(message: str) -> Excerpt | None:
    subject, _, body = message.replace("\r\n", "\n").partition("\n\n")
    if not body or _CHORE.match(subject):
        return None
    stretches = (_reason(stretch) for stretch in _BOILERPLATE.split(body[: 8 * _CHARACTERS]))
    if not (quote := next(filter(None, stretches), None)):
        return None
    subject = " ".join(subject.split())
    kind = "lesson" if _FIX.match(subject) else "decision"
    if REVERTS in body or re.match(r"(?i)revert\b", subject):
        kind = "rejected"
        subject = re.sub(r'^Revert "(.+)"$', r"\1", subject)
    return Excerpt("commit", kind, subject, quote, why=passages.plain(quote))


def _reason(body: str) -> str | None:
    """From the first paragraph that does more than retell the change, up to a list of changes."""
    if not body.strip():
        return None
    document = Document(body)
    told: list[Passage] = []
    for passage in document.passages:
        words = body[passage.start : passage.end]
        is_prose = passage.form == "paragraph" and not _TRAILERS.fullmatch(words)
        if told and not is_prose:
            break
        is_another_change = passage != document.passages[0] and passages.tells_the_change(words)
        if is_prose and (told or (_explains(words) and not is_another_change)):
            told.append(passage)
    quote = document.run(told, _CHARACTERS)
    return quote if passages.length(quote) >= _SHORTEST else None


def _explains(paragraph: str) -> bool:
    only_announces = passages.tells_the_change(paragraph) or passages.whole_sentences(paragraph, _CHARACTERS)[-1] == ":"
    return not only_announces or passages.gives_a_reason(paragraph)
