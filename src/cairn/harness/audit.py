"""`harness check`: was the list changed in a way that only a person may, and did the last session hand over?"""

import functools
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cairn import hosts
from cairn.base import text, values
from cairn.base.errors import CairnError, NotFoundError
from cairn.context import events, links, payloads, sessions
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.context.query import Query
from cairn.context.state import State
from cairn.features import listing, progress
from cairn.features.board import Board
from cairn.features.listing import Feature, FeatureList
from cairn.git import history, worktree
from cairn.harness import ledger, policy, waiting
from cairn.harness.attempt import is_under_harness
from cairn.harness.open_session import OpenSessionFile
from cairn.workspace import Workspace

_START = "refs/tags/initializer"
_CHANGES = {
    "priority": "was reprioritised",
    "check": "was given another check",
    "paths": "was given other paths",
    "dropped": "was dropped or brought back",
}
_NO_COMMIT = "0" * 40
_RECENT_SESSIONS = 5
Terms = dict[str, Any]


class Problem(NamedTuple):
    code: str
    feature: str | None
    text: str

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Breach(NamedTuple):
    """A rule of the list that is broken."""

    code: str
    feature: str | None
    fact: str
    advice: str

    def as_problem(self) -> Problem:
        return Problem(self.code, self.feature, f"{self.fact}; {self.advice}")


class _LastSession(NamedTuple):
    id: str
    began: Event


def problems(board: Board, complete: bool = False) -> list[Problem]:
    breaches = [*of_list(board), *_of_staged_list(board)]
    found = [breach.as_problem() for breach in breaches]
    found += _of_last_session(board.workspace)
    if complete:
        found += _of_unfinished(board)
    return list(dict.fromkeys(found))


def _of_unfinished(board: Board) -> Iterator[Problem]:
    for feature in board.features:
        state = board.state(feature)
        if state not in ("verified", "dropped"):
            yield Problem("incomplete", feature.id, f"{feature.id} is {state}, not verified on this code")
    if not is_under_harness() and OpenSessionFile(board.workspace.repo).read().attempts:
        yield Problem("incomplete", None, "a run's session has not been through the gate; see `cairn harness status`")
    if not board.counts()["total"]:
        yield Problem("incomplete", None, "the list has no features")


def of_list(board: Board) -> Iterator[Breach]:
    for feature in board.features:
        if _lacks_evidence(board, feature):
            advice = f"run `cairn feature verify {feature.id}`, or `cairn pull` if someone else has"
            yield Breach("no-evidence", feature.id, f"{feature.id} is marked as passing without evidence", advice)
    for name, change in changes(board).items():
        advice = f"undo that, or have a person run `cairn feature accept {name}`"
        yield Breach("unaccepted", name, f"{name} {change}", advice)
    workspace = board.workspace
    if (workspace.repo.common_dir / "shallow").exists() and board.features and not _accepted(workspace):
        yield Breach("no-baseline", None, "this shallow clone cannot show how the list changed", "fetch its history")


def changes(board: Board) -> dict[str, str]:
    """How each feature differs from what was last accepted or, failing that, first committed."""
    by_name = _differences(_first_committed(board) | _accepted(board.workspace), board.features)
    for event, paths in waiting.unjudged(board):
        by_name.setdefault(event.key or "", f"had {text.first_few(paths, 3)} changed in work that no gate judged")
    return by_name


def breach_since(before: FeatureList, board: Board, own: str | None) -> str | None:
    """The first rule that was broken since the list was `before`. The flag of `own` is for its check to settle."""
    for key in ("protected", "quick_check"):
        if getattr(before, key) != getattr(board.list, key):
            return f"it changed the list's `{key}`"
    earlier = {feature.id: feature for feature in before.features}
    if differences := _differences({name: _terms(each) for name, each in earlier.items()}, board.features):
        return " ".join(next(iter(differences.items())))
    for feature in board.features:
        was_done = feature.id in earlier and earlier[feature.id].says_done
        if feature.id != own and not was_done and _lacks_evidence(board, feature):
            return f"{feature.id} is marked as passing without evidence"
    return None


