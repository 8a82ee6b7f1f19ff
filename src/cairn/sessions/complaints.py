"""The person's report that something does not work, and the words that say it does now."""

from cairn.base import patterns
from cairn.sessions import prose

_READ = 2000
_COMPLAINT = patterns.lazy(
    r"(?i)(?:\bnot|n't) work(?:ing)?\b|\bstill (?:fail|broken|crash|happen|(?:get|see)\w* (?:the|this|an) )"
)
_SUPPOSITION = patterns.lazy(r"(?i)\b(?:if|whether|will|would|could|might|won't|in case)\b")
_PASTED_FAILURE = patterns.lazy(r"(?m)^\W{0,8}(?:ERROR|FAIL(?:ED)?)\b.*")
_MENDED = patterns.lazy(
    r"(?i)(?<!not )(?<!n't )\b(?:fixed|resolved)\b|\bthe fix\b|\bworks\b|\bwork(?:ing)? now\b|\bnow work"
)


def reported(asked: str) -> str | None:
    """The sentence, or the line of a pasted log."""
    for line in asked[:_READ].split("\n"):
        for sentence in prose.sentences(line):
            if _COMPLAINT.search(sentence) and not _SUPPOSITION.search(sentence):
                return sentence
    pasted = _PASTED_FAILURE.search(asked[:_READ])
    return pasted[0].strip() if pasted else None


def says_mended(said: str) -> bool:
    return bool(_MENDED.search(said[:_READ]))
