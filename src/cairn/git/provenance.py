"""Which commits a file or a line comes from, through renames."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from cairn.base import clock
from cairn.base.errors import NotFoundError
from cairn.git import process, trees
from cairn.git.locate import OID_LENGTH
from cairn.git.records import Commit
from cairn.git.repo import Repo

_UNCOMMITTED = "0" * OID_LENGTH
_STATUSES = {"A": "added", "D": "deleted"}


class Origin(NamedTuple):
    commit: str | None  # None if the line is not committed
    path: str  # the file's name then


def file_history(repo: Repo, path: str, limit: int) -> list[tuple[str, str]]:
    """The commits that changed a file, newest first, each with the file's name at the time."""
    options = ("--follow", "--no-show-signature", "--no-merges", "--name-only", "-z", "--format=%x01%H", f"-n{limit}")
    listing = repo.ask("--literal-pathspecs", "log", *options, "HEAD", "--", path) or ""
    return re.findall(r"\x01([0-9a-f]{40})\0\n?([^\0]*)", listing)


def blame(repo: Repo, path: str, first: int, last: int) -> list[Origin]:
    """Where those lines come from, each origin once."""
    where = () if repo.work_tree and (repo.root / path).exists() else ("HEAD",)
    command = (*process.PLAIN_OUTPUT, "-c", "core.quotePath=false", "blame")
    options = ("--line-porcelain", "--no-textconv", "-w", "-M", "-C", f"-L{first},{last}", *where, "--", path)
    # This one may fetch: a blobless clone has to, and the user has asked.
    result = process.attempt(repo.root, *command, *options)
    if result.returncode and repo.setting("blame.ignorerevsfile"):
        # The user's list of reformatting commits helps. But it is often set for all repositories, and missing in some.
        result = process.attempt(repo.root, *command, "--no-ignore-revs-file", *options)
    if result.returncode:
        lines = f"line {first}" if first == last else f"lines {first}-{last}"
        raise NotFoundError(f"cannot trace {lines} ({process.complaint(result)})", "check the path and line number")
    said = result.stdout.decode(errors="surrogateescape")
    commits = re.findall(r"^([0-9a-f]{40}) \d", said, re.MULTILINE)
    names = re.findall(r"^filename (.*)$", said, re.MULTILINE)
    pairs = dict.fromkeys(zip(commits, names, strict=True))
    return [Origin(None if commit == _UNCOMMITTED else commit, name) for commit, name in pairs]


def changed_paths(repo: Repo, commit: str) -> list[str]:
    return trees.names_in(repo.ask("diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", commit) or "")


def changes(repo: Repo, commit: Commit) -> list[tuple[str, str]]:
    """Each path that a commit changed from its first parent, and whether it was added, modified or deleted."""
    options = ("-r", "-z", "--root", "--no-commit-id", "--no-renames", "--name-status")
    fields = trees.names_in(repo.ask("diff-tree", *options, *commit.parents[:1], commit.oid) or "")
    return [(path, _STATUSES.get(letter, "modified")) for letter, path in zip(fields[::2], fields[1::2], strict=True)]


def changed_by(repo: Repo, commits: Sequence[str]) -> dict[str, list[str]]:
    """The paths that each commit added or changed, in one process."""
    options = ("--stdin", "-r", "-z", "--root", "--no-renames", "--name-only", "--diff-filter=d")
    listing = repo.attempt("diff-tree", *options, stdin=process.lines(commits).encode()).stdout
    changed: dict[str, list[str]] = {commit: [] for commit in commits}
    paths: list[str] = []
    for name in trees.names_in(os.fsdecode(listing)):
        if name in changed:
            paths = changed[name]
        else:
            paths.append(name)
    return changed


def renamed_since(repo: Repo, commit: str) -> set[str]:
    """The paths of a commit that HEAD has under another name."""
    listing = repo.ask("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", commit, "HEAD") or ""
    return set(trees.names_in(listing)[1::3])


def authored(repo: Repo, commit: str) -> int:
    return int(repo.read("rev-list", "--no-commit-header", "--format=%at", "-n1", commit) or 0) * clock.SECOND


def authored_each(repo: Repo, commits: Sequence[str]) -> dict[str, int]:
    """In one process."""
    options = ("--no-walk", "--no-commit-header", "--format=%H %at", "--stdin")
    rows = repo.read("rev-list", *options, stdin=process.lines(commits)).splitlines() if commits else []
    return {row[:OID_LENGTH]: int(row[OID_LENGTH:].strip() or 0) * clock.SECOND for row in rows}


def trees_changing(repo: Repo, tip: str, path: str, limit: int) -> list[tuple[str, bool]]:
    """The tree of each commit that changed a path, newest first, with whether its two dates differ."""
    options = (f"-n{limit}", "--no-commit-header", "--format=%T %at %ct")
    rows = map(str.split, repo.read("--literal-pathspecs", "rev-list", *options, tip, "--", path).splitlines())
    return [(tree, authored != committed) for tree, authored, committed in rows]
