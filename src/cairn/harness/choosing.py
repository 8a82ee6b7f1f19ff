"""Which features a run takes next."""

from collections.abc import Iterator, Mapping

from cairn.features.board import Board
from cairn.features.listing import Feature
from cairn.harness import waiting

# After a session whose work is held, one more may try to do without the change.
_MOST_HELD = 2


def candidates(
    board: Board, cases: Mapping[str, waiting.Case], spent: set[str], first: str | None = None
) -> Iterator[Feature]:
    """Best first. None depends on another, since each one's dependencies are finished."""
    without_check = {feature.id for feature in board.features if not board.list.has_check(feature)}
    pending = {name: case for name, case in cases.items() if not case.is_accepted}
    for_a_person = {
        name for name, case in pending.items() if case.details.verdict != waiting.HELD or case.times >= _MOST_HELD
    }
    passed_over = spent | without_check | for_a_person
    all_but_first = {feature.id for feature in board.features if feature.id != first}
    for later in (all_but_first, pending.keys(), set()):
        while feature := board.next(without=frozenset(passed_over | later)):
            passed_over.add(feature.id)
            yield feature


def accepted_work(board: Board, cases: Mapping[str, waiting.Case]) -> Iterator[waiting.Case]:
    """Held work that a person has let through. It needs no new session."""
    for name, case in cases.items():
        is_free = not board.claims_on(board.list.find(name))
        if case.is_accepted and case.details.work and not case.is_tried and is_free:
            yield case


def obstacles(board: Board, spent: set[str]) -> list[str]:
    given_up = [
        f"{feature.id} was given up" for feature in board.features if feature.id in spent and not feature.says_done
    ]
    waits = [
        f"{event.key} waits for `cairn feature accept`, because {event.text}" for event in waiting.for_a_person(board)
    ]
    return [*waits, *given_up, *board.obstacles()]
