"""Record the commits made in this clone: those that a hook announced, and those found in a reflog."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cairn.base import clock, patterns, records, text
from cairn.base.statefile import StateFile
from cairn.clone.rings import Ring
from cairn.commits.trail import BranchTrail, Look, Move, whole_second
from cairn.context import causality, events, kinds, links, payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.git import history, provenance, refs
from cairn.git.history import ReflogEntry
from cairn.git.records import Commit
from cairn.workspace import Workspace

_MADE = patterns.lazy(r"(commit|cherry-pick|revert|am)\b(?!.*: fast-forward$)|(merge|pull)\b.*: Merge made by")
_PICKED = patterns.lazy(r"(rebase|pull)\b[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\): ")
_MOVED = patterns.lazy(r"checkout: moving from (\S+) to |Branch: renamed refs/heads/(\S+) to ")
_CURSOR_LENGTH = 3
_USUAL_ENTRIES = 64
_SUBJECT_CHARACTERS = 500
_RECENT_COMMITS = 200

# A file's size and modification time. Empty if there is no such file.
Stamp = tuple[int, ...]
# `[commit, time]` of a reflog's latest entries. They are only compared, so one that is damaged matches nothing.
_Cursor = tuple[object, ...]


class _State(NamedTuple):
    since: int | None = None  # when cairn was first used here
    stamps: Mapping[str, Stamp] = {}  # by each worktree's HEAD
    cursors: Mapping[str, _Cursor] = {}
    trail: Look = Look()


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
    return _file(workspace).read().stamps != _stamps(workspace)


def record(workspace: Workspace, rings: list[Ring], memories: Mapping[str, MemoryNow]) -> None:
    file = _file(workspace)
    stamps = _stamps(workspace)
    last = file.read()
    since = _first_use(workspace) if last.since is None else last.since
    cursors = dict(last.cursors)
    news = _News(workspace)
    for head in stamps:
        # A worktree that is new since the last look has only new entries, even in that same second.
        start = since - clock.SECOND if cursors else since
        entries, cursors[head] = _new_entries(workspace, head, cursors.get(head), start)
        for move in _attributed(workspace, head, entries):
            news.take_move(move)
    trail = BranchTrail(workspace, last.trail)
    for move in trail.moves():
        if not news.knows(move.entry.commit):
            news.take_move(move)
    for ring in rings:
        news.take_ring(ring)
    news.leave_out_unrecorded(rings)
    in_order = sorted(news.made.values(), key=lambda made: whole_second(made.time))
    workspace.log.record(_commit_events(workspace, in_order, memories))
    workspace.log.record(_rewrite_events(workspace, news.rewritten))
    file.write(_State(since, stamps, {head: cursors[head] for head in stamps}, trail.look))


def _file(workspace: Workspace) -> StateFile[_State]:
    return workspace.state("commits", _State)


def _first_use(workspace: Workspace) -> int:
    written = workspace.repo.tip(refs.CONTEXT)
    return provenance.authored(workspace.repo, written) if written else clock.now()


class _News:
    """What the reflogs and the hooks tell of, by commit."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.made: dict[str, Made] = {}
        self.rewritten: dict[str, list[str]] = {}  # the commits that each came from, as far as they are known

    def knows(self, commit: str) -> bool:
        return commit in self.made or commit in self.rewritten

    def leave_out_unrecorded(self, rings: list[Ring]) -> None:
        """Those of a pause or of a session that is off. A rewrite of a recorded commit stays: its notes follow it."""
        silence = self._workspace.silence
        if silence.is_paused():  # `pause` caught up first, and no hook rings since
            for commit in self.made.keys() - {ring.commit for ring in rings}:
                silence.leave_out_commit(commit)
        self.made = {commit: made for commit, made in self.made.items() if not silence.leaves_out_commit(commit)}
        for commit, sources in list(self.rewritten.items()):
            if sources and all(map(silence.leaves_out_commit, sources)):
                silence.leave_out_commit(commit)
                del self.rewritten[commit]

    def take_move(self, move: Move) -> None:
        entry = move.entry
        if _PICKED.match(entry.action):
            sources = self.rewritten.setdefault(entry.commit, [])
            if re.search(r"\((squash|fixup)\): ", entry.action):
                sources += _folded(self._workspace, entry.commit, move.previous)
        elif _MADE.match(entry.action):
            self.made[entry.commit] = Made(entry.commit, move.branch, entry.time, exact=False)
            if move.previous and entry.action.startswith("commit (amend)"):
                self.rewritten.setdefault(entry.commit, []).append(move.previous)

    def take_ring(self, ring: Ring) -> None:
        if ring.hook == "post-rewrite":
            for old, new in re.findall(r"^([0-9a-f]{40}) ([0-9a-f]{40})", ring.rewritten, re.MULTILINE):
                self.rewritten.setdefault(new, []).append(old)
        elif ring.commit in self.made:
            self.made[ring.commit] = self.made[ring.commit]._replace(time=ring.time, exact=True)
        elif ring.hook == "post-commit" and records.is_oid(ring.commit):
            # `post-merge` also fires for a pull, so only the reflog can vouch for its commit.
            self.made[ring.commit] = Made(ring.commit, ring.branch, ring.time, exact=True)


def _folded(workspace: Workspace, commit: str, previous: str) -> list[str]:
    """A squash is the commit before it, and the one whose patch makes the difference."""
    patch = history.patch_ids(workspace.repo, [(commit, previous)]).get(commit)
    return [previous, *(event.commit for event in workspace.log.with_patch(patch) if event.commit)]


