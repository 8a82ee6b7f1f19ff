"""What branches tell of commits that no hook announced, once their worktree and its reflog are gone."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cairn.base import clock, text
from cairn.git import history
from cairn.git.history import ReflogEntry
from cairn.workspace import Workspace

_MOST_ENTRIES = 1000
_HEADS = "refs/heads/"


class Move(NamedTuple):
    """An entry of a worktree's reflog, or one as that would have had it."""

    entry: ReflogEntry
    branch: str | None
    previous: str = ""  # the commit before it, where that is known


class Look(NamedTuple):
    looked: int | None = None
    tips: Mapping[str, str] = {}


class BranchTrail:
    """One look at the branches. `look` is what the next one needs."""

    def __init__(self, workspace: Workspace, last: Look) -> None:
        self._repo = workspace.repo
        now = clock.now()
        self._tips = self._repo.refs(_HEADS)
        self._before = last.tips
        self._since = None if last.looked is None else whole_second(min(last.looked, now))
        self.look = Look(now, self._tips)

    def moves(self) -> Iterator[Move]:
        """Oldest first for each branch. The first look finds nothing: what came before cairn is not recorded."""
        if self._since is None:
            return
        moves = []
        for ref, tip in self._tips.items():
            if tip != self._before.get(ref):
                moves += self._new_moves(ref, self._since)
        for move in moves:
            yield from self._expanded(move)
        for ref in sorted(self._before.keys() - self._tips.keys()):
            yield from self._of_deleted(ref, [move.entry for move in moves])

    def _new_moves(self, ref: str, since: int) -> list[Move]:
        entries = history.reflog(self._repo, ref, _MOST_ENTRIES)
        earlier = [*(entry.commit for entry in entries[1:]), ""]
        known = set(self._before.values())
        moves = []
        for entry, previous in zip(entries, earlier, strict=False):
            if entry.commit in known or entry.time < since:
                break
            moves.append(Move(entry, _name(ref), previous))
        return moves[::-1]

    def _expanded(self, move: Move) -> Iterator[Move]:
        """A branch's reflog has one entry for a whole rebase."""
        rebased = re.match(r"(?:rebase|pull)\b.*\(finish\): \S+ onto (?P<base>[0-9a-f]{40})", move.entry.action)
        if not rebased:
            yield move
            return
        stops = [rebased["base"], move.previous] if move.previous else [rebased["base"]]
        for commit in history.commits(self._repo, move.entry.commit, without=stops, oldest_first=True):
            yield Move(ReflogEntry(commit.oid, move.entry.time, "rebase (pick): "), move.branch)

    def _of_deleted(self, ref: str, elsewhere: list[ReflogEntry]) -> Iterator[Move]:
        """A deleted branch has lost its reflog too. Where it was merged or pushed from here shows its last commits."""
        name = ref.removeprefix(_HEADS)
        ends = []
        for entry in elsewhere:
            if entry.action.startswith(f"merge {name}: Fast-forward"):
                ends.append(entry.commit)
            elif entry.action.startswith(f"merge {name}: Merge made"):
                ends.append(f"{entry.commit}^2")
        for remote in history.remote_names(self._repo):
            for entry in history.reflog(self._repo, f"refs/remotes/{remote}/{name}", _MOST_ENTRIES):
                if entry.action == "update by push":
                    ends.append(entry.commit)
                    break
        if not ends:
            return
        known = self._before.values()
        for commit in history.commits(
            self._repo, *ends, without=known, since=self._since, first_parent=True, oldest_first=True
        ):
            if commit.author == self._repo.author:  # the branch may have taken in other people's commits
                yield Move(ReflogEntry(commit.oid, commit.time, "commit: "), _name(ref))


def whole_second(moment: int) -> int:
    """As a reflog keeps it."""
    return moment // clock.SECOND * clock.SECOND


def _name(ref: str) -> str:
    return text.well_formed(ref.removeprefix(_HEADS))
