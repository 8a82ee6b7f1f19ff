"""What the harness asks of a host, and what it hears back."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# One of each kind of command that every session runs. A host whose settings refuse one cannot be left alone.
RITUAL = ("./init.sh", "cairn feature verify ID", "git add -A", "git commit -m MESSAGE")


class Needs(NamedTuple):
    root: Path  # the work tree in which the session runs, which may be a linked one
    git_dirs: tuple[Path, ...]  # its git directory and the common one
    checks: tuple[str, ...]  # shell lines
    budget_usd: float | None  # what the session may still spend


class Launch(NamedTuple):
    command: str  # a shell line that takes the prompt on stdin
    granted: tuple[str, ...]  # short lines for people


class HostError(NamedTuple):
    cause: str  # one line
    resets_at: int | None  # microseconds since the epoch, if the host stated it
    remedy: str | None  # set if waiting cannot help


class Report(NamedTuple):
    cost_usd: float | None
    tokens_in: int | None  # with those read from a cache
    tokens_out: int | None
    error: HostError | None  # the host, not the work, ended the session
    last_words: str  # the agent's final reply, if known
    denied: tuple[str, ...]  # tool calls that the host refused
    out_of_budget: bool


class Driver(NamedTuple):
    launch: Callable[[Needs], Launch]
    # Raises a CairnError with the remedy. It calls no model, and passes where it is unsure.
    preflight: Callable[[Needs], None]
    gives_cost: bool
