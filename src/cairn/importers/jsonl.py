"""Events as JSON Lines, in and out."""

import io
import json
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from cairn.base import limits, text, values
from cairn.base.errors import CairnError, LimitError
from cairn.context import events
from cairn.context.events import Event
from cairn.importers.plain_lines import PlainLines
from cairn.workspace import Workspace


class Imported(NamedTuple):
    added: int
    known: int

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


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
        for event in _read(workspace, stream, name):
            total += 1
            yield events.cleaned(event)

    added = sum(1 for _ in workspace.log.lacking(counted())) if dry_run else workspace.log.adopt(counted())
    return Imported(added, total - added)


def _read(workspace: Workspace, stream: IO[bytes], name: str) -> Iterator[Event]:
    buffered = io.BufferedReader(stream)  # type: ignore[type-var]
    lines = io.TextIOWrapper(buffered, text.encoding_of(buffered.peek(4)))
    plain = PlainLines(workspace)
    number = 0
    try:
        while line := lines.readline(limits.EVENT_BYTES + 1):
            number += 1
            record = _parse_line(line)
            if record is None:
                continue
            if _is_exported(record):
                yield events.from_record(record)._replace(received=None)
            else:
                yield from plain.take(record, number)
        yield from plain.finish()
    except UnicodeDecodeError:
        raise CairnError(f"{name} is not UTF-8 text, so nothing was imported", "save it as UTF-8") from None
    except (ValueError, LimitError) as error:
        raise CairnError(
            f"nothing was imported, because of line {number} of {name} ({_problem(error)})",
            'give each line one object like {"kind": "think", "text": "..."}',
        ) from None
    finally:
        if not stream.closed:
            lines.detach()  # or collecting the wrappers would close the caller's stream
            buffered.detach()


def _parse_line(line: str) -> dict[str, Any] | None:
    """None for a blank line. Raises ValueError or LimitError."""
    if len(line) > limits.EVENT_BYTES:
        raise ValueError("it is over the limit of 1 MiB for a line")
    if "\0" in line:
        raise ValueError("it is not UTF-8 text, perhaps UTF-16")
    line = line.strip().lstrip("\ufeff")
    if not line:
        return None
    record = events.parse_json(line)
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    for field, value in record.items():
        if field.strip().lower() in ("text", "why"):
            limits.check_note(str(value))
    return record


def _problem(error: ValueError | LimitError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON: {error.msg}"
    return error.cause if isinstance(error, LimitError) else str(error)


def _is_exported(record: dict[str, Any]) -> bool:
    kind = str(record.get("kind"))
    return events.is_id(record.get("id")) and "time" in record and kind == kind.strip().lower()
