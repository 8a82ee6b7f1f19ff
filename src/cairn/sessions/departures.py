"""The sentences in which an agent says that it took something back, left it out, or accepted a trade-off."""

from collections.abc import Iterator

from cairn.base import patterns
from cairn.sessions import prose

# The bare verbs are no use: code skips, defers and reverts things too.
_DEPARTURE = patterns.lazy(
    r"(?im)\bi(?:'ve| have)? (?:skipped|deferred|reverted)\b|\blet me revert (?:my|to)\b"
    r"|(?:[-—:]|\bis|\bwas) (?:skipped|deferred|intentional)(?= ?[-—(.]| (?:as|because|since|for|until)\b|$)"
    r"|\b(?:won't fix|not worth|we don't need to|decided (?:not|against)|misdiagnosis|trade-?off|trades|by design)\b"
)
_SUPPOSITION = patterns.lazy(r"(?i)\b(?:if|whether)\b")
_SHORTEST = 7  # words


def found_in(said: str) -> Iterator[tuple[str, str]]:
    """Each after the phrase that marks it."""
    if not _DEPARTURE.search(said):
        return
    for piece in prose.pieces(said):
        phrase = _DEPARTURE.search(piece.text)
        is_stated = phrase and not piece.asks and not _SUPPOSITION.search(piece.text, 0, phrase.start())
        if phrase and is_stated and piece.words >= _SHORTEST:
            yield phrase[0].lower(), piece.text.rstrip(":")
