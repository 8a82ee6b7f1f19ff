"""Hosts' JSON settings files."""

import json
from pathlib import Path
from typing import Any

from cairn import text
from cairn.errors import CairnError


def load(path: Path) -> dict[str, Any]:
    """The settings, or an error for a file that must not be overwritten."""
    if not path.is_file():
        return {}
    try:
        value = json.loads(text.decode(path.read_bytes()).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise CairnError(f"{path} is not valid JSON ({error})", "correct it and run the command again") from None
    if not isinstance(value, dict):
        raise CairnError(f"{path} does not hold a JSON object", "correct it and run the command again")
    return value


def peek(path: Path) -> dict[str, Any]:
    """The settings as the host takes them: it passes over a file that it cannot read."""
    try:
        return load(path)
    except (CairnError, OSError):
        return {}
