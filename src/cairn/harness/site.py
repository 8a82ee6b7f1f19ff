"""The work tree and the branch that a run lands on."""

import contextlib
from collections.abc import Callable

from cairn import catchup
from cairn.base import text
from cairn.base.errors import CairnError
from cairn.features import listing, progress
from cairn.git import bystanders, landing, refs, side_work, worktree
from cairn.git.repo import Repo
from cairn.harness import stale_locks
from cairn.harness.attempt import SESSION_VARIABLE
from cairn.harness.open_session import OpenSessionFile
from cairn.harness.sieve.sifting import Sifter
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


def seal(repo: Repo, name: str) -> str:
    """Commit what a session left uncommitted, as the session."""
    return side_work.seal(repo, subject(f"Work on {name}"), bystanders.session_variables(repo))


class Site:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self.workspace = workspace
        self.repo = workspace.repo
        self.root = self.repo.require_work_tree()
        self.branch = self.repo.branch() or ""
        self.say = say
        self.open = OpenSessionFile(self.repo)
        self.sifter = Sifter(self.repo, say, workspace.warn)
        self._unwritten: list[str] = []

    def require_clean(self) -> None:
        if self.repo.branch() != self.branch:
            raise CairnError(f"{self.branch} is no longer checked out", "check out the branch to work on")
        if changed := worktree.changed_paths(self.repo):
            raise CairnError(f"the work tree is not clean ({', '.join(changed[:3])})", "commit or stash that first")

    def commit(self, entry: str, message: str, session: str) -> None:
        """All that is in the work tree, with a progress line."""
        self.sifter.take_out_strays(self.repo, session)
        self._append(entry)
        landing.commit(self.repo, message, env={SESSION_VARIABLE: session})
        self._unwritten.clear()
        catchup.after_commit(self.workspace, self.repo.commit("HEAD"))
        if worktree.changed_paths(self.repo):  # as a formatter leaves it, if it does not stage what it changes
            self.sifter.take_out_strays(self.repo, session)
            with contextlib.suppress(landing.RefusedError):  # the next step says that the work tree is not clean
                landing.commit(self.repo, "Keep what the commit's hooks changed", env={SESSION_VARIABLE: session})
        self.sifter.put_back_strays(self.repo, session)

    def commit_flags(self, entry: str, identity: str) -> None:
        """A hook that runs the tests refuses just when a failure has to be noted, and would stop its repair."""
        start = self.repo.commit("HEAD")
        try:
            self.commit(entry, subject(entry), identity)
        except landing.RefusedError as refusal:
            own = [listing.load(self.root).path.name, listing.PROGRESS]
            landing.commit_past_hooks(self.repo, subject(entry), own)
            self._unwritten.clear()
            self.workspace.warn(f"{refusal.cause}, so {' and '.join(own)} alone were committed without the hooks")
            self.set_aside(identity, start, "the checks left it")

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

    def as_people_left_it(self, start: str) -> str | None:
        return bystanders.as_people_left_it(self.repo, self.branch, start)

    def set_aside(self, session: str, start: str, reason: str) -> None:
        """Keep a session's work under its rescue ref, and go back to `start` with what people have committed since."""
        repo, ref, message = self.repo, rescue_ref(session), f"Set aside because {reason}"
        stale_locks.clear(repo, self.say)
        self.sifter.take_out_strays(repo, session)
        self.sifter.take_out_repositories(repo, session)
        theirs = self.as_people_left_it(start)
        good = bystanders.without_session(repo, start, theirs) if theirs else None
        landing.save(repo, ref, self.branch, start, good or start, message)
        if good is None:
            raise EntangledError(
                f"the session's work is still on {self.branch}, because someone else's commit builds on it",
                f"mend what `git log --left-right {start[:7]}...` shows, then run it again",
            )
        landing.go_back(repo, ref, self.branch, good, message, lambda: self.sifter.return_unhidden(repo, session))
