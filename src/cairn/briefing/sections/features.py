"""Where the feature list stands. The list and the code are the work tree's, so other branches and times get nothing."""

from typing import TYPE_CHECKING

from cairn.base import text
from cairn.base.errors import CairnError, describe
from cairn.briefing.item import Item
from cairn.briefing.model import Fact, Notice, Part
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.features import listing

if TYPE_CHECKING:
    from cairn.features.board import Board

_CHARACTERS = 300


def select(view: Viewpoint, limit: int | None) -> Part:
    board = _board(view)
    if isinstance(board, CairnError):
        return Part(warnings=[Notice("features-unreadable", board.cause)])
    if board is None:
        return Part()
    from cairn.features import progress, rivals

    counts, feature = board.counts(), board.next(view.own_session)
    others = [f"{counts[state]} {state}" for state in ("failing", "claimed", "stale", "open") if counts[state]]
    summary = ", ".join([f"{counts['verified']} of {counts['total']} verified", *others])
    next_one = None
    if feature:
        summary += f"; next: {feature.id}"
        next_one = {"id": feature.id, "title": text.clip(feature.title, _CHARACTERS), "state": board.state(feature)}
    facts = [Fact("Features", summary)]
    if entry := progress.newest(view.repo):
        entry = text.clip(entry, _CHARACTERS)
        facts.append(Fact("Progress", entry))
    contested = rivals.of(board) if view.is_own_present else []
    warnings = [
        Notice("claim-lost" if each.is_lost else "claim-contested", each.notice, each.is_lost) for each in contested
    ]
    return Part(facts=facts, warnings=warnings, details={"features": {**counts, "next": next_one, "progress": entry}})


def upcoming(view: Viewpoint) -> list[Item]:
    """The next feature, if there is one."""
    board = _board(view)
    if board is None or isinstance(board, CairnError) or (feature := board.next(view.own_session)) is None:
        return []
    return [Item(None, "feature", feature.title, remarks=(f"feature {feature.id}, {board.state(feature)}",))]


@once
def _board(view: Viewpoint) -> "Board | CairnError | None":
    try:
        listed = listing.look_for(view.repo.work_tree) if view.is_checked_out else None
    except (CairnError, OSError) as error:
        return describe(error)
    if listed is None:
        return None
    from cairn.features.board import Board  # most projects have no list

    board = Board(view.workspace, listed)
    view.consulted_sessions.update(claim.session for claim in board.claims if claim.session)
    return board
