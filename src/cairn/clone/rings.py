"""Read what hooks left in the spool. This is apart from `spool`, which the hooks import and which has to stay light."""

import json
from typing import Any, NamedTuple

from cairn.base.records import load


class Ring(NamedTuple):
    time: int = 0
    branch: str | None = None

    # From git.
    hook: str | None = None
    commit: str = ""
    rewritten: str = ""  # what `post-rewrite` was given: an old and a new id on each line

    # From an agent's host.
    agent: str = ""
    session: str = ""
    event: str = ""  # start, prompt, stop, failure or end
    path: str = ""  # of the transcript
    turn: str = ""
    prompt: str = ""
    reply: str = ""
    reason: str = ""  # why the session ended
    only_ends: bool = False  # it rang in a pause, to close a session that was recorded before
    for_user: bool = False  # by a hook that serves all of the user's repositories
    headless: bool | None = None  # where there is no transcript to say so
    records: tuple[dict[str, Any], ...] = ()  # in place of a transcript's
    root: str = ""
    pid: int | None = None
    process_space: str | None = None
    machine: str | None = None
    machine_id: str | None = None


def _read(path: str) -> Ring | None:
    """None when it is damaged."""
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
    except (ValueError, RecursionError, FileNotFoundError):
        return None
    is_whole = isinstance(stored, dict) and isinstance(stored.get("time"), int)
    return load(Ring, stored) if is_whole else None


def readable(paths: list[str]) -> list[Ring]:
    return [ring for ring in map(_read, paths) if ring is not None]
