"""What is kept of each pause. This is apart from `silence`, which the hooks import and which has to stay light."""

import json
import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cairn.base import clock, records
from cairn.base.errors import CairnError
from cairn.base.statefile import StateFile
from cairn.clone import silence
from cairn.clone.silence import BEGAN, ENDED, PAUSES, Silence


class Extent(NamedTuple):
    size: int = 0
    fingerprint: str = ""


class Beginning(NamedTuple):
    """How things stood. Files are named by digests."""

    transcripts: Mapping[str, Extent] = {}
    memory: tuple[str, ...] = ()  # a digest of each file's path, size and time


class Ending(NamedTuple):
    time: int = 0
    examined: Mapping[str, Extent] = {}  # the transcripts whose paused steps are all in `steps`
    steps: tuple[str, ...] = ()  # digests of ids


class Pause(NamedTuple):
    since: int
    beginning: Beginning
    until: int | None = None  # None while it lasts
    examined: Mapping[str, Extent] = {}
    steps: frozenset[str] = frozenset()


def everything(quiet: Silence) -> list[Pause]:
    found = []
    for name in quiet.pauses():
        began, ended = (tuple(quiet.copies(PAUSES, name + suffix)) for suffix in (BEGAN, ENDED))
        found.append(_read(name, began, ended))
    return found


def under_way(quiet: Silence) -> list[Pause]:
    return [pause for pause in everything(quiet) if pause.until is None] if quiet.is_paused() else []


@lru_cache(maxsize=1024)  # the files never change, and every transcript asks
def _read(name: str, began: tuple[str, ...], ended: tuple[str, ...]) -> Pause:
    """A damaged copy reads as empty, which leaves out more."""
    beginnings = [StateFile(Path(path), Beginning).read() for path in began]
    pause = Pause(silence.began_at(name), next(filter(any, beginnings), Beginning()))
    if not ended:
        return pause
    ending = max((StateFile(Path(path), Ending).read() for path in ended), key=lambda copy: copy.time)
    until = ending.time or os.stat(ended[0]).st_mtime_ns // 1000
    return pause._replace(until=until, examined=ending.examined, steps=frozenset(ending.steps))


def begin(quiet: Silence, beginning: Beginning) -> None:
    name = f"{clock.now()}-{os.urandom(4).hex()}"
    quiet.add(PAUSES, name + BEGAN, json.dumps(records.dump(beginning)).encode())


def end(quiet: Silence, ending: Ending) -> None:
    for name in quiet.open_pauses():
        quiet.add(PAUSES, name + ENDED, json.dumps(records.dump(ending)).encode())


def paused_since(quiet: Silence) -> int | None:
    return min(map(silence.began_at, quiet.open_pauses()), default=None)


class Reason(NamedTuple):
    """Why nothing is recorded."""

    code: str
    cause: str
    hint: str


def reason(quiet: Silence, session: str | None = None) -> Reason | None:
    if (since := paused_since(quiet)) is not None:
        cause = f"cairn is paused since {clock.local(since)}, and records nothing"
        return Reason("paused", cause, "the user can end that with `cairn unpause`")
    if quiet.is_caller_off() or quiet.is_off(session or ""):
        cause = "cairn is off in this session, and records nothing of it"
        return Reason("off", cause, f"a new session without {silence.OFF} is recorded")
    return None


def require_recording(quiet: Silence) -> None:
    """For what is written on purpose. Not every host lets cairn tell an agent's call from a person's."""
    if why_not := reason(quiet):
        raise CairnError(why_not.cause, why_not.hint)
