"""Lenient access to transcript records, whose shapes are each host's own business and change without notice."""

import contextlib
import json
from typing import Any

from cairn import clock
from cairn.hosts.contract import Context

_STATUSES = {"in_progress": "in-progress", "completed": "completed", "deleted": "removed", "cancelled": "removed"}


def word(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def embedded(value: object) -> dict[str, Any]:
    """An object that may have been stored as JSON inside a string."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    return mapping(value)


def prose(content: object) -> str:
    """A string, or the text blocks of a list."""
    if isinstance(content, str):
        return content
    return "\n".join(text for block in mappings(content) if (text := word(block.get("text"))))


def task_status(value: object) -> str:
    return _STATUSES.get(word(value), "open")


def note(context: Context, **values: object) -> None:
    """Keep those of the values that are text. `time` is given in RFC 3339."""
    for name, value in values.items():
        if value and isinstance(value, str):
            try:
                context[name] = clock.parse(value) if name == "time" else value
            except ValueError:
                continue
