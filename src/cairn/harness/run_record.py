"""The latest run in a worktree: its lock, and what it last said about itself."""

from collections.abc import Sequence
from typing import NamedTuple

from cairn.base.locks import Lock
from cairn.base.statefile import StateFile
from cairn.git.repo import Repo

LOCK_NAME = "cairn-harness.lock"


class RunRecord(NamedTuple):
    started: int = 0
    ended: int = 0  # not set by a run that was killed
    features: Sequence[str] = ()  # being built now
    sessions: int = 0
    cost_usd: float | None = None  # None while no session has reported one
    waiting_until: int = 0  # for the host
    # complete, stuck, out-of-sessions, out-of-money, out-of-time, no-progress, interrupted or failed
    outcome: str | None = None
    cause: str = ""  # why it waits, or why it stopped


def file(repo: Repo) -> StateFile[RunRecord]:
    return StateFile(repo.git_dir / "cairn-harness-run.json", RunRecord)


def lock(repo: Repo) -> Lock:
    """Held for as long as the run lives."""
    return Lock(repo.git_dir / LOCK_NAME, "the harness is already running in this worktree")