def _lacks_evidence(board: Board, feature: Feature) -> bool:
    return feature.says_done and board.state(feature) in ("claimed", "failing")


def _differences(agreed: dict[str, Terms | None], features: Sequence[Feature]) -> dict[str, str]:
    current = {feature.id: _terms(feature) for feature in features}
    by_name = {}
    for name, terms in agreed.items():
        if not terms:
            continue
        if name not in current:
            by_name[name] = "was removed"
        elif differences := [wording for term, wording in _CHANGES.items() if terms.get(term) != current[name][term]]:
            by_name[name] = " and ".join(differences)
    return by_name


def accept(board: Board, names: Sequence[str]) -> dict[str, str]:
    """For the named features, or for all: their changes in the list, and whatever of theirs waits for a person."""
    agent, _ = hosts.caller()
    if agent or is_under_harness():
        raise CairnError(
            "only a person may accept a change to the list, and this is an agent's shell", "ask them to run it"
        )
    pending = changes(board)
    settled: dict[str, list[str]] = defaultdict(list)
    for event, _ in waiting.unjudged(board):
        settled[event.key or ""].append(event.id)
    for event in waiting.for_a_person(board):
        name = event.key or ""
        # What waited was about the feature as it stood before.
        if name not in pending:
            pending[name] = f"goes ahead although {event.text}"
            settled[name].append(event.id)
    current = {feature.id: feature for feature in board.features}
    if unknown := [name for name in names if name not in pending and name not in current]:
        raise NotFoundError(f"there is no feature {unknown[0]}", "`cairn harness check` lists the changes")
    chosen = {name: change for name, change in pending.items() if not names or name in names}
    board.workspace.log.record(
        _acceptance(board.workspace, name, current.get(name), change, settles=settled[name])
        for name, change in chosen.items()
    )
    return chosen


def enrol(workspace: Workspace, features: Iterable[Feature]) -> None:
    """Record the terms of features that have none yet, so that rewriting git's history cannot change them."""
    known = _accepted(workspace)
    new = (feature for feature in features if not known.get(feature.id))
    workspace.log.record(_acceptance(workspace, feature.id, feature, "was added", enrols=True) for feature in new)


def _acceptance(
    workspace: Workspace,
    name: str,
    feature: Feature | None,
    change: str,
    enrols: bool = False,
    settles: Sequence[str] = (),
) -> Event:
    earlier = workspace.log.select(Query(("accept",), key=name, live=True))
    event = workspace.event("accept", f"{name} {change}")
    acceptance = payloads.Acceptance(_terms(feature) if feature else None, policy.version(workspace), enrols, settles)
    event = event._replace(key=name, replaces=tuple(replaced.id for replaced in earlier))
    return event.with_payload(acceptance, with_defaults=True)


def _terms(feature: Feature) -> Terms:
    return _masked_terms(feature.priority, feature.command, feature.paths, feature.dropped)


@functools.lru_cache(maxsize=4096)  # masking is slow, and a run compares the whole list after each session
def _masked_terms(priority: float, check: str, paths: tuple[str, ...], dropped: bool) -> Terms:
    rank = priority if math.isfinite(priority) else None
    terms = {"priority": rank, "check": check, "paths": list(paths), "dropped": dropped}
    cleaned: Terms = events.cleaned_value(terms)
    return cleaned


