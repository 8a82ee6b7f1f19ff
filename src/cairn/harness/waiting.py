"""What only a person can let through: work that changes a protected file, and a check that passed before any work."""

from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.features.board import Board

HELD = "held"
NEVER_FAILED = "never-failed"


def for_a_person(board: Board) -> list[Event]:
    """The latest such transition of each feature that is still unfinished, unless it has been accepted."""
    accepted = accepted_ids(board)
    return [event for event in latest(board).values() if event.id not in accepted]


def accepted_ids(board: Board) -> set[str]:
    acceptances = board.workspace.log.select(Query(("accept",)))
    return {name for event in acceptances for name in event.payload(payloads.Acceptance).settles}


def latest(board: Board) -> dict[str, Event]:
    """By feature, oldest first. They name local refs, so another clone's do not count."""
    unfinished = {feature.id for feature in board.features if not feature.says_done and not feature.dropped}
    by_feature: dict[str, Event] = {}
    for event in board.workspace.log.select(Query(("transition",)), oldest_first=True):
        if event.key is None or event.key not in unfinished or event.received:
            continue
        verdict = event.payload(payloads.Transition).verdict
        if verdict in (HELD, NEVER_FAILED):
            by_feature[event.key] = event
        elif verdict == "verified":
            by_feature.pop(event.key, None)
    return by_feature
