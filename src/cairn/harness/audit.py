"""`harness check`: was the list changed in a way that only a person may, and did the last session hand over?"""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cairn import hosts
from cairn.base import values
from cairn.base.errors import CairnError, NotFoundError
from cairn.context import events, links, payloads, sessions
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.context.query import Query
from cairn.context.state import State
from cairn.features import listing, progress
from cairn.features.board import Board
from cairn.features.listing import Feature, FeatureList
from cairn.git import history, trees, worktree
from cairn.harness import ledger, policy
from cairn.workspace import Workspace

# Set for everything that `harness run` starts.
SESSION_VARIABLE = "CAIRN_HARNESS_SESSION"
_START = "refs/tags/initializer"
_CHANGES = {
    "priority": "was reprioritised",
    "check": "was given another check",
    "paths": "was given other paths",
    "dropped": "was dropped or brought back",
}
Terms = dict[str, Any]


class Problem(NamedTuple):
    code: str
    feature: str | None
    text: str

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def problems(board: Board, complete: bool = False) -> list[Problem]:
    found = [*of_list(board), *_of_staged_list(board), *_of_last_session(board.workspace)]
    if complete:
        unfinished = [each for each in board.features if board.state(each) not in ("verified", "dropped")]
        found += [
            Problem("incomplete", each.id, f"{each.id} is {board.state(each)}, not verified on this code")
            for each in unfinished
        ]
        found += [] if board.counts()["total"] else [Problem("incomplete", None, "the list has no features")]
    return list(dict.fromkeys(found))


def of_list(board: Board) -> Iterator[Problem]:
    for feature in board.features:
        if feature.says_done and board.state(feature) in ("claimed", "failing"):
            advice = f"run `cairn feature verify {feature.id}`, or `cairn pull` if someone else has"
            yield Problem("no-evidence", feature.id, f"{feature.id} is marked as passing without evidence; {advice}")
    for name, change in changes(board).items():
        yield Problem(
            "unaccepted", name, f"{name} {change}; undo that, or have a person run `cairn feature accept {name}`"
        )
    workspace = board.workspace
    if (workspace.repo.common_dir / "shallow").exists() and board.features and not _accepted(workspace):
        yield Problem("no-baseline", None, "this shallow clone cannot show how the list changed; fetch its history")


def changes(board: Board) -> dict[str, str]:
    """How each feature differs from what was last accepted or, failing that, first committed."""
    agreed = _first_committed(board) | _accepted(board.workspace)
    now = {feature.id: _terms(feature) for feature in board.features}
    found = {}
    for name, terms in agreed.items():
        if terms and name not in now:
            found[name] = "was removed"
        elif terms and (differing := [said for term, said in _CHANGES.items() if terms.get(term) != now[name][term]]):
            found[name] = " and ".join(differing)
    return found


def accept(board: Board, names: Sequence[str]) -> dict[str, str]:
    """The named features' changes, or all of them."""
    if hosts.caller()[0] or os.environ.get(SESSION_VARIABLE):
        raise CairnError(
            "only a person may accept a change to the list, and this is an agent's shell", "ask them to run it"
        )
    pending, now = changes(board), {feature.id: feature for feature in board.features}
    if unknown := [name for name in names if name not in pending and name not in now]:
        raise NotFoundError(f"there is no feature {unknown[0]}", "`cairn harness check` lists the changes")
    chosen = {name: change for name, change in pending.items() if not names or name in names}
    board.workspace.log.record(
        _acceptance(board.workspace, name, now.get(name), change) for name, change in chosen.items()
    )
    return chosen


def enrol(workspace: Workspace, features: Iterable[Feature]) -> None:
    """Record the terms of features that have none yet, so that rewriting git's history cannot change them."""
    known = _accepted(workspace)
    workspace.log.record(
        _acceptance(workspace, each.id, each, "was added") for each in features if not known.get(each.id)
    )


def _acceptance(workspace: Workspace, name: str, feature: Feature | None, change: str) -> Event:
    earlier = workspace.log.select(Query(("accept",), key=name, live=True))
    event = workspace.event("accept", f"{name} {change}")
    acceptance = payloads.Acceptance(
        _terms(feature) if feature else None, policy.version(workspace), change == "was added"
    )
    event = event._replace(key=name, replaces=tuple(each.id for each in earlier))
    return event.with_payload(acceptance, with_defaults=True)


def _terms(feature: Feature) -> Terms:
    priority = feature.priority if math.isfinite(feature.priority) else None
    terms = {"priority": priority, "check": feature.command, "paths": list(feature.paths), "dropped": feature.dropped}
    cleaned: Terms = events.cleaned_value(terms)
    return cleaned


