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
        self._repeats[key := events.derived_id("jsonl", identity, "")] += 1
        record["id"] = events.derived_id("jsonl", f"{identity} {self._repeats[key]}", record["kind"])
        event = events.from_record(
            {"time": clock.rfc3339(self._base.time + number), "author": self._base.author, **record}
        )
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
            state = State(self._log, branch)
            new = sorted((event for event in self._waiting if event.branch == branch), key=lambda event: event.time)
            ids = {event.id for event in new}
            standing: dict[tuple[str, str], list[Event]] = {}
            for event in (*state.goals(), *self._log.select(state.tasks()), *self._tasks):
                if event.id not in ids and event.branch == branch:
                    standing.setdefault(_slot(event), []).append(event)
            for event in new:
                rivals = standing.setdefault(_slot(event), [])
                earlier = [each for each in rivals if each.time <= event.time]
                rivals[:] = [
                    each for each in rivals if each.time > event.time or (event.private and event.kind == "goal")
                ]
                event = event._replace(replaces=tuple(dict.fromkeys(each.id for each in earlier)))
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
    return ("goal", "") if event.kind == "goal" else ("key", event.key) if event.key else ("task", event.text)


def _tidied(given: dict[str, Any]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, value in given.items():
        if name.strip().lower() in _FIELDS:
            name, value = name.strip().lower(), value.strip() if isinstance(value, str) else value
        if value not in (None, ""):
            record[name] = value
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
        record["data"] = {"status": str(record.pop("status", "open")).lower().replace("_", "-")}
        if record["data"]["status"] not in kinds.STATUSES:
            raise ValueError(f"`status` is not one of {', '.join(kinds.STATUSES)}")
    return record
