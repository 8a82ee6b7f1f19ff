"""Tell a session's commits from those that a person made on the same branch meanwhile.

A session runs git under a committer's name of its own. That shows in its commits and in the reflog, and needs no hook.
"""

import itertools
import os
import tempfile
from pathlib import Path

from cairn.base.people import name_of
from cairn.git import history, process
from cairn.git.identity import HARNESS_MARK
from cairn.git.records import Commit
from cairn.git.repo import Repo

_REFLOG_ENTRIES = 500
_IDENTITY = ("AUTHOR_NAME", "AUTHOR_EMAIL", "AUTHOR_DATE", "COMMITTER_NAME", "COMMITTER_EMAIL")
_IDENTITY_FORMAT = "--format=%an%x00%ae%x00%aI%x00%cn%x00%ce"


def session_variables(repo: Repo) -> dict[str, str]:
    name = os.environ.get("GIT_COMMITTER_NAME") or repo.setting("committer.name") or name_of(repo.author)
    variables = {"GIT_COMMITTER_NAME": f"{name} {HARNESS_MARK}"}
    if repo.setting("commit.gpgsign") and not repo.setting("user.signingkey") and not repo.setting("gpg.format"):
        # gpg would look for a key under the marked name.
        number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables["GIT_CONFIG_COUNT"] = str(number + 1)
        variables[f"GIT_CONFIG_KEY_{number}"] = "user.signingKey"
        variables[f"GIT_CONFIG_VALUE_{number}"] = repo.author
    return variables


def is_a_sessions(repo: Repo, commit: str) -> bool:
    return repo.read("rev-list", "--no-walk", "--no-commit-header", "--format=%cn", commit, "--").endswith(HARNESS_MARK)


def as_people_left_it(repo: Repo, branch: str, start: str) -> str | None:
    """Where anyone but a session last put the branch. None if they went on from where a session had reset it to."""
    ref = f"refs/heads/{branch}"
    options = ("-g", "--no-show-signature", "--format=%H %gn", f"-n{_REFLOG_ENTRIES}")
    moves = (repo.ask("log", *options, ref, "--") or "").splitlines()
    if not moves:  # no reflog is kept
        tip = repo.tip(ref) or start
        return tip if history.is_ancestor(repo, start, tip) else start
    since = list(itertools.takewhile(lambda move: not move.startswith(start) or move.endswith(HARNESS_MARK), moves))
    until_theirs = list(itertools.dropwhile(lambda move: move.endswith(HARNESS_MARK), since))
    if not until_theirs:
        return start
    latest, _, _ = until_theirs[0].partition(" ")
    if history.is_ancestor(repo, latest, start):
        return start
    follows_a_session = any(move.endswith(HARNESS_MARK) for move in until_theirs)
    return None if follows_a_session and not history.is_ancestor(repo, start, latest) else latest


def without_session(repo: Repo, start: str, tip: str) -> str | None:
    """`tip` as it would be without a session's commits since `start`. None if other people's need those."""
    if tip == start:
        return start
    listing = repo.read("rev-list", "--first-parent", "--no-commit-header", "--format=%H %cn", tip, f"^{start}", "--")
    sessions = {row.partition(" ")[0] for row in listing.splitlines() if row.endswith(HARNESS_MARK)}
    base: str | None = None
    for commit in history.commits(repo, tip, without=[start], first_parent=True, oldest_first=True):
        if commit.oid in sessions:
            base = base or (commit.parents[0] if commit.parents else start)
        elif base and (base := _replayed(repo, commit, base)) is None:
            return None
    return base or tip


def _replayed(repo: Repo, commit: Commit, onto: str) -> str | None:
    patch = repo.run("diff-tree", "-p", "--binary", "--full-index", commit.parents[0], commit.oid)
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch) / "index")}
        repo.run("read-tree", onto, env=index)
        if patch and not _applies(repo, patch, index):
            return None
        tree = repo.run("write-tree", env=index).decode().strip()
    people = repo.read("rev-list", "--no-walk", "--no-commit-header", _IDENTITY_FORMAT, commit.oid, "--").split("\0")
    env = {f"GIT_{name}": value for name, value in zip(_IDENTITY, people, strict=True)}
    parents = [word for parent in (onto, *commit.parents[1:]) for word in ("-p", parent)]
    return repo.run("commit-tree", *parents, tree, stdin=f"{commit.message}\n".encode(), env=env).decode().strip()


def _applies(repo: Repo, patch: bytes, index: dict[str, str]) -> bool:
    options = ("--cached", "--3way", "--whitespace=nowarn")
    return not process.attempt(repo.root, "apply", *options, stdin=patch, env=index).returncode
