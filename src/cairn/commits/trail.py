"""What branches tell of commits that no hook announced, once their worktree and its reflog are gone."""

import re
from collections.abc import Iterator
from typing import Any

from cairn.base import clock, text
from cairn.git import history
from cairn.git.history import ReflogEntry
from cairn.hosts.fields import mapping
from cairn.workspace import Workspace

_MOST_ENTRIES = 1000
_HEADS = "refs/heads/"

# An entry as the worktree's own reflog would have had it, with its branch and the commit before it.
Found = tuple[ReflogEntry, str, str]


class BranchTrail:
    """One look at the branches. `state` is what the next look needs."""

    def __init__(self, workspace: Workspace, last: dict[str, Any]) -> None:
        self._repo = workspace.repo
        now = clock.now()
        self._tips = self._repo.refs(_HEADS)
        self._before = mapping(last.get("tips"))
        looked = last.get("looked")
        # A reflog keeps whole seconds.
        self._since = min(looked, now) // clock.SECOND * clock.SECOND if isinstance(looked, int) else None
        self.state = {"looked": now, "tips": self._tips}

    def entries(self) -> Iterator[Found]:
        """Oldest first for each branch. The first look finds nothing: what came before cairn is not recorded."""
        if self._since is None:
            return
        moved = {ref: self._new_entries(ref) for ref, tip in self._tips.items() if tip != self._before.get(ref)}
        for ref, entries in moved.items():
            for entry, previous in entries:
                yield from self._expanded(entry, _name(ref), previous)
        for ref in sorted(self._before.keys() - self._tips.keys()):
            yield from self._of_deleted(ref, [entry for entries in moved.values() for entry, _ in entries])

    def _new_entries(self, ref: str) -> list[tuple[ReflogEntry, str]]:
        """Each with the commit before it."""
        entries = history.reflog(self._repo, ref, _MOST_ENTRIES)
        earlier = [*(entry.commit for entry in entries[1:]), ""]
        known = set(map(str, self._before.values()))
        found = []
        for entry, previous in zip(entries, earlier, strict=False):
            if entry.commit in known or entry.time < (self._since or 0):
                break
            found.append((entry, previous))
        return found[::-1]

    def _expanded(self, entry: ReflogEntry, branch: str, previous: str) -> Iterator[Found]:
        """A branch's reflog has one entry for a whole rebase."""
        rebased = re.match(r"(?:rebase|pull)\b.*\(finish\): \S+ onto ([0-9a-f]{40})", entry.action)
        if not rebased:
            yield entry, branch, previous
            return
        for commit in history.commits(
            self._repo, entry.commit, without=[rebased[1], *previous.split()], oldest_first=True
        ):
            yield ReflogEntry(commit.oid, entry.time, "rebase (pick): "), branch, ""

    def _of_deleted(self, ref: str, elsewhere: list[ReflogEntry]) -> Iterator[Found]:
        """A deleted branch has lost its reflog too. Where it was merged or pushed from here shows its last commits."""
        name = ref.removeprefix(_HEADS)
        ends = []
        for entry in elsewhere:
            if entry.action.startswith(f"merge {name}: Fast-forward"):
                ends.append(entry.commit)
            elif entry.action.startswith(f"merge {name}: Merge made"):
                ends.append(f"{entry.commit}^2")
        for remote in history.remote_names(self._repo):
            pushes = history.reflog(self._repo, f"refs/remotes/{remote}/{name}", _MOST_ENTRIES)
            ends += [entry.commit for entry in pushes if entry.action == "update by push"][:1]
        if not ends:
            return
        known = self._before.values()
        for commit in history.commits(
            self._repo, *ends, without=known, since=self._since, first_parent=True, oldest_first=True
        ):
            if commit.author == self._repo.author:  # the branch may have taken in other people's commits
                yield ReflogEntry(commit.oid, commit.time, "commit: "), _name(ref), ""


def _name(ref: str) -> str:
    return text.well_formed(ref.removeprefix(_HEADS))
