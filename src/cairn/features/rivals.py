"""Claims that were made in two clones before either knew of the other's."""

from typing import NamedTuple

from cairn.base import clock
from cairn.base.people import is_someone_else, name_of
from cairn.context import payloads
from cairn.context.events import Event, by_time
from cairn.context.query import Query
from cairn.features.board import Board
from cairn.git import history

_DONE = ("verified", "stale", "dropped")


class Rivalry(NamedTuple):
    theirs: Event
    is_lost: bool
    notice: str  # for people


def of(board: Board) -> list[Rivalry]:
    """One for each unfinished feature that this clone has a claim on, and another clone too."""
    own = {claim.key: claim for claim in reversed(board.claims) if not claim.received}
    if not own:
        return []
    # One that has expired since was still a head start.
    standing = board.workspace.log.select(Query(("claim",), live=True), oldest_first=True)
    by_feature: dict[str | None, list[Rivalry]] = {}
    for theirs in standing:
        mine = own.get(theirs.key)
        feature = board.list.with_id(theirs.key) if mine and theirs.received else None
        if mine and feature and board.state(feature) not in _DONE and (rivalry := _between(board, mine, theirs)):
            by_feature.setdefault(theirs.key, []).append(rivalry)
    return [max(found, key=lambda rivalry: rivalry.is_lost) for found in by_feature.values()]


def _between(board: Board, mine: Event, theirs: Event) -> Rivalry | None:
    claim, name = theirs.payload(payloads.Claim), theirs.key
    if claim.ends <= mine.time:
        return None
    who = name_of(theirs.author) if is_someone_else(theirs.author, mine.author or "") else "another clone of yours"
    move_on = "take another with `cairn feature next`"
    if claim.landed:
        repo = board.workspace.repo
        if repo.find_commit(claim.landed) and history.is_ancestor(repo, claim.landed, "HEAD"):
            return None
        built = f"was already built by {who}, on a branch that is not merged here"
        where = ", ".join(filter(None, (theirs.branch, f"commit {claim.landed[:7]}")))
        return Rivalry(theirs, True, f"{name}, which you claimed, {built} ({where}); merge that, or {move_on}")
    if mine.payload(payloads.Claim).landed:
        return Rivalry(theirs, False, f"{who} may be working on {name}, which you have already built")
    if by_time(theirs) < by_time(mine):
        first = f"{who} claimed it first, until {clock.local(claim.until)}"
        return Rivalry(theirs, True, f"you lost your claim on {name}: {first}; {move_on}")
    if theirs.time >= mine.payload(payloads.Claim).until:
        return None
    return Rivalry(theirs, False, f"{who} claimed {name} after you and may be working on it too; your claim holds")
