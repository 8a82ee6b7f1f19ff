"""Record the commits made in this clone: those that a hook announced, and those found in a reflog."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import clock, patterns, records, text
from cairn.base.statefile import Untyped
from cairn.commits.trail import BranchTrail
from cairn.context import causality, events, kinds, links, payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.git import history, provenance, refs
from cairn.git.history import ReflogEntry
from cairn.workspace import Workspace

_MADE = patterns.lazy(r"(commit|cherry-pick|revert|am)\b(?!.*: fast-forward$)|(merge|pull)\b.*: Merge made by")
_PICKED = patterns.lazy(r"(rebase|pull)\b[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\): ")
_MOVED = patterns.lazy(r"checkout: moving from (\S+) to |Branch: renamed refs/heads/(\S+) to ")
_OID = patterns.lazy(r"[0-9a-f]{40}")
_CURSOR_LENGTH = 3
_USUAL_ENTRIES = 64


class Made(NamedTuple):
    commit: str
    branch: str | None
    time: int
    exact: bool  # a hook saw it happen; the reflog knows only the second


class MemoryNow(NamedTuple):
    """An agent's memory around this catch-up's snapshot."""

    before: str | None
    after: str | None
    modified: int


def due(workspace: Workspace) -> bool:
    return workspace.state("commits", Untyped).read().get("stamps") != _stamps(workspace)


def record(workspace: Workspace, rings: list[dict[str, Any]], memories: Mapping[str, MemoryNow]) -> None:
    state = workspace.state("commits", Untyped)
    stamps, cursors = _stamps(workspace), state.section("cursors")
    since = state.read().get("since")
    if not isinstance(since, int):
        written = workspace.repo.tip(refs.CONTEXT)
        since = provenance.authored(workspace.repo, written) if written else clock.now()
    made: dict[str, Made] = {}
    rewritten: dict[str, list[str]] = {}
    for head in stamps:
        # A worktree that is new since the last look has only new entries, even in that same second.
        start = since - (clock.SECOND if cursors else 0)
        entries, cursors[head] = _new_entries(workspace, head, cursors.get(head), start)
        for entry, branch, previous in _attributed(workspace, head, entries):
            _take_entry(workspace, entry, branch, previous, made, rewritten)
    trail = BranchTrail(workspace, state.section("trail"))
    for entry, branch, previous in trail.entries():
        if entry.commit not in made and entry.commit not in rewritten:
            _take_entry(workspace, entry, branch, previous, made, rewritten)
    for ring in rings:
        _take_ring(ring, made, rewritten)
    workspace.log.record(
        _commit_events(workspace, sorted(made.values(), key=lambda each: each.time // clock.SECOND), memories)
    )
    workspace.log.record(_rewrite_events(workspace, rewritten))
    cursors = {head: cursors[head] for head in stamps}
    state.write({"since": since, "stamps": stamps, "cursors": cursors, "trail": trail.state})


def _take_entry(
    workspace: Workspace,
    entry: ReflogEntry,
    branch: str | None,
    previous: str,
    made: dict[str, Made],
    rewritten: dict[str, list[str]],
) -> None:
    if _PICKED.match(entry.action):
        is_fold = bool(re.search(r"\((squash|fixup)\): ", entry.action))
        rewritten.setdefault(entry.commit, []).extend(_folded(workspace, entry.commit, previous) if is_fold else ())
    elif _MADE.match(entry.action):
        made[entry.commit] = Made(entry.commit, branch, entry.time, False)
        if previous and entry.action.startswith("commit (amend)"):
            rewritten.setdefault(entry.commit, []).append(previous)


def _folded(workspace: Workspace, commit: str, previous: str) -> list[str]:
    """A squash is the commit before it, and the one whose patch makes the difference."""
    patch = history.patch_ids(workspace.repo, [(commit, previous)]).get(commit)
    return [previous, *(event.commit for event in workspace.log.with_patch(patch) if event.commit)]


def _take_ring(ring: dict[str, Any], made: dict[str, Made], rewritten: dict[str, list[str]]) -> None:
    commit, branch = str(ring.get("commit")), ring.get("branch")
    if ring.get("hook") == "post-rewrite":
        for old, new in re.findall(r"^([0-9a-f]{40}) ([0-9a-f]{40})", str(ring.get("rewritten")), re.MULTILINE):
            rewritten.setdefault(new, []).append(old)
    elif commit in made:
        made[commit] = made[commit]._replace(time=ring["time"], exact=True)
    elif ring.get("hook") == "post-commit" and _OID.fullmatch(commit):
        # `post-merge` also fires for a pull, so only the reflog can vouch for its commit.
        made[commit] = Made(commit, branch if isinstance(branch, str) else None, ring["time"], True)


def _stamps(workspace: Workspace) -> dict[str, list[int]]:
    """For each worktree's HEAD, something that changes when its reflog does."""
    common = workspace.repo.common_dir
    places = {"main-worktree/HEAD": common} | {
        f"worktrees/{path.name}/HEAD": path for path in sorted((common / "worktrees").glob("*/"))
    }
    log = "reftable/tables.list" if workspace.repo.uses_reftable else "logs/HEAD"
    return {head: file_stamp(place / log) for head, place in places.items()}


