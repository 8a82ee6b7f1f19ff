"""Walk h5i's context refs: each commit once, with the branch that it belongs to and the files that it changed."""

import re
from typing import NamedTuple

from cairn.base.errors import CairnError, GitError
from cairn.git import history
from cairn.git.records import Commit
from cairn.git.repo import Repo
from cairn.importers.migration import Report

_BRANCHES = "refs/h5i/context/"
_SINGLE = ("refs/h5i/context", "refs/h5i/context-legacy")
_MERGE = re.compile(r"h5i context merge: (?P<source>\S+) → ")


class Change(NamedTuple):
    """A file's blob in the first parent, and its blob now."""

    old: str | None
    new: str


class Written(NamedTuple):
    """A change to one of a context branch's own files."""

    branch: str
    old: str | None
    new: str


class Step(NamedTuple):
    commit: Commit
    # None in the single-ref layout, where the path names the branch.
    branch: str | None
    # Git keeps whole seconds, so commits within one are set a microsecond apart.
    time: int
    changes: dict[str, Change]  # by path

    def written(self, name: str) -> Written | None:
        """The first branch's own file of that name that the commit wrote."""
        if self.branch is not None:
            return Written(self.branch, *self.changes[name]) if name in self.changes else None
        for path, change in self.changes.items():
            if path.startswith("branches/") and path.endswith(f"/{name}"):
                return Written(path.removeprefix("branches/").removesuffix(f"/{name}"), *change)
        return None


def tips(repo: Repo) -> dict[str, str]:
    return repo.refs(*_SINGLE)


def steps(repo: Repo, report: Report) -> list[Step]:
    """The single-ref history, then the rest; parents before children."""
    refs = tips(repo)
    commits = _commits(repo, refs, report)
    owners = _owners(commits, refs)
    walked: list[Step] = []
    times: dict[str, int] = {}
    for commit in commits.values():
        parent = commits.get(commit.parents[0]) if commit.parents else None
        times[commit.oid] = times[parent.oid] + 1 if parent and parent.time == commit.time else commit.time
        try:
            changed = repo.objects.diff(parent.tree if parent else None, commit.tree)
            changes = {path: Change(old.oid if old else None, new.oid) for path, old, new in changed if new}
        except CairnError:
            report.damaged["commits whose files cannot be read"] += 1
            continue
        walked.append(Step(commit, owners[commit.oid], times[commit.oid], changes))
    return sorted(walked, key=lambda step: step.branch is not None)


def _commits(repo: Repo, refs: dict[str, str], report: Report) -> dict[str, Commit]:
    try:
        listed = history.commits(repo, *refs.values(), order="ancestry", oldest_first=True)
    except GitError:
        listed = []
        for tip in refs.values():
            try:
                listed += history.commits(repo, tip, order="ancestry", oldest_first=True)
            except GitError:
                report.damaged["refs whose history git cannot walk"] += 1
    return {commit.oid: commit for commit in listed}


def _owners(commits: dict[str, Commit], refs: dict[str, str]) -> dict[str, str | None]:
    """`main` claims its first-parent chain first. Then shorter chains do, as a fork tends to outgrow its origin."""
    depth: dict[str, int] = {}
    for commit in commits.values():
        parent_depth = depth.get(commit.parents[0], 0) if commit.parents else 0
        depth[commit.oid] = parent_depth + 1
    owners: dict[str, str | None] = {}

    def precedence(ref: str) -> tuple[bool, bool, int, str]:
        return ref not in _SINGLE, ref != _BRANCHES + "main", depth.get(refs[ref], 0), ref

    def claim(oid: str | None, branch: str | None) -> None:
        while oid and oid in commits and oid not in owners:
            owners[oid] = branch
            parents = commits[oid].parents
            oid = parents[0] if parents else None

    for ref in sorted(refs, key=precedence):
        claim(refs[ref], None if ref in _SINGLE else ref.removeprefix(_BRANCHES))
    # What is left was merged from a branch whose ref is gone.
    for commit in reversed(commits.values()):
        claim(commit.oid, "HEAD")
        owner = owners[commit.oid]
        merge = _MERGE.match(commit.message)
        for parent in commit.parents[1:]:
            claim(parent, merge["source"] if merge and owner else owner)
    return owners
