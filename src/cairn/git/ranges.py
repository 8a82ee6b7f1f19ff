"""Ranges of commits, as people spell them."""

import re
from typing import NamedTuple

from cairn.base import text
from cairn.base.errors import NotFoundError
from cairn.git import history
from cairn.git.repo import Repo


class Range(NamedTuple):
    """What `tip` adds to `base`."""

    name: str
    base: str
    tip: str
    branch: str | None  # if the tip was given as one


def find(repo: Repo, name: str) -> Range | None:
    """`A...B` is read as `git diff` and the forges read it: only B's side counts."""
    ends = _ends(name)
    if ends is None:
        return None
    base, tip = map(repo.find_commit, ends)
    return Range(name, base, tip, _branch(repo, ends[1])) if base and tip else None


def refuse_unknown_end(repo: Repo, name: str) -> None:
    """If the name is spelled as a range, say which end is missing."""
    for end in _ends(name) or ():
        if repo.find_commit(end):
            continue
        hint = "`git branch --all` lists the branches"
        if repo.find_commit(f"origin/{end}"):
            hint = f"use origin/{end}"
        elif is_shallow(repo):
            branch = end.removeprefix("origin/")
            hint = f"this clone is shallow, so run `git fetch --unshallow origin {branch}:refs/remotes/origin/{branch}`"
            if re.search(r"[~^]", end):
                hint = "this clone is shallow, so run `git fetch --unshallow`"
        raise NotFoundError(f"{name} is neither a file nor a range, since {end} is not a commit here", hint)


def size(repo: Repo, commits: Range) -> int:
    """Without merges."""
    return int(repo.read("rev-list", "--count", "--no-merges", commits.tip, f"^{commits.base}", "--"))


def is_shallow(repo: Repo) -> bool:
    return (repo.common_dir / "shallow").exists()


def is_cut_off(repo: Repo, commits: Range) -> bool:
    """Whether a shallow clone lacks the commit where the two ends part."""
    return is_shallow(repo) and history.merge_base(repo, commits.tip, [commits.base]) is None


def stated_parents(repo: Repo, commit: str) -> list[str]:
    """Also those that a shallow clone lacks, which git otherwise hides."""
    header, _, _ = repo.read("cat-file", "commit", commit).partition("\n\n")
    return re.findall(r"^parent ([0-9a-f]{40})$", header, re.MULTILINE)


def _ends(name: str) -> tuple[str, str] | None:
    parts = re.split(r"\.{2,3}", name)
    if len(parts) != 2 or ".." in name.split("/"):
        return None
    return parts[0] or "HEAD", parts[1] or "HEAD"


def _branch(repo: Repo, revision: str) -> str | None:
    ref = repo.ask("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", revision) or ""
    named = re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", ref)
    return text.well_formed(named[1]) if named else None
