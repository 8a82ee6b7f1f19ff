"""Work that is kept off the user's branch until it has been judged: spare worktrees, sealed work and trial merges."""

import os
import shutil
from pathlib import Path

from cairn.base.errors import GitError
from cairn.git import process, trees, uncommitted, worktree
from cairn.git.repo import Repo

_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


def add_worktree(repo: Repo, place: Path, commit: str, branch: str | None = None) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    head = ("--no-track", "-b", branch) if branch else ("--detach",)
    process.run(repo.root, "worktree", "add", "--quiet", *head, str(place), commit)


def remove_worktree(repo: Repo, place: Path) -> None:
    """Only for one that `add_worktree` made, once its work has been saved."""
    shutil.rmtree(place, ignore_errors=True)  # git refuses one that has submodules
    repo.attempt("worktree", "remove", "--force", "--force", str(place))


def delete_branch(repo: Repo, branch: str) -> None:
    repo.attempt("branch", "--delete", "--force", branch)


def seal(repo: Repo, message: str, env: dict[str, str]) -> str:
    """Commit what is uncommitted, and return HEAD. Hooks have their say when the work lands."""
    if worktree.changed_paths(repo):
        process.run(repo.root, "add", "--all")
        repo.run(*_NO_HOOKS, "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "-m", message, env=env)
    return repo.commit("HEAD")


def begin_merge(repo: Repo, work: str) -> list[str]:
    """Merge into the work tree without committing. Returns the paths that conflict."""
    # Each option overrules a setting of the user's, which is meant for their own merges.
    options = ("--no-ff", "--no-commit", "--no-squash", "--no-autostash", "--no-verify-signatures")
    result = process.attempt(repo.root, "-c", "rerere.enabled=false", "merge", "--quiet", *options, work)
    conflicts = trees.names_in(repo.read("diff", "--name-only", "-z", "--diff-filter=U"))
    if result.returncode and not conflicts:
        raise GitError(f"git could not merge it ({process.complaint(result)})", "merge it yourself")
    return conflicts


def ignored_in_the_way(repo: Repo, work: str) -> list[str]:
    """The ignored files that merging would overwrite. Git does that without a word."""
    added = trees.names_in(repo.read("diff", "--name-only", "-z", "--no-renames", "--diff-filter=A", f"HEAD...{work}"))
    return sorted(uncommitted.ignored_among(repo, [path for path in added if os.path.lexists(repo.root / path)]))


def abort_merge(repo: Repo) -> None:
    process.run(repo.root, "merge", "--abort")


def stage(repo: Repo, path: str) -> None:
    process.run(repo.root, "--literal-pathspecs", "add", "--", path)


def paths_changed_since(repo: Repo, commit: str) -> list[str]:
    """In the work tree, whether committed or not."""
    tracked = repo.read("diff", "--name-only", "-z", "--no-renames", "--no-relative", commit, "--")
    untracked = repo.read("ls-files", "-z", "--others", "--exclude-standard")
    return sorted({*trees.names_in(tracked), *trees.names_in(untracked)})
