"""How a request bears on what came before it: it agrees, points back, declines or redirects."""

import re

from cairn.base import patterns
from cairn.sessions import intent, prose

_READ = 400
# In words: a shorter request says too little by itself, and a longer one explains itself whatever it points at.
_SHORTEST = 7
_LONGEST = 22

_ASSENT = patterns.lazy(
    r"(?:(?:ok(?:ay)?|great|good|cool|perfect|please)\W+)*"
    r"(?:y(?:es|eah|ep|up)\b|sure\b|agreed\b|go (?:ahead|for it|with)\b|sounds (?:good|great)|lgtm\b|proceed\b"
    r"|(?:let'?s (?:do|go with) )?(?:option \w\b|#?\d\b(?![.)]? \w+ \w+ ))|ok(?:ay)?\W*$)",
    re.IGNORECASE,
)
# A pronoun with no noun of its own, or a number from the agent's list.
_POINTER = patterns.lazy(
    r"\b(?:it|them|those|the rest|as well|also)\b"
    r"|\b(?:this|that|these)(?=\s*(?:[.,?!]|$)| (?:to|in|for|too|and|but|is)\b)"
    r"|\b(?:fix|do|skip|for|address) #?\d\b",
    re.IGNORECASE,
)
_REACTION = patterns.lazy(r"(?:hm+|ah|oh|sorry|also|and|but|no|wait|stop|actually)\b", re.IGNORECASE)
_INQUIRY = patterns.lazy(
    r"(?:(?:q|(?:quick )?question|so|and|but|hm+)\W+)*(?:wh(?:at|y|ere|ich|o)|how"
    r"|is|are|do(?:es)?|did|explain)(?:n't)?\b",
    re.IGNORECASE,
)
_REFUSAL = patterns.lazy(r"(?:no(?:pe)?|nah|not (?:now|yet)|don'?t|leave|skip|never ?mind|ignore)\b", re.IGNORECASE)
# As an answer. Before another word it may be "no worries", or the Spanish for "don't".
_NO = r"nope|no(?=\s*(?:[,.!:;—-]|$)| (?:i|we|you|it|th\w+|do|don'?t|not|use|keep|just|please|let'?s|need)\b)"
_BAN = r"stop|don'?t|do not|never|revert|undo"
_PROHIBITION = patterns.lazy(rf"(?:(?:ok(?:ay)?|sorry|please|no)\W+)?(?:{_BAN})\b", re.IGNORECASE)
_DOUBT = patterns.lazy(rf"(?:{_NO}|hm+|ah|but|wait|actually|(?:and )?are (?:you|we) sure)\b", re.IGNORECASE)
_PRAISE = patterns.lazy(r"(?:thanks?(?: you)?|(?:looks? )?(?:great|good)|nice|perfect|cool)\b", re.IGNORECASE)
_REDIRECTION = patterns.lazy(
    rf"(?:(?:ok(?:ay)?|sorry|please|ah|oh)\W+)?(?:{_NO}|hm+|but|wait|actually|{_BAN}"
    r"|(?:that|this)(?:'s| is) (?:not|wrong)|i (?:also )?(?:meant|said|don'?t (?:want|like|think)))\b"
    r"|[^.?!]{0,120}\b(?:instead|rather than)\b",
    re.IGNORECASE,
)


def agrees(asked: str) -> bool:
    """A go-ahead, or a choice among options."""
    return bool(_ASSENT.match(asked[:_READ]))


def declines(asked: str) -> bool:
    return bool(_REFUSAL.match(asked))


def redirects(asked: str) -> bool:
    return bool(_REDIRECTION.match(asked))


def forbids(asked: str) -> bool:
    return bool(_PROHIBITION.match(asked))


def doubts(asked: str) -> bool:
    """It calls the answer before it into question."""
    return bool(_DOUBT.match(asked))


def only_praises(asked: str) -> bool:
    return is_brief(asked) and all(_PRAISE.match(clause) for clause in asked.split(", "))


def inquires(asked: str) -> bool:
    """It wants to know something. "Can you" asks for work."""
    return bool(_INQUIRY.match(asked))


def is_brief(asked: str) -> bool:
    return prose.length_in_words(intent.gist(asked, _READ)) < _SHORTEST


def leans_back(asked: str) -> bool:
    """Whether it means little without the turns before it. So does a pasted log with no words of the person's."""
    words = intent.gist(intent.without_command(asked), _READ)
    length = prose.length_in_words(words)
    if length > _LONGEST:
        return agrees(words)
    return points_back(words) or (is_brief(words) and not intent.asks_for_work(words))


def points_back(asked: str) -> bool:
    """By its words, whatever its length."""
    first_clause, _, _ = asked[:_READ].partition(", ")
    return agrees(asked) or bool(_REACTION.match(asked) or _POINTER.search(first_clause))
