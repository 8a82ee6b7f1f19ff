"""What a run was asked to do."""

from typing import NamedTuple

from cairn.base import clock
from cairn.hosts.unattended import Driver


class Settings(NamedTuple):
    agent: Driver | str  # a host, or a shell line that takes the prompt on stdin
    max_sessions: int
    max_tries: int
    session_seconds: float
    backoff_seconds: float
    goal: str | None = None
    max_cost: float | None = None
    until: int = clock.FOREVER
    jobs: int = 1
    remote: bool | None = None  # whether claims go to the team's remote; None leaves that to `RunClaims`