def _stamps(workspace: Workspace) -> dict[str, Stamp]:
    """For each worktree's HEAD, something that changes when its reflog does."""
    common = workspace.repo.common_dir
    log = "reftable/tables.list" if workspace.repo.uses_reftable else "logs/HEAD"
    stamps = {"main-worktree/HEAD": file_stamp(common / log)}
    for place in sorted((common / "worktrees").glob("*/")):
        stamps[f"worktrees/{place.name}/HEAD"] = file_stamp(place / log)
    return stamps


def file_stamp(path: Path) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns


def _new_entries(
    workspace: Workspace, head: str, cursor: _Cursor | None, since: int
) -> tuple[list[ReflogEntry], _Cursor]:
    """The entries above the cursor, newest first and followed by the one before them; and the new cursor."""
    entries = history.reflog(workspace.repo, head, _USUAL_ENTRIES)
    if len(entries) == _USUAL_ENTRIES and _count_new(entries, cursor, since) >= _USUAL_ENTRIES - _CURSOR_LENGTH:
        entries = history.reflog(workspace.repo, head)
    new = _count_new(entries, cursor, since)
    before_the_first = ReflogEntry("", 0, "")
    return [*entries, before_the_first][: new + 1], _marks(entries[:_CURSOR_LENGTH])


def _count_new(entries: list[ReflogEntry], cursor: _Cursor | None, since: int) -> int:
    """By the cursor or, when there is none or its entries have expired, by time."""
    if cursor == ():  # the reflog was empty
        return len(entries)
    if cursor is not None:
        marks = _marks(entries)
        for position in range(len(marks)):
            if marks[position : position + len(cursor)] == cursor:
                return position
    return sum(entry.time > since for entry in entries)


def _marks(entries: list[ReflogEntry]) -> _Cursor:
    return tuple([entry.commit, entry.time] for entry in entries)


def _attributed(workspace: Workspace, head: str, entries: list[ReflogEntry]) -> list[Move]:
    """Each new entry, oldest first, with its branch, which is found by undoing the checkouts."""
    if len(entries) < 2:
        return []
    branch = history.checked_out_at(workspace.repo, head)
    moves = []
    for entry, previous in itertools.pairwise(entries):
        moves.append(Move(entry, None if branch is None else text.well_formed(branch), previous.commit))
        if moved := _MOVED.match(entry.action):
            source = moved[1] or moved[2]
            branch = None if records.is_oid(source) else source
    return moves[::-1]


def _commit_events(workspace: Workspace, in_order: list[Made], memories: Mapping[str, MemoryNow]) -> Iterator[Event]:
    repo = workspace.repo
    unrecorded = [made for made in in_order if not links.recorded(workspace.log, made.commit)]
    commits = history.lookup(repo, (made.commit for made in unrecorded))
    patches = history.patch_ids(repo, ((oid, None) for oid in commits))
    previous = 0
    for position, made in enumerate(unrecorded):
        commit = commits.get(made.commit)
        if commit is None:
            continue
        if made.exact:
            moment = made.time
        else:
            moment = _placed(workspace, made, {later.commit for later in unrecorded[position:]})
        moment = max(moment, previous + 1)
        previous = moment
        whole = branch_patch(workspace, made.commit, made.branch)
        data = records.dump(payloads.Commit(patches.get(commit.oid), whole, history.reverted_by(commit)))
        data |= _snapshots(memories, moment if made.exact else whole_second(moment) + clock.SECOND)
        event = Event(
            events.derived_id("git", commit.oid, "commit"),
            "commit",
            moment,
            text.clip(history.subject(commit), _SUBJECT_CHARACTERS),
            author=commit.author,
            branch=made.branch,
            head=commit.parents[0] if commit.parents else None,
            key=commit.oid,
            data={name: value for name, value in data.items() if value},
        )
        yield causality.with_open_tasks(workspace.log, event)


def _snapshots(memories: Mapping[str, MemoryNow], committed_by: int) -> dict[str, str | None]:
    """The snapshot just taken is a commit's only if nothing in it was written after the commit."""
    return {
        payloads.snapshot_key(agent): memory.after if memory.modified <= committed_by else memory.before
        for agent, memory in memories.items()
    }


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
    commits = history.lookup(workspace.repo, rewritten)
    patches = history.patch_ids(workspace.repo, ((oid, None) for oid in commits))
    for new, commit in commits.items():
        sources = rewritten[new] or _likely_sources(workspace, commit, patches.get(new))
        old = sorted(set(sources) - {new})
        if not old:
            continue
        branch = _branch_of(workspace, old)
        rewrite = payloads.Rewrite(old, patches.get(new), branch_patch(workspace, new, branch))
        identity = events.derived_id("git", " ".join([new, *old]), "rewrite")
        event = workspace.event("rewrite")._replace(id=identity, branch=branch, head=None, key=new)
        yield event.with_payload(rewrite)


def _likely_sources(workspace: Workspace, commit: Commit, patch: str | None) -> list[str]:
    """For a rewritten commit of which no hook said what it came from."""
    if patch is not None:
        same_patch = [event.commit for event in workspace.log.with_patch(patch) if event.commit]
        if same_patch:
            return same_patch
    # A conflict changed the patch.
    subject = history.subject(commit)
    for event in workspace.log.select(Query(("commit",)), _RECENT_COMMITS):
        if event.commit and event.text == subject and event.author == commit.author:
            return [event.commit]
    return []


def _branch_of(workspace: Workspace, commits: list[str]) -> str | None:
    """That of the first one that is recorded."""
    for commit in commits:
        if recorded := workspace.log.select(Query(kinds.GIT, key=commit)):
            return recorded[0].branch
    return None
