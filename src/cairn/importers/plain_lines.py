"""Lines that give only a kind and a text, made into the events that typing those notes in turn would have made."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from cairn.base import clock
from cairn.context import causality, events, kinds, payloads
from cairn.context.events import Event
from cairn.context.state import State
from cairn.workspace import Workspace

_FIELDS = ("id", "kind", "text", "why", "branch", "time", "session", "author", "private", "key", "status")
_CHAINED = ("goal", "checkpoint", "done", "dropped")


class PlainLines:
    def __init__(self, workspace: Workspace) -> None:
        self._log = workspace.log
        self._base = workspace.event("")
        self._repeats = Counter[str]()
        self._waiting: list[Event] = []
        self._tasks: list[Event] = []
        self._seen: dict[str | None, Sequence[str]] = {}

    def take(self, given: dict[str, Any], number: int) -> Iterator[Event]:
        """The line's event, unless it replaces others and has to wait for `finish`. Raises ValueError."""
        record = _tidied(given)
        record.setdefault("branch", self._base.branch)
        # The id comes from the line and its branch alone, so that importing a file again adds nothing.
        identity = json.dumps(record, sort_keys=True)
        key = events.derived_id("jsonl", identity, "")
        self._repeats[key] += 1
        record["id"] = events.derived_id("jsonl", f"{identity} {self._repeats[key]}", record["kind"])
        defaults = {"time": clock.rfc3339(self._base.time + number), "author": self._base.author}
        event = events.from_record(defaults | record)
        if event.kind in _CHAINED:
            self._waiting.append(event)
            return
        if "time" not in record:
            event = self._after_those_seen(event)
        if event.kind in kinds.TASKS:
            self._tasks.append(event._replace(why=None, unknown={}))
        yield event

    def _after_those_seen(self, note: Event) -> Event:
        """Asked once for each branch, since the log does not change while a file is read."""
        if note.kind != "next":
            return note
        if note.branch not in self._seen:
            self._seen[note.branch] = causality.with_predecessors(self._log, note).payload(payloads.Next).after
        return note.with_payload(payloads.Next(self._seen[note.branch]))

    def finish(self) -> Iterator[Event]:
        for branch in dict.fromkeys(event.branch for event in self._waiting):
            new = sorted((event for event in self._waiting if event.branch == branch), key=lambda event: event.time)
            standing = self._standing(branch, {event.id for event in new})
            for event in new:
                yield from _succeed(event, standing.setdefault(_slot(event), []))

    def _standing(self, branch: str | None, new_ids: set[str]) -> dict[tuple[str, str], list[Event]]:
        """The goals and tasks that the waiting lines may replace, by slot."""
        state = State(self._log, branch)
        standing: dict[tuple[str, str], list[Event]] = {}
        for event in (*state.goals(), *self._log.select(state.tasks()), *self._tasks):
            if event.id not in new_ids and event.branch == branch:
                standing.setdefault(_slot(event), []).append(event)
        return standing


def _succeed(event: Event, rivals: list[Event]) -> Iterator[Event]:
    """The event, as it replaces the earlier ones in its slot. `rivals` is left holding what stands there then."""
    earlier = [rival for rival in rivals if rival.time <= event.time]
    is_private_goal = event.private and event.kind == "goal"
    if not is_private_goal:
        rivals[:] = [rival for rival in rivals if rival.time > event.time]
    event = event._replace(replaces=tuple(dict.fromkeys(rival.id for rival in earlier)))
    if event.status == "completed":
        yield event
        closing = events.derived_id("jsonl", event.id, "done")
        event = event._replace(id=closing, kind="done", text="", data={}, replaces=(event.id,))
    elif event.kind in kinds.CLOSINGS and earlier:
        event = event._replace(text="")
    if event.key or event.kind == "goal":
        rivals.append(event)
    yield event


def _slot(event: Event) -> tuple[str, str]:
    """Events in one slot succeed each other: the goal, a checkpoint's key, or a task and the line that closes it."""
    if event.kind == "goal":
        return "goal", ""
    if event.key:
        return "key", event.key
    return "task", event.text


def _filled_fields(given: dict[str, Any]) -> dict[str, Any]:
    """Those that we know are taken in any letter case, and without the space around them."""
    record: dict[str, Any] = {}
    for name, value in given.items():
        if name.strip().lower() in _FIELDS:
            name = name.strip().lower()
            value = value.strip() if isinstance(value, str) else value
        if value not in (None, ""):
            record[name] = value
    return record


def _tidied(given: dict[str, Any]) -> dict[str, Any]:
    record = _filled_fields(given)
    kind = record["kind"] = str(record.get("kind", "")).lower()
    if kind not in kinds.NOTES:
        raise ValueError(f"`kind` is not one of {', '.join(kinds.NOTES)}")
    if "text" not in record and not (kind == "checkpoint" and "key" in record):
        raise ValueError("it has no `text`")
    if isinstance(record.get("time"), str):
        try:
            record["time"] = clock.rfc3339(clock.parse(record["time"]))
        except ValueError:
            raise ValueError("`time` is not like 2026-03-02T09:21:07Z") from None
    if isinstance(record.get("private"), str):
        record["private"] = record["private"].lower() not in ("false", "no", "0")
    if isinstance(record.get("files"), list):
        record["files"] = dict.fromkeys(map(str, record["files"]))
    if kind == "checkpoint":
        status = str(record.pop("status", "open")).lower().replace("_", "-")
        if status not in kinds.STATUSES:
            raise ValueError(f"`status` is not one of {', '.join(kinds.STATUSES)}")
        record["data"] = {"status": status}
    return record
