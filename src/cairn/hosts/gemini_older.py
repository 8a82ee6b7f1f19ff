"""What older versions of Gemini CLI left: chats as one JSON document, in folders named by a hash of a path."""

import hashlib
import itertools
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cairn.hosts.fields import mappings, word

_MOST_DIRECTORIES = 5000
# Not `lastUpdated`: a chat that has only grown must begin as it did.
_HEADER = ("sessionId", "projectHash", "startTime", "kind")


def records(chat: dict[str, Any]) -> list[dict[str, Any]] | None:
    """As the host converts a chat when it is resumed, so that both forms give the same events."""
    if not word(chat.get("sessionId")) or "projectHash" not in chat or not isinstance(chat.get("messages"), list):
        return None
    return [{name: chat.get(name) for name in _HEADER}, *mappings(chat["messages"])]


def starts(folders: Iterable[Path], roots: Iterable[Path]) -> dict[Path, Path]:
    """For each folder that is named by the hash of a directory in these worktrees, that directory."""
    wanted = {folder.name: folder for folder in folders if re.fullmatch("[0-9a-f]{64}", folder.name)}
    found = {}
    for directory in itertools.islice(_directories(roots), _MOST_DIRECTORIES) if wanted else ():
        if folder := wanted.pop(hashlib.sha256(os.fsencode(directory)).hexdigest(), None):
            found[folder] = Path(directory)
        if not wanted:
            break
    return found


def _directories(roots: Iterable[Path]) -> Iterator[str]:
    """The highest first, and none of another repository."""
    waiting = deque(map(str, roots))
    while waiting:
        directory = waiting.popleft()
        yield directory
        try:
            with os.scandir(directory) as listing:
                inside = [entry for entry in listing if entry.is_dir(follow_symlinks=False)]
        except OSError:
            continue
        for entry in inside:
            if entry.name not in (".git", "node_modules") and not os.path.lexists(os.path.join(entry.path, ".git")):
                waiting.append(entry.path)
