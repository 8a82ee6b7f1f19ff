"""Memory files that were written while nothing was recorded. They may tell of that time, so they are held back."""

import hashlib
import os
from typing import TYPE_CHECKING

from cairn.clone import pauses, turn_marks
from cairn.git.records import Files
from cairn.memory import notation
from cairn.memory.directory import Scan

if TYPE_CHECKING:
    from cairn.memory.store import Memory

_IN_A_PAUSE = "was written while cairn was paused"
_WHILE_OFF = "may have been written by a session that is not recorded"


def stamps(memory: "Memory", scan: Scan) -> dict[str, str]:
    """By path, what changes with the file and tells nothing of it."""
    found = {}
    for path, status in scan.files.items():
        about = f"{memory.agent} {path} {status.st_size} {status.st_mtime_ns}"
        found[path] = hashlib.sha256(os.fsencode(about)).hexdigest()[:16]
    return found


def written_in_pause(memory: "Memory", scan: Scan) -> set[str]:
    written: set[str] = set()
    for pause in pauses.under_way(memory.project.silence):
        before = set(pause.beginning.memory)
        written |= {path for path, stamp in stamps(memory, scan).items() if stamp not in before}
    return written


def hold(memory: "Memory", scan: Scan, live: Files) -> None:
    """Call before the live files get into a snapshot."""
    project = memory.project
    if project.silence.is_paused():
        _hold_changed(memory, {path: live[path] for path in written_in_pause(memory, scan) & live.keys()}, _IN_A_PAUSE)
    if turn_marks.off_turns(project.silence):
        _hold_changed(memory, live, _WHILE_OFF)


def _hold_changed(memory: "Memory", files: Files, reason: str) -> None:
    known = memory.files(memory.latest())
    changed = {path: entry for path, entry in files.items() if known.get(path) != entry}
    if not changed:
        return
    indexes = {path: changed.pop(path) for path in list(changed) if notation.is_index(path)}
    with memory.keeper.holding() as holds:
        holds.hold_unpublished(changed, "pattern", reason)
        # Lines about a held file stay home with that, so an index that gained no others can still be shared.
        held_files = notation.References(holds.standing())
        for path, entry in indexes.items():
            gained = _entries(memory, indexes, path) - _entries(memory, known, path)
            if not all(map(held_files.are_in, gained)):
                holds.hold_unpublished({path: entry}, "pattern", reason)


def _entries(memory: "Memory", files: Files, index: str) -> set[str]:
    content = memory.keeper.readings.of(files[index].oid).content if index in files else ""
    return {entry.strip() for entry in notation.entries(content or "")} - {""}