def _accepted(workspace: Workspace) -> dict[str, Terms | None]:
    """What was agreed on another branch holds here only once its commit does."""
    found = workspace.log.select(Query(("accept",)), oldest_first=True)
    state = State(workspace.log, workspace.repo.branch())
    here = [*state.spans, *state.inherited]
    elsewhere = {each.branch for each in found if each.branch and not covers(here, each)}
    tips = {name: history.branch_tip(workspace.repo, name) for name in elsewhere}
    heads = {each.head for each in found if each.head and each.branch in elsewhere}
    unmerged = (
        history.outside(workspace.repo, [*heads, *filter(None, tips.values())], "HEAD")
        if elsewhere and workspace.repo.head()
        else set()
    )
    default = workspace.default_branch[0]

    def holds(event: Event) -> bool:
        if event.branch not in elsewhere or covers(here, event):
            return True
        return event.head not in unmerged and (event.branch == default or tips[event.branch or ""] not in unmerged)

    return {each.key or "": each.payload(payloads.Acceptance).terms for each in found if holds(each)}


def _first_committed(board: Board) -> dict[str, Terms | None]:
    repo, found = board.workspace.repo, dict[str, Terms | None]()
    start = repo.find_commit(_START)
    later = history.commits(
        repo, "HEAD", without=[start] if start else [], paths=listing.NAMES, order="ancestry", oldest_first=True
    )
    for commit in [*([start] if start else []), *(each.oid for each in later)]:
        for name in listing.NAMES:
            if (content := trees.file_at(repo, commit, name)) is None:
                continue
            try:
                version = FeatureList(repo.root / name, content)
            except CairnError:
                continue  # broken in that commit, so it agreed to nothing
            found |= {each.id: _terms(each) for each in version.features if each.id not in found}
            break
    return found


def _of_staged_list(board: Board) -> Iterable[Problem]:
    """In a pre-commit hook, what counts is what is about to be committed."""
    staged = worktree.being_committed(board.workspace.repo, board.list.path.name)
    return of_list(Board(board.workspace, FeatureList(board.list.path, staged))) if staged else ()


def _of_last_session(workspace: Workspace) -> Iterator[Problem]:
    repo = workspace.repo
    if (last := _last_session(workspace)) is None or repo.head() is None:
        return
    name, began = last
    base = began.head if began.head and repo.find_commit(began.head) else None
    base = base or _head_before(workspace, began.time)
    if base == repo.head() and "GIT_INDEX_FILE" not in os.environ:
        yield Problem(
            "no-commit", began.key, f"the last session ({name[:8]}) made no commit; {_advice(workspace, name)}"
        )
    if not progress.has_grown_since(repo, base or "0" * 40):
        yield Problem("no-progress", began.key, f"the last session ({name[:8]}) added no line to {listing.PROGRESS}")


def _advice(workspace: Workspace, session: str) -> str:
    saved = next(
        (
            ref
            for each in ledger.transitions(workspace)
            if each.session == session and (ref := each.payload(payloads.Transition).rescue)
        ),
        None,
    )
    return f"its work was set aside at {saved}; run the harness again" if saved else "commit its work"


def _last_session(workspace: Workspace) -> tuple[str, Event] | None:
    """The harness's, or any agent's that edited files since the harness was set up; unless it is still going."""
    state = State(workspace.log, workspace.repo.branch())
    start = history.commits(workspace.repo, _START, limit=1)
    own = next(
        (
            each
            for each in ledger.transitions(workspace, state.spans)
            if each.payload(payloads.Transition).verdict == "started"
        ),
        None,
    )
    latest = next(iter(ledger.transitions(workspace, state.spans)), None)
    for session in sessions.recent(workspace.log, state.spans, 5):
        began = next(iter(workspace.log.select(session.query("request", "act"), 1, oldest_first=True)), None)
        if began and session.files and began.time > max(latest.time if latest else 0, start[0].time if start else 0):
            return None if session.state == "running" else (session.id, began)
    return None if own is None or own.session == os.environ.get(SESSION_VARIABLE) else (own.session or "", own)


def _head_before(workspace: Workspace, moment: int) -> str | None:
    """Git keeps whole seconds, so within the last one the log's own times decide."""
    for commit in history.commits(workspace.repo, "HEAD", until=moment, limit=20, first_parent=True):
        if not (recorded := links.recorded(workspace.log, commit.oid)) or recorded.time < moment:
            return commit.oid
    return None
