"""The session in progress, noted in the worktree's own directory for whoever comes after a crash."""

import contextlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.git.repo import Repo
from cairn.harness.attempt import Attempt

_BEAT_SECONDS = 0.5
_BEATS_OF_SLACK = 4


class OpenAttempt(NamedTuple):
    """From its claim until the ledger says how it ended."""

    session: str
    base: str
    branch: str
    feature: str | None = None
    began: int = 0
    place: str | None = None  # a job's worktree


class OpenSession(NamedTuple):
    """The work that is in the run's own work tree, and all attempts that are open."""

    branch: str | None = None
    good: str | None = None  # the commit that it started from
    session: str | None = None
    feature: str | None = None  # None for the initializer, and for checks outside any session
    attempts: Sequence[OpenAttempt] = ()


class OpenSessionFile(StateFile[OpenSession]):
    def __init__(self, repo: Repo) -> None:
        super().__init__(repo.git_dir / "cairn-harness-session.json", OpenSession)

    def enter(self, entered: OpenSession) -> None:
        self.write(entered._replace(attempts=self.read().attempts))

    def add(self, attempt: Attempt, place: Path | None = None) -> None:
        current = self.read()
        added = OpenAttempt(
            attempt.session, attempt.base, attempt.branch, attempt.feature, attempt.began, str(place) if place else None
        )
        self.write(current._replace(attempts=[*_without(current, attempt.session), added]))

    def close(self, session: str) -> None:
        current = self.read()
        rest = OpenSession() if current.session == session else current
        rest = rest._replace(attempts=_without(current, session))
        if rest.session or rest.attempts:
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


def _without(current: OpenSession, session: str) -> list[OpenAttempt]:
    return [attempt for attempt in current.attempts if attempt.session != session]
