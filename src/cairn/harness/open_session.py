"""The session in progress, noted in the worktree's own directory for whoever comes after a crash."""

import contextlib
import os
import threading
from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.git.repo import Repo

_BEAT_SECONDS = 0.5
_BEATS_OF_SLACK = 4


class OpenSession(NamedTuple):
    branch: str | None = None
    good: str | None = None  # the commit that it started from
    session: str | None = None
    feature: str | None = None  # None for the initializer, and for checks outside any session


class OpenSessionFile(StateFile[OpenSession]):
    def __init__(self, repo: Repo) -> None:
        super().__init__(repo.git_dir / "cairn-harness-session.json", OpenSession)

    def keep_fresh(self, finished: threading.Event) -> None:
        """So that after a crash the file's time says when the run died."""
        while not finished.wait(_BEAT_SECONDS):
            with contextlib.suppress(FileNotFoundError):
                os.utime(self.path)

    def died_by(self) -> float:
        """The latest that the run which left the file can have been alive, in seconds since the epoch."""
        return self.path.stat().st_mtime + _BEATS_OF_SLACK * _BEAT_SECONDS
