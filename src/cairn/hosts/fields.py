"""Lenient access to transcript records, whose shapes are each host's own business and change without notice."""

import contextlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.base import clock, limits
from cairn.hosts.contract import Context, UnreadableError

_TRANSCRIPT_ENDINGS = (".jsonl", ".jsonl.zst", ".jsonl.gz", ".jsonl.xz", ".jsonl.bz2")
_STATUSES = {"in_progress": "in-progress", "completed": "completed", "deleted": "removed", "cancelled": "removed"}


def transcript_files(directory: Path, prefix: str = "", deep: bool = False) -> Iterator[Path]:
    """JSON Lines files in any state, such as compressed; and the directories that cannot be listed."""
    try:
        with os.scandir(directory) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError:
        yield directory
        return
    for entry in entries:
        if entry.name.startswith(prefix) and entry.name.endswith(_TRANSCRIPT_ENDINGS):
            yield Path(entry.path)
        elif deep and entry.is_dir(follow_symlinks=False):
            yield from transcript_files(Path(entry.path), prefix, deep)


def decoded(data: bytes) -> str:
    """JSON text. A shell may have written it in UTF-16."""
    return data.decode(json.detect_encoding(data), "replace")


def document(path: Path) -> dict[str, Any]:
    """A file that is one JSON object."""
    if path.stat().st_size > limits.TRANSCRIPT_LINE_BYTES:
        raise UnreadableError(path, "over the limit of 64 MiB for one JSON document", "it is read only as JSON Lines")
    if found := embedded(decoded(path.read_bytes())):
        return found
    raise UnreadableError(path, "damaged or cut short", "if it is an export, make it again, straight into a file")


def word(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mapping_at(value: object, *keys: str) -> dict[str, Any]:
    """The object that lies under these keys, one inside the other."""
    for key in keys:
        value = mapping(value).get(key)
    return mapping(value)


def mappings(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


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
    if not isinstance(content, list):
        return ""
    texts = []
    for block in content:
        if isinstance(block, dict) and "text" in block and word(block["text"]):
            texts.append(block["text"])
    return "\n".join(texts)


def is_private_note(tool: str, given: dict[str, Any]) -> bool:
    """Whether it is a private write through cairn's MCP server, whose tools each host prefixes in its own way."""
    is_ours = "cairn" in tool or tool in ("note", "checkpoint")
    if not is_ours:
        return False
    has_span = any("<private>" in word(value).lower() for value in given.values())
    return given.get("private") not in (None, False, "false") or has_span


def is_show(tool: str) -> bool:
    """Whether it is `show` on cairn's MCP server."""
    return tool == "show" or ("cairn" in tool and tool.endswith("show"))


def task_status(value: object) -> str:
    return _STATUSES.get(word(value), "open")


def tasks(items: object, text_field: str) -> tuple[tuple[str, str], ...]:
    """A host's task list, in the form that a step holds."""
    return tuple((word(item.get(text_field)), task_status(item.get("status"))) for item in mappings(items))


def digest(said: str) -> str:
    """Enough to know a text again without keeping it."""
    return f"{zlib.crc32(said.encode(errors='replace')):08x}"


def command_status(exit_code: object) -> str:
    if not isinstance(exit_code, int):
        return "unknown"
    return "failed" if exit_code else "ok"


def patched_paths(patch: str) -> list[str]:
    """The files that a patch for the `apply_patch` tool names."""
    return [name.strip() for name in re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)]


def note(context: Context, **values: object) -> None:
    """Keep those of the values that are text. `time` is given in RFC 3339."""
    for name, value in values.items():
        if value and isinstance(value, str):
            try:
                context[name] = clock.parse(value) if name == "time" else value
            except ValueError:
                continue
