"""Events as JSON Lines, in and out."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from cairn import clock, limits, text
from cairn.context import events
from cairn.context.events import Event
from cairn.context.state import State
from cairn.errors import CairnError, LimitError
from cairn.workspace import Workspace

_FIELDS = ("id", "kind", "text", "why", "branch", "time", "session", "author", "private", "key", "status")
_TEXTLESS = ("goal", "done", "dropped", "checkpoint")


class Imported(NamedTuple):
    added: int
    known: int


def export(workspace: Workspace, with_private: bool = True) -> Iterator[str]:
    """Every event, oldest first. A forgotten one is reduced to a stub."""
    forgotten = workspace.log.forgotten_ids()
    for event in workspace.log.everything():
        if with_private or not event.private:
            shown = event.stub() if event.id in forgotten else event._replace(received=None)
            yield text.to_json(events.to_record(shown), indent=None)


def load(workspace: Workspace, stream: IO[bytes], name: str, dry_run: bool = False) -> Imported:
    """All of a file or, when a line is wrong, none of it."""
    total = 0

    def counted() -> Iterator[Event]:
        nonlocal total
        for total, event in enumerate(_chained(workspace, _read(workspace, stream, name)), 1):  # noqa: B007
            yield events.cleaned(event)

    added = sum(1 for _ in workspace.log.lacking(counted())) if dry_run else workspace.log.adopt(counted())
    return Imported(added, total - added)


def _read(workspace: Workspace, stream: IO[bytes], name: str) -> Iterator[tuple[Event, bool]]:
    """Each line's event, and whether the line was a plain note rather than an exported event."""
    buffered = io.BufferedReader(stream)  # type: ignore[type-var]
    lines = io.TextIOWrapper(buffered, text.encoding_of(buffered.peek(4)))
    base, repeats, number = workspace.event(""), Counter[str](), 0
    try:
        while line := lines.readline(limits.EVENT_BYTES + 1):
            number += 1
            if len(line) > limits.EVENT_BYTES:
                raise ValueError("it is over the limit of 1 MiB for a line")
            if line := line.strip().lstrip("\ufeff"):
                record = events.parse_json(line)
                if not isinstance(record, dict):
                    raise ValueError("it is not a JSON object")
                is_plain = not (events.is_id(record.get("id")) and "time" in record)
                event = _plain(record, base, number, repeats) if is_plain else events.from_record(record)
                limits.check_note(event.text)
                limits.check_note(event.why or "")
                yield event._replace(received=None), is_plain
    except UnicodeDecodeError:
        raise CairnError(f"{name} is not UTF-8 text, so nothing was imported", "save it as UTF-8") from None
    except (ValueError, LimitError) as error:
        problem = (
            f"it is not JSON: {error.msg}" if isinstance(error, json.JSONDecodeError) else str(error).split(";")[0]
        )
        raise CairnError(
            f"nothing was imported, because of line {number} of {name} ({problem})",
            'give each line one object like {"kind": "think", "text": "..."}',
        ) from None


def _plain(given: dict[str, Any], base: Event, number: int, repeats: Counter[str]) -> Event:
    record = {
        (key.strip().lower() if key.strip().lower() in _FIELDS else key): value
        for key, value in given.items()
        if value not in (None, "")
    }
    kind = record["kind"] = str(record.get("kind", "")).strip().lower()
    if kind not in events.NOTES:
        raise ValueError(f"`kind` is not one of {', '.join(events.NOTES)}")
    if not str(record.get("text", "")).strip() and not (kind in _TEXTLESS and given.get("text") == ""):
        raise ValueError("it has no `text`")
    if isinstance(record.get("time"), str):
        try:
            record["time"] = clock.rfc3339(clock.parse(record["time"]))
        except ValueError:
            raise ValueError("`time` is not like 2026-03-02T09:21:07Z") from None
    # The id comes from the line alone, so that importing a file again adds nothing.
    identity = json.dumps(record, sort_keys=True)
    event_id = events.derived_id("jsonl", identity, kind)
    repeats[event_id] += 1
    if repeats[event_id] > 1:
        event_id = events.derived_id("jsonl", f"{identity} {repeats[event_id]}", kind)
    if isinstance(record.get("private"), str):
        record["private"] = record["private"].strip().lower() not in ("false", "no", "0")
    if isinstance(record.get("files"), list):
        record["files"] = dict.fromkeys(map(str, record["files"]))
    if kind == "checkpoint":
        record["data"] = {"status": str(record.pop("status", "open")).lower()}
    defaults = {"time": clock.rfc3339(base.time + number), "author": base.author, "branch": base.branch}
    return events.from_record({**defaults, **record, "id": event_id})


def _chained(workspace: Workspace, read: Iterator[tuple[Event, bool]]) -> Iterator[Event]:
    """A plain line names nothing that it replaces, so a branch's goals are chained by time, as if typed in turn."""
    goals: dict[str | None, list[Event]] = {}
    for event, is_plain in read:
        if is_plain and event.kind == "goal":
            goals.setdefault(event.branch, []).append(event)
        elif is_plain and event.word("status") == "completed":
            yield event._replace(kind="done")
        else:
            yield event
    for branch, new in goals.items():
        standing = [goal for goal in State(workspace.log, branch).goals() if goal.id not in {each.id for each in new}]
        earlier: list[Event] = []
        for goal in sorted(new, key=lambda each: each.time):
            earlier += [each for each in standing if each.time <= goal.time]
            standing = [each for each in standing if each.time > goal.time]
            yield goal._replace(replaces=tuple(each.id for each in earlier))
            earlier = [*earlier, goal] if goal.private else [goal]
