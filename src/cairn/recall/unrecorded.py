"""The notes behind a commit that was never recorded: no hook saw it, and its worktree and branch are gone.

A note names the commit that it was written on, which is the parent of the commit that it led to.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from cairn.base import clock
from cairn.base.people import email_of
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.lineage import Lineage, covers
from cairn.context.query import Query, Span
from cairn.git import history, provenance, store
from cairn.git.records import Commit
from cairn.workspace import Workspace

_MOST_NOTES = 2000
# Git prunes the commits of a deleted branch after two weeks, and looking for them reads the whole object store.
_STRAYS_LAST = 30 * clock.DAY


class Window(NamedTuple):
    """A stretch of work on one branch."""

    spans: list[Span]
    start: int
    end: int

    def holds(self, event: Event) -> bool:
        return self.start <= event.time <= self.end and covers(self.spans, event)


class Unrecorded:
    def __init__(self, workspace: Workspace, lineage: Lineage) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self._log = workspace.log
        self._lineage = lineage

    def windows(self, commit: Commit, patch: str | None) -> list[Window]:
        """Where several branches fit equally well, there is one for each."""
        if len(commit.parents) != 1:
            return []
        by_life: dict[Span, list[Event]] = defaultdict(list)
        for made in self._squashed_into(commit, patch) or [commit]:
            for life, notes in self._notes_before(made).items():
                by_life[life] += notes
        windows = []
        for life in self._likeliest(list(by_life), commit):
            times = [note.time for note in by_life[life]]
            windows.append(Window([life], min(times), max(times)))
        return windows

    def _notes_before(self, made: Commit) -> dict[Span, list[Event]]:
        found: dict[Span, list[Event]] = defaultdict(list)
        for life, note in self._unspent.get(made.parents[0], ()):
            is_authors = email_of(note.author) == email_of(made.author)
            if is_authors and note.time < provenance.authored(self._repo, made.oid) + clock.SECOND:
                found[life].append(note)
        return found

    @cached_property
    def _unspent(self) -> dict[str, list[tuple[Span, Event]]]:
        """By the commit that each was written on: the notes of ended branches that no recorded commit came after."""
        found: dict[str, list[tuple[Span, Event]]] = defaultdict(list)
        last_commits: dict[Span, int] = {}
        written = Query(kinds.REASONS, captured=False)
        for note in self._log.select(written, _MOST_NOTES):
            life = self._lineage.life(note.branch, self._lineage.moment_of(note))
            if life not in last_commits:
                last_commits[life] = self._spent_until(life)
            if note.head and note.time > last_commits[life]:
                found[note.head].append((life, note))
        return found

    def _spent_until(self, life: Span) -> int:
        """The commits of a branch that is still there are recorded, so its other notes are of work in progress."""
        spans = self._lineage.spans(life.branch, life.start)
        if any(span.end == clock.FOREVER and history.branch_tip(self._repo, span.branch) for span in spans):
            return clock.FOREVER
        last = self._log.latest(Query(("commit",), spans))
        return last.time if last else 0

    def _likeliest(self, lives: list[Span], commit: Commit) -> list[Span]:
        """A merge that names its branch settles which one the commit came from."""
        merges = {life: self._lineage.merges(life.branch, life.start) for life in lives}
        named = [life for life in lives if any(self._brought(merge.commit, commit) for merge in merges[life])]
        return named or [life for life in lives if not merges[life]]

    def _brought(self, merge: str | None, commit: Commit) -> bool:
        if merge is None or not history.is_ancestor(self._repo, commit.oid, merge):
            return False
        return not history.is_ancestor(self._repo, commit.oid, f"{merge}^")

    def _squashed_into(self, commit: Commit, patch: str | None) -> list[Commit]:
        """The deleted commits that make the same change, as after a forge's squash or rebase."""
        since = clock.now() - _STRAYS_LAST
        if not any(since < note.time <= commit.time + clock.SECOND for note in self._unspent_notes()):
            return []
        return self._deleted_work.get(patch or "", [])

    def _unspent_notes(self) -> list[Event]:
        return [note for listed in self._unspent.values() for _, note in listed]

    @cached_property
    def _deleted_work(self) -> dict[str, list[Commit]]:
        """By patch id: each deleted commit that a note led to, alone and with those before it on its branch."""
        repo = self._repo
        strays = history.lookup(repo, store.unreferenced(repo, "commit"))
        found: dict[str, list[Commit]] = {}
        for last in strays.values():
            line = _line_up_to(last, strays)
            if not any(made.parents[0] in self._unspent for made in line):
                continue
            base = history.merge_base(repo, last.oid, self._workspace.default_branch.tips) or line[-1].parents[0]
            for start, commits in ((None, [last]), (base, line)):
                if patch := history.patch_ids(repo, [(last.oid, start)]).get(last.oid):
                    found[patch] = commits
        return found


def _line_up_to(last: Commit, strays: dict[str, Commit]) -> list[Commit]:
    """A deleted commit and the deleted ones before it, newest first."""
    line = []
    commit: Commit | None = last
    while commit and commit.parents:
        line.append(commit)
        commit = strays.get(commit.parents[0])
    return line
