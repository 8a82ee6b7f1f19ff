"""The person's report that something does not work, and the words that say it does now."""

from cairn.base import patterns
from cairn.sessions import prose

_READ = 2000
_COMPLAINT = patterns.lazy(
    r"(?i)(?:\bnot|n't) work(?:ing)?\b|\bstill (?:fail|broken|crash|happen|(?:get|see)\w* (?:the|this|an) )"
)
_SUPPOSITION = patterns.lazy(r"(?i)\b(?:if|whether|will|would|could|might|won't|in case)\b")
_ABOUT_A_PERSON = patterns.lazy(r"(?i)\b(?:i|we|you|s?he)(?:'\w+| am| are| is| do(?:es)?)?(?: not|n't) work")
_ADDS_LOGGING = patterns.lazy(r"(?i)\badd (?:\w+ ){0,3}log(?:s|ging)?\b")
_PASTED_FAILURE = patterns.lazy(r"(?m)^\W{0,8}(?:ERROR|FAIL(?:ED)?)\b.*")
_MENDED = patterns.lazy(
    r"(?i)(?<!not )(?<!n't )\b(?:fixed|resolved)\b|\bthe fix\b|\bworks\b|\bwork(?:ing)? now\b|\bnow work"
)


def reported(asked: str) -> str | None:
    """The sentence that states it."""
    for line in asked[:_READ].split("\n"):
        for sentence in prose.sentences(line):
            is_statement = not sentence.endswith("?") and not _SUPPOSITION.search(sentence)
            if is_statement and _COMPLAINT.search(_ABOUT_A_PERSON.sub("", sentence)):
                return sentence
    return None


def pasted(asked: str) -> str | None:
    """The line of a log that shows it."""
    line = _PASTED_FAILURE.search(asked[:_READ])
    return line[0].strip() if line else None


def proposes_logging(said: str) -> bool:
    """That looks for a fault, and mends none."""
    return bool(_ADDS_LOGGING.search(said[:_READ]))


def says_mended(said: str) -> bool:
    return bool(_MENDED.search(said[:_READ]))
