"""Whether memory has changed since catch-up last looked. Hooks ask, so this stays light."""

import json
import os
import zlib

from cairn.base import stamps

NAME = "memory-seen.json"
_OWN, _SPANNING = "own", "spanning"


def note(state_dir: str, own: list[str], spanning: list[str]) -> None:
    """Call it before the snapshot, so that an edit in between counts as a change.

    `spanning` are the directories that other projects write to as well.
    """
    seen = {_OWN: _digests(own), _SPANNING: _digests(spanning)}
    if seen == _read(state_dir):
        return
    path = os.path.join(state_dir, NAME)
    draft = f"{path}.{os.getpid()}.tmp"
    with open(draft, "w", encoding="ascii") as file:
        json.dump(seen, file)
    os.replace(draft, path)


def has_changed(state_dir: str) -> bool:
    """Of the project's own. Before the first look, nothing has."""
    return os.path.exists(os.path.join(state_dir, NAME)) and not _is_as_seen(state_dir, _OWN)


def is_all_as_seen(state_dir: str) -> bool:
    return _is_as_seen(state_dir, _OWN) and _is_as_seen(state_dir, _SPANNING)


def _is_as_seen(state_dir: str, group: str) -> bool:
    seen = _read(state_dir).get(group)
    return isinstance(seen, dict) and seen == _digests(list(seen))


def _read(state_dir: str) -> dict[str, object]:
    try:
        with open(os.path.join(state_dir, NAME), "rb") as file:
            stored = json.load(file)
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) else {}


def _digests(directories: list[str]) -> dict[str, int]:
    return {directory: zlib.crc32(ascii(stamps.of_tree(directory)).encode()) for directory in directories}
