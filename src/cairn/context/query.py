"""Which events are wanted."""

from collections.abc import Sequence
from typing import NamedTuple

from cairn.base import clock


class Span(NamedTuple):
    """A branch name over a stretch of time. The empty name stands for a detached HEAD."""

    branch: str
    start: int = 0
    end: int = clock.FOREVER
    # For wrong clocks, the ids of events that belong here although they are dated outside, and the reverse.
    also: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


class Query(NamedTuple):
    kinds: Sequence[str] = ()
    spans: Sequence[Span] | None = None
    session: str | None = None
    key: str | None = None
    since: int = 0
    until: int = clock.FOREVER
    # Only notes that nothing had replaced by `until`.
    live: bool = False
    captured: bool | None = None
    with_private: bool = True
    # The ids of notes that are known to have stood at `until`, whatever their times say.
    standing: Sequence[str] = ()
    # Whether `request` includes what the person said inside a turn.
    within_turns: bool = True
    # Only written notes that name one of these paths.
    files: Sequence[str] = ()
    # With `files`: also those that name a path inside one of these.
    folders: Sequence[str] = ()
