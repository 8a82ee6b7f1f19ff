"""What cairn 0.1 stored wrongly. Its events stay as they are, so later readings have to allow for them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base.statefile import StateFile
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.query import Query
from cairn.sessions import wrappers


class _Misread(NamedTuple):
    sent_by_hooks: Sequence[str] = ()


def _file(state_dir: Path) -> StateFile[_Misread]:
    return StateFile(state_dir / "misread.json", _Misread)


def sent_by_hooks(state_dir: Path) -> Sequence[str]:
    """The ids of requests whose words were a hook's."""
    return _file(state_dir).read().sent_by_hooks


def note_sent_by_hooks(state_dir: Path, requests: Sequence[str]) -> None:
    """Use it under the clone's lock."""
    if requests:
        _file(state_dir).write(_Misread(sorted({*sent_by_hooks(state_dir), *requests})))


def without_stored_replies(log: Log, new: list[Event]) -> list[Event]:
    """0.1 passed over any request that began like the host's warm-up, and so gave its reply another id."""
    stored: set[str] = set()
    fresh = []
    for event in new:
        if event.kind == "request" and not event.within:
            stored = _replies_since(log, event) if event.text.startswith(wrappers.WARM_UP) else set()
        if event.kind != "reply" or event.text not in stored:
            fresh.append(event)
    return fresh


def _replies_since(log: Log, request: Event) -> set[str]:
    return {reply.text for reply in log.select(Query(("reply",), session=request.session, since=request.time))}
