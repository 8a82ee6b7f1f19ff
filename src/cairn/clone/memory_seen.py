"""Whether memory has changed since catch-up last looked. The prompt's hook asks, so this stays light."""

import json
import os
import zlib

from cairn.base import stamps

NAME = "memory-seen.json"


def note(state_dir: str, directories: list[str]) -> None:
    """Call it before the snapshot, so that an edit in between counts as a change."""
    path = os.path.join(state_dir, NAME)
    draft = f"{path}.{os.getpid()}.tmp"
    with open(draft, "w", encoding="ascii") as file:
        json.dump({directory: _digest(directory) for directory in directories}, file)
    os.replace(draft, path)


def has_changed(state_dir: str) -> bool:
    try:
        with open(os.path.join(state_dir, NAME), "rb") as file:
            return any(_digest(directory) != digest for directory, digest in json.load(file).items())
    except FileNotFoundError:
        return False
    except (OSError, ValueError, AttributeError):
        return True


def _digest(directory: str) -> int:
    return zlib.crc32(ascii(stamps.of_tree(directory)).encode())