def _accepted(workspace: Workspace) -> dict[str, Terms | None]:
    """What was agreed on another branch holds here only once its commit does."""
    repo = workspace.repo
    acceptances = workspace.log.select(Query(("accept",)), oldest_first=True)
    state = State(workspace.log, repo.branch())
    here = [*state.spans, *state.inherited]
    elsewhere = {event.branch for event in acceptances if event.branch and not covers(here, event)}
    tips = {branch: history.branch_tip(repo, branch) for branch in elsewhere}
    heads = {event.head for event in acceptances if event.head and event.branch in elsewhere}
    unmerged: set[str] = set()
    if elsewhere and repo.head():
        unmerged = history.outside(repo, [*heads, *filter(None, tips.values())], "HEAD")
    default, _ = workspace.default_branch

    def holds(event: Event) -> bool:
        if event.branch not in elsewhere or covers(here, event):
            return True
        return event.head not in unmerged and (event.branch == default or tips[event.branch or ""] not in unmerged)

    return {event.key or "": event.payload(payloads.Acceptance).terms for event in acceptances if holds(event)}


def _first_committed(board: Board) -> dict[str, Terms | None]:
    repo = board.workspace.repo
    tagged = repo.find_commit(_START)
    start = [tagged] if tagged else []
    later = history.commits(repo, "HEAD", without=start, paths=listing.NAMES, order="ancestry", oldest_first=True)
    first: dict[str, Terms | None] = {}
    for oid in start + [commit.oid for commit in later]:
        listed = listing.committed(repo, oid)
        for feature in listed.features if listed else ():
            if feature.id not in first:
                first[feature.id] = _terms(feature)
    return first


def _of_staged_list(board: Board) -> Iterable[Breach]:
    """In a pre-commit hook, what counts is what is about to be committed."""
    staged = worktree.being_committed(board.workspace.repo, board.list.path.name)
    return of_list(Board(board.workspace, FeatureList(board.list.path, staged))) if staged else ()


def _of_last_session(workspace: Workspace) -> Iterator[Problem]:
    repo = workspace.repo
    if (last := _last_session(workspace)) is None or repo.head() is None:
        return
    began = last.began
    base = began.head if began.head and repo.find_commit(began.head) else _head_before(workspace, began.time)
    subject = f"the last session ({last.id[:8]})"
    if base == repo.head() and "GIT_INDEX_FILE" not in os.environ:
        yield Problem("no-commit", began.key, f"{subject} made no commit; {_advice(workspace, last.id)}")
    if not progress.has_grown_since(repo, base or _NO_COMMIT):
        yield Problem("no-progress", began.key, f"{subject} added no line to {listing.PROGRESS}")


def _advice(workspace: Workspace, session: str) -> str:
    for transition in ledger.transitions(workspace):
        if transition.session == session and (rescue := transition.payload(payloads.Transition).rescue):
            return f"its work was set aside at {rescue}; run the harness again"
    return "commit its work"


def _last_session(workspace: Workspace) -> _LastSession | None:
    """The harness's, or any agent's that edited files since the harness was set up; unless it is still going."""
    spans = State(workspace.log, workspace.repo.branch()).spans
    set_up = history.commits(workspace.repo, _START, limit=1)
    transitions = ledger.transitions(workspace, spans)
    harness_last_acted = max(transitions[0].time if transitions else 0, set_up[0].time if set_up else 0)
    for session in sessions.recent(workspace.log, spans, _RECENT_SESSIONS):
        began = workspace.log.earliest(session.query("request", "act"))
        if began and session.files and began.time > harness_last_acted:
            return None if session.state == "running" else _LastSession(session.id, began)
    never_began = set()
    for transition in transitions if not is_under_harness() else ():
        details = transition.payload(payloads.Transition)
        if details.never_began:
            never_began.add(transition.session)
        elif details.verdict == "started" and transition.session not in never_began:
            return _LastSession(transition.session or "", transition)
    return None


def _head_before(workspace: Workspace, moment: int) -> str | None:
    """Git keeps whole seconds, so within the last one the log's own times decide."""
    for commit in history.commits(workspace.repo, "HEAD", until=moment, limit=20, first_parent=True):
        recorded = links.recorded(workspace.log, commit.oid)
        if not recorded or recorded.time < moment:
            return commit.oid
    return None
