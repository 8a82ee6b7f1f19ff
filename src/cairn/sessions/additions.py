"""What a turn holds besides its work, and cairn 0.1 passed over.

A later reading must not bring these up beside a request that someone has since forgotten or purged.
"""

from functools import cached_property

from cairn.base import clock
from cairn.context.events import Event
from cairn.hosts.contract import Context
from cairn.sessions import pull_requests
from cairn.sessions.bookkeeping import Bookkeeping
from cairn.workspace import Workspace


def is_one(event: Event) -> bool:
    return bool(event.within) or event.kind in ("plan", "approval", "report") or pull_requests.is_link(event)


class Withdrawals:
    """For one reading of one transcript."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def has(self, request: str) -> bool:
        """Whether the event of that id was forgotten or purged."""
        log = self._workspace.log
        return request in self._purged or bool(log.ranks([request]) and not log.get([request]))

    def note_turn(self, request: Event, books: Bookkeeping) -> None:
        """A subagent's file has no turns, so its session's keeps the times of those that were withdrawn."""
        for stretch in books.get("withdrawn", [])[-1:]:
            stretch[1] = min(stretch[1], request.time)
        if self.has(request.id):
            books.setdefault("withdrawn", []).append([request.time, clock.FOREVER])

    @cached_property
    def _purged(self) -> frozenset[str]:
        return self._workspace.purged().events


def is_in_withdrawn_turn(event: Event, parent: Context) -> bool:
    return any(start <= event.time < end for start, end in parent.get("withdrawn", ()))
