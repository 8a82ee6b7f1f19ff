"""What only a person can let through: work that changes a protected file, and a check that passed before any work."""

from collections.abc import Sequence
from typing import NamedTuple

from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.features.board import Board
from cairn.git import history, worktree
from cairn.git.repo import Repo
from cairn.harness.attempt import Attempt

HELD = "held"
NEVER_FAILED = "never-failed"
UNJUDGED = "unjudged"


class Case(NamedTuple):
    event: Event  # the feature's latest such transition
    times: int  # that the feature has come to this since it last landed
    is_accepted: bool
    is_tried: bool = False  # the accepted work has been offered to the gate again

    @property
    def details(self) -> payloads.Transition:
        return self.event.payload(payloads.Transition)


def for_a_person(board: Board) -> list[Event]:
    return [case.event for case in cases(board).values() if not case.is_accepted]


def cases(board: Board) -> dict[str, Case]:
    """Of the unfinished features. They name local refs, so another clone's do not count."""
    log, repo = board.workspace.log, board.workspace.repo
    unfinished = {feature.id for feature in board.features if not feature.says_done and not feature.dropped}
    found: dict[str, Case] = {}
    for event in log.select(Query(("transition",)), oldest_first=True):
        if event.key is None or event.key not in unfinished or event.received:
            continue
        details, case = event.payload(payloads.Transition), found.get(event.key)
        if details.verdict in (HELD, NEVER_FAILED):
            # Deleting the rescue ref is how a person refuses the work.
            if details.rescue and not repo.tip(details.rescue):
                found.pop(event.key, None)
            else:
                found[event.key] = Case(event, case.times + 1 if case else 1, is_accepted=False)
        elif case is None:
            continue
        elif details.verdict == "verified" or (details.verdict == "baseline" and case.details.verdict == NEVER_FAILED):
            del found[event.key]
        elif details.work and details.work == case.details.work:
            found[event.key] = case._replace(is_tried=True)
    accepted = accepted_ids(board) if found else set()
    return {name: case._replace(is_accepted=case.event.id in accepted) for name, case in found.items()}


def unjudged(board: Board) -> list[tuple[Event, list[str]]]:
    """Work that was left on this branch without a verdict, with the protected files that it still has changed."""
    log, repo = board.workspace.log, board.workspace.repo
    own = [event for event in log.select(Query(("transition",))) if not event.received]
    left = [event for event in own if event.payload(payloads.Transition).verdict == UNJUDGED]
    accepted = accepted_ids(board) if left else set()
    found = []
    for event in left:
        details = event.payload(payloads.Transition)
        is_open = event.id not in accepted and event.branch == repo.branch()
        if is_open and details.work and (paths := _differing(repo, details.work, details.paths)):
            found.append((event, paths))
    return found


def _differing(repo: Repo, commit: str, paths: Sequence[str]) -> list[str]:
    """Those that are not, in the work tree, as in the commit."""
    committed, present = history.blobs_at(repo, commit, paths), worktree.blob_ids(repo, paths)
    return [path for path in paths if committed.get(path) != present.get(path)]


def accepted_ids(board: Board) -> set[str]:
    """Of the transitions that a person has let through."""
    acceptances = board.workspace.log.select(Query(("accept",)))
    return {name for event in acceptances for name in event.payload(payloads.Acceptance).settles}


def accepted_paths(board: Board, attempt: Attempt) -> set[str]:
    """The protected files that are, in the work tree, as a person has accepted them for this feature."""
    case = cases(board).get(attempt.name)
    if case is None or not case.is_accepted or not case.details.work:
        return set()
    repo, paths = board.workspace.repo, case.details.paths
    if attempt.work == case.details.work:
        return set(paths)
    return set(paths) - set(_differing(repo, case.details.work, paths))