def file_stamp(path: Path) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def _new_entries(workspace: Workspace, head: str, cursor: object, since: int) -> tuple[list[ReflogEntry], list[Any]]:
    """The entries above the cursor, newest first and followed by the one before them; and the new cursor."""
    entries = history.reflog(workspace.repo, head, _USUAL_ENTRIES)
    if len(entries) == _USUAL_ENTRIES and _count_new(entries, cursor, since) >= _USUAL_ENTRIES - _CURSOR_LENGTH:
        entries = history.reflog(workspace.repo, head)
    before_the_first = ReflogEntry("", 0, "")
    return [*entries, before_the_first][: _count_new(entries, cursor, since) + 1], _marks(entries[:_CURSOR_LENGTH])


def _count_new(entries: list[ReflogEntry], cursor: object, since: int) -> int:
    """By the cursor or, when there is none or its entries have expired, by time."""
    marks = _marks(entries)
    if cursor == []:
        return len(entries)
    if isinstance(cursor, list):
        for position in range(len(marks)):
            if marks[position : position + len(cursor)] == cursor:
                return position
    return sum(entry.time > since for entry in entries)


def _marks(entries: list[ReflogEntry]) -> list[list[object]]:
    return [[entry.commit, entry.time] for entry in entries]


def _attributed(
    workspace: Workspace, head: str, entries: list[ReflogEntry]
) -> list[tuple[ReflogEntry, str | None, str]]:
    """Each new entry, oldest first, with the commit before it and its branch, found by undoing the checkouts."""
    if len(entries) < 2:
        return []
    branch = history.checked_out_at(workspace.repo, head)
    found = []
    for entry, previous in itertools.pairwise(entries):
        found.append((entry, branch and text.well_formed(branch), previous.commit))
        if moved := _MOVED.match(entry.action):
            source = moved[1] or moved[2]
            branch = None if _OID.fullmatch(source) else source
    return found[::-1]


def _commit_events(workspace: Workspace, made: list[Made], memories: Mapping[str, MemoryNow]) -> Iterator[Event]:
    repo = workspace.repo
    made = [each for each in made if not links.recorded(workspace.log, each.commit)]
    commits = history.lookup(repo, (each.commit for each in made))
    patches = history.patch_ids(repo, ((oid, None) for oid in commits))
    previous = 0
    for position, each in enumerate(made):
        if not (commit := commits.get(each.commit)):
            continue
        moment = each.time if each.exact else _placed(workspace, each, {later.commit for later in made[position:]})
        previous = moment = max(moment, previous + 1)
        whole = branch_patch(workspace, each.commit, each.branch)
        data = records.dump(payloads.Commit(patches.get(commit.oid), whole, history.reverted_by(commit)))
        for agent, memory in memories.items():
            # The snapshot just taken is this commit's only if nothing in it was written after the commit.
            limit = moment if each.exact else moment // clock.SECOND * clock.SECOND + clock.SECOND
            data[payloads.snapshot_key(agent)] = memory.after if memory.modified <= limit else memory.before
        event = Event(
            events.derived_id("git", commit.oid, "commit"),
            "commit",
            moment,
            text.clip(history.subject(commit), 500),
            author=commit.author,
            branch=each.branch,
            head=commit.parents[0] if commit.parents else None,
            key=commit.oid,
            data={name: value for name, value in data.items() if value},
        )
        yield causality.with_open_tasks(workspace.log, event)


def _placed(workspace: Workspace, made: Made, not_before: set[str]) -> int:
    """A time for a commit that no hook saw: after each note whose HEAD shows that it came first."""
    now = clock.now()
    start = min(made.time, now)
    notes = workspace.log.made_here_between(start, now, limit=200)
    after = min((note.time for note in notes if note.head in not_before and note.kind != "commit"), default=now)
    return max((note.time + 1 for note in notes if note.time < after), default=min(start, after - 1))


def branch_patch(workspace: Workspace, commit: str, branch: str | None) -> str | None:
    """The patch id of the whole branch so far, by which a squash of it is known once its commits are gone."""
    default, tips = workspace.default_branch
    if not tips or branch in (default, None):
        return None
    base = history.merge_base(workspace.repo, commit, tips)
    return history.patch_ids(workspace.repo, [(commit, base)]).get(commit) if base else None


def _rewrite_events(workspace: Workspace, rewritten: dict[str, list[str]]) -> Iterator[Event]:
    repo, log = workspace.repo, workspace.log
    commits = history.lookup(repo, rewritten)
    patches = history.patch_ids(repo, ((oid, None) for oid in commits))
    for new, commit in commits.items():
        old = rewritten[new]
        if not old and new in patches:
            old = [event.commit for event in log.with_patch(patches[new]) if event.commit]
        if not old:
            # A conflict changed the patch, and no hook said what it came from.
            recent = log.select(Query(("commit",)), 200)
            alike = (each for each in recent if (each.text, each.author) == (history.subject(commit), commit.author))
            old = [each.commit for each in alike if each.commit][:1]
        if old := sorted(set(old) - {new}):
            branch = next((event.branch for each in old for event in log.select(Query(kinds.GIT, key=each))), None)
            whole = branch_patch(workspace, new, branch)
            yield (
                workspace.event("rewrite")
                ._replace(
                    id=events.derived_id("git", " ".join([new, *old]), "rewrite"),
                    branch=branch,
                    head=None,
                    key=new,
                )
                .with_payload(payloads.Rewrite(old, patches.get(new), whole))
            )
