"""Where the agent said that it took something back or left it out. A plan or a ticked task no longer shows that."""

from collections.abc import Iterator

from cairn.base import patterns
from cairn.briefing import captured
from cairn.briefing.item import Item
from cairn.briefing.model import Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.sessions import prose

# The bare verbs are no use: code skips, defers and reverts things too.
_DEPARTURE = patterns.lazy(
    r"(?im)\bi(?:'ve| have)? (?:skipped|deferred|reverted)\b|\blet me revert (?:my|to)\b"
    r"|(?:[-—:]|\bis|\bwas) (?:skipped|deferred|intentional)(?= ?[-—(.]| (?:as|because|since|for|until)\b|$)"
    r"|\b(?:won't fix|not worth|we don't need to|decided (?:not|against)|misdiagnosis|trade-?off|trades|by design)\b"
)
_SUPPOSITION = patterns.lazy(r"(?i)\b(?:if|whether)\b")
_EVENTS_READ = 150
_SHORTEST = 7  # words
_MOST = 3


def select(view: Viewpoint, limit: int | None) -> Part:
    session = view.main_session
    if session is None or not view.is_still_here(session):
        return Part()
    # By the phrase that marks each: an agent that says it again is most often retelling.
    found: dict[str, Item] = {}
    for event in session.select(session.query("reply", "think")._replace(captured=True), _EVENTS_READ):
        if _DEPARTURE.search(event.text) and view.could_lead_here(event) and view.log.is_live(event):
            for phrase, words in _departures(event.text):
                found.setdefault(phrase, captured.inferred(event, event.kind, words))
    return Part(list(found.values())[:_MOST])


def _departures(said: str) -> Iterator[tuple[str, str]]:
    for piece in prose.pieces(said):
        phrase = _DEPARTURE.search(piece.text)
        is_stated = phrase and not piece.asks and not _SUPPOSITION.search(piece.text, 0, phrase.start())
        if phrase and is_stated and piece.words >= _SHORTEST:
            yield phrase[0].lower(), piece.text.rstrip(":")
