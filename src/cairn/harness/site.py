"""The work tree and the branch that a run lands on."""

import math
from collections.abc import Callable
from pathlib import Path

from cairn import catchup, processes
from cairn.base import text
from cairn.base.errors import CairnError
from cairn.features import listing, progress
from cairn.git import bystanders, landing, refs, uncommitted, worktree
from cairn.git.repo import Repo
from cairn.harness import kept_files, leftovers, stale_locks, strays
from cairn.harness.attempt import SESSION_VARIABLE
from cairn.harness.open_session import OpenSessionFile
from cairn.workspace import Workspace

_SUBJECT_CHARACTERS = 72


class EntangledError(CairnError):
    """A session cannot be set aside without taking a person's commit with it."""


def rescue_ref(session: str) -> str:
    return refs.RESCUE + session[:8]


def trailer(session: str) -> str:
    return f"Cairn-Session: {session}"


def subject(words: str) -> str:
    return text.clip(text.one_line(words), _SUBJECT_CHARACTERS)


class Site:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self.workspace = workspace
        self.repo = workspace.repo
        self.root = self.repo.require_work_tree()
        self.branch = self.repo.branch() or ""
        self.say = say
        self.open = OpenSessionFile(self.repo)
        self._ignored_store = self.repo.git_dir / "cairn-harness" / "ignored"
        self._strays: dict[str, list[strays.Stray]] = {}
        self._ignored: dict[str, list[str]] = {}
        self._unwritten: list[str] = []

    def require_clean(self) -> None:
        if self.repo.branch() != self.branch:
            raise CairnError(f"{self.branch} is no longer checked out", "check out the branch to work on")
        if changed := worktree.changed_paths(self.repo):
            raise CairnError(f"the work tree is not clean ({', '.join(changed[:3])})", "commit or stash that first")

    def kept(self, session: str) -> Path:
        """The folder for a session's files that do not land."""
        return self.repo.common_dir / "cairn-harness" / "kept" / session[:8]

    def remember_ignored(self) -> None:
        leftovers.remember(self.repo, self._ignored_store)

    def forget_ignored(self) -> None:
        leftovers.forget(self._ignored_store)

    def take_back_ignored(self, session: str, ended_by: float = math.inf) -> None:
        """What has changed after `ended_by`, in seconds since the epoch, is someone else's."""

        def others(root: Path) -> set[Path]:
            return processes.open_files(root) | leftovers.changed_since(self.repo, ended_by)

        taken = leftovers.take_back(self.repo, self._ignored_store, self.kept(session), others)
        self._ignored.setdefault(session, []).extend(taken.moved)
        if taken.unrestored:
            names = text.first_few(taken.unrestored, 3)
            self.workspace.warn(f"could not undo what a session did to these ignored files: {names}")

    def take_out_strays(self, session: str, repo: Repo | None = None) -> None:
        """From this work tree, or from a job's."""
        for stray in strays.take_out(repo or self.repo, self.kept(session)):
            self._strays.setdefault(session, []).append(stray)
            self.say(f"Left {stray.path} out, since it {stray.reason}.")

    def strays_of(self, session: str) -> list[strays.Stray]:
        return self._strays.get(session, [])

    def ignored_of(self, session: str) -> list[str]:
        return list(dict.fromkeys(self._ignored.get(session, [])))

    def take_out_repositories(self, session: str, repo: Repo) -> None:
        """No ref can hold a repository that a session made inside the work tree."""
        nested = [path.removesuffix("/") for path in landing.nested_repositories(repo) if path.endswith("/")]
        kept_files.take(repo.root, self.kept(session), nested)

    def commit(self, entry: str, message: str, session: str) -> None:
        """All that is in the work tree, with a progress line."""
        self.take_out_strays(session)
        self._append(entry)
        landing.commit(self.repo, message, env={SESSION_VARIABLE: session})
        self._unwritten.clear()
        strays.put_back(self.repo, self.kept(session), self.strays_of(session))
        catchup.after_commit(self.workspace, self.repo.commit("HEAD"))

    def leave_progress_line(self, entry: str, message: str, session: str) -> None:
        """In a commit of its own. If a hook refuses that, the line goes with the next commit."""
        self._append(entry)
        try:
            landing.commit(self.repo, subject(message), [listing.PROGRESS], env={SESSION_VARIABLE: session})
        except landing.RefusedError:
            landing.restore(self.repo, listing.PROGRESS)
            self._unwritten.append(entry)
        else:
            self._unwritten.clear()

    def _append(self, entry: str) -> None:
        for line in (*self._unwritten, entry):
            progress.append(self.repo, line)

    def without_session(self, start: str) -> str | None:
        return bystanders.without_session(self.repo, start, self.repo.tip(f"refs/heads/{self.branch}") or start)

    def set_aside(self, session: str, start: str, reason: str) -> None:
        """Keep a session's work under its rescue ref, and go back to `start` with what people have committed since."""
        ref, message = rescue_ref(session), f"Set aside because {reason}"
        stale_locks.clear(self.repo, self.say)
        self.take_out_strays(session)
        self.take_out_repositories(session, self.repo)
        good = self.without_session(start)
        landing.save(self.repo, ref, self.branch, start, good or start, message)
        if good is None:
            raise EntangledError(
                f"the session's work is still on {self.branch}, because someone else's commit builds on it",
                f"take out what you do not want of `git log {start[:7]}..`, then run it again",
            )
        landing.go_back(self.repo, ref, self.branch, good, message, lambda: self._sift_unhidden(session))

    def _sift_unhidden(self, session: str) -> None:
        """What only the session's own rules made git ignore is part of its work, unless it must not be committed."""
        taken = self.ignored_of(session)
        still_ignored = uncommitted.ignored_among(self.repo, [*taken, *(f"{path}/" for path in taken)])
        for path in taken:
            source = kept_files.latest(self.kept(session), path)
            if source and still_ignored.isdisjoint((path, f"{path}/")) and kept_files.is_free(self.root, path):
                kept_files.move(source, self.root / path)
                self._ignored[session] = [other for other in self._ignored[session] if other != path]
        self.take_out_strays(session)
