"""What pausing, forgetting a session and uninstalling return."""

from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import values
from cairn.briefing.item import Item
from cairn.install.setup import Step


class Pause(NamedTuple):
    paused: bool
    changed: bool  # False if it was so already
    since: datetime | None  # of the pause that lasts, or has just ended
    held: tuple[str, ...] = ()  # the memory files that were written meanwhile

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class ForgottenSession(NamedTuple):
    session: str
    purged: bool
    events: int
    notes: int  # those of the events that were written on purpose
    advice: tuple[str, ...]
    closed: tuple[Item, ...] = ()  # the tasks and messages that it closed, which stay closed
    doubtful: tuple[Item, ...] = ()  # notes that it may have written, which stay
    unmended: tuple[Item, ...] = ()  # notes that it reworded, whose earlier words this clone never got

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Uninstalled(NamedTuple):
    steps: tuple[Step, ...]
    data_deleted: bool
    only_here: tuple[str, ...] = ()  # in words, what went and no remote had

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)
