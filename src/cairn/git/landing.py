"""What cairn does to the user's branch and work tree: commit, and set aside without discarding."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from cairn.base.errors import GitError
from cairn.base.people import email_of, name_of
from cairn.git import history, identity, process, refs, worktree
from cairn.git.repo import Repo

_REFLOG_ENTRIES = 50
_CLEANING_ROUNDS = 5
# In `git status --porcelain=v2`, a submodule that has changed or untracked files.
_DIRTY_SUBMODULE = r"1 .. S.(M.|.U) "
_FIELDS_BEFORE_THE_PATH = 8


class RefusedError(GitError):
    def __init__(self, said: str) -> None:
        _, _, last_line = said.rpartition("\n")
        super().__init__(f"git refused the commit ({last_line})", "check your git identity and hooks")
        self.said = said


def commit(repo: Repo, message: str, only: Sequence[str] = (), env: dict[str, str] | None = None) -> None:
    """Everything, or only some paths. The user's hooks run."""
    selection = ["--force", "--", *only] if only else ["--all"]
    process.run(repo.root, "add", *selection)
    # The message is UTF-8, and none of its lines is a comment, whatever the user's own messages are like.
    command = ("-c", "i18n.commitEncoding=UTF-8", "commit", "--quiet", "--cleanup=whitespace", "--message", message)
    result = process.attempt(repo.root, *command, "--", *only, env=env)
    if result.returncode:
        raise RefusedError(_said(result))


def commit_past_hooks(repo: Repo, message: str, only: Sequence[str]) -> None:
    repo.run("-c", "core.hooksPath=/dev/null", "commit", "--quiet", "--message", message, "--", *only)


def _said(result: subprocess.CompletedProcess[bytes]) -> str:
    return (result.stderr or result.stdout).decode(errors="replace").strip()


def withdraw(repo: Repo, paths: Sequence[str]) -> None:
    """Take back new files of ours that could not be committed."""
    repo.attempt("rm", "--quiet", "--cached", "--force", "--ignore-unmatch", "--", *paths)
    for path in paths:
        (repo.root / path).unlink()


def restore(repo: Repo, path: str) -> None:
    """Take back our own change to a file, which could not be committed."""
    repo.attempt("restore", "--source=HEAD", "--staged", "--worktree", "--", path)


def tag(repo: Repo, name: str) -> None:
    repo.run("update-ref", f"refs/tags/{name}", "HEAD", "")


def save(repo: Repo, ref: str, branch: str, start: str, good: str, message: str) -> None:
    """Put under `ref` the work tree and all commits since `start`, unless that comes to no more than `good`."""
    visited = (entry.commit for entry in history.reflog(repo, "HEAD", _REFLOG_ENTRIES))
    strays = [oid for oid in sorted(history.outside(repo, visited, "--all")) if history.is_ancestor(repo, start, oid)]
    heads = (repo.head(), repo.tip(f"refs/heads/{branch}"), repo.find_commit("MERGE_HEAD"), *strays)
    tips = [tip for tip in dict.fromkeys(heads) if tip]
    if tips != [good] or worktree.changed_paths(repo):
        if not any(history.is_ancestor(repo, start, tip) for tip in tips):
            tips.append(start)  # the session has reset the branch, so nothing else may hold it
        _save(repo, ref, tips, message)


def go_back(repo: Repo, ref: str, branch: str, good: str, message: str, sift: Callable[[], None]) -> None:
    """After `save`: put branch and work tree at the commit `good`. `sift` may move files before more is saved."""
    for operation in ("rebase", "merge", "cherry-pick"):
        repo.attempt(operation, "--quit")
    # Not `reset --hard`, which would delete an ignored file of the user's that the session had added.
    repo.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    process.run(repo.root, "reset", "--quiet", good)
    process.run(repo.root, "checkout-index", "--all", "--force", "--index")
    for _ in range(_CLEANING_ROUNDS):
        sift()
        if not worktree.changed_paths(repo):
            break
        # What only the session's own .gitignore hid shows once that is gone, and has not been saved yet.
        _save(repo, ref, [], message, add_only=True)
        repo.run("clean", "--force", "-d", "--quiet")


def nested_repositories(repo: Repo) -> list[str]:
    """Where there is work that no commit here would hold: a repository inside this one, or a dirty submodule."""
    untracked = [path for path in worktree.changed_paths(repo, each_untracked_file=True) if path.endswith("/")]
    rows = repo.read("status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none").split("\0")
    dirty = [row.split(" ", _FIELDS_BEFORE_THE_PATH)[-1] for row in rows if re.match(_DIRTY_SUBMODULE, row)]
    return untracked + dirty


def _save(repo: Repo, ref: str, parents: list[str], message: str, add_only: bool = False) -> None:
    who = {"NAME": name_of(repo.author), "EMAIL": email_of(repo.author)}
    env = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in who.items()}
    env["GIT_COMMITTER_NAME"] += f" {identity.HARNESS_MARK}"  # a later session may take this commit up

    def build(earlier: str | None) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": str(Path(scratch) / "index")}
            repo.run("read-tree", earlier if add_only and earlier else "HEAD", env=index)
            if add_only:
                untracked = repo.run("ls-files", "-z", "--others", "--exclude-standard")
                repo.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=untracked, env=index)
            else:
                outside = (f":(exclude,literal){path}" for path in nested_repositories(repo) if path.endswith("/"))
                repo.run("add", "--all", "--", ".", *outside, env=index)
            tree = repo.run("write-tree", env=index).decode().strip()
        all_parents = [*parents, earlier] if earlier else parents
        options = [word for parent in dict.fromkeys(all_parents) for word in ("-p", parent)]
        return repo.run("commit-tree", "--no-gpg-sign", *options, "-m", message, tree, env=env).decode().strip()

    refs.update(repo, ref, build)


def commit_as_typed(repo: Repo, arguments: Sequence[str], on_terminal: bool) -> str | None:
    """Run `git commit` as if the user had typed it. Returns None, or what git had to say against it."""
    command = ["git", "-C", str(repo.start), "commit", *arguments]
    if on_terminal:
        status = subprocess.run(command, env=process.user_environment()).returncode
        return "see its message above" if status else None
    environment = process.user_environment() | {"GIT_EDITOR": "true"}
    result = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    return f"it said: {_said(result)}" if result.returncode else None
