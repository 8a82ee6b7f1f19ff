"""The session in progress, noted in the worktree's own directory for whoever comes after a crash."""

import contextlib
import os
import threading
from collections.abc import Sequence
from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.git.repo import Repo

_BEAT_SECONDS = 0.5
_BEATS_OF_SLACK = 4


class Job(NamedTuple):
    """A session in a worktree of its own."""

    session: str
    feature: str
    base: str
    began: int
    place: str

    @property
    def branch(self) -> str:
        return f"harness/{self.session[:8]}"


class OpenSession(NamedTuple):
    """The work that is in the run's own work tree, and the jobs that have not got there yet."""

    branch: str | None = None
    good: str | None = None  # the commit that it started from
    session: str | None = None
    feature: str | None = None  # None for the initializer, and for checks outside any session
    began: int = 0
    has_remembered: bool = False  # the ignored files, for this session
    jobs: Sequence[Job] = ()


class OpenSessionFile(StateFile[OpenSession]):
    def __init__(self, repo: Repo) -> None:
        super().__init__(repo.git_dir / "cairn-harness-session.json", OpenSession)

    def enter(self, entered: OpenSession) -> None:
        self.write(entered._replace(jobs=self.read().jobs))

    def add_job(self, job: Job) -> None:
        current = self.read()
        self.write(current._replace(jobs=[*current.jobs, job]))

    def close(self, session: str) -> None:
        current = self.read()
        jobs = [job for job in current.jobs if job.session != session]
        rest = OpenSession(jobs=jobs) if current.session == session else current._replace(jobs=jobs)
        if rest.session or rest.jobs:
            self.write(rest)
        else:
            self.delete()

    def keep_fresh(self, finished: threading.Event) -> None:
        """So that after a crash the file's time says when the run died."""
        while not finished.wait(_BEAT_SECONDS):
            with contextlib.suppress(FileNotFoundError):
                os.utime(self.path)

    def died_by(self) -> float:
        """The latest that the run which left the file can have been alive, in seconds since the epoch."""
        return self.path.stat().st_mtime + _BEATS_OF_SLACK * _BEAT_SECONDS
