"""A memory's latest snapshots, each with what it changed."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cairn.base import text
from cairn.git.records import Files
from cairn.memory import changes
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary

_SNAPSHOTS = 40
_FILES_OF_A_SNAPSHOT = 20
_LINES_OF_A_FILE = 120
_CHARACTERS_OF_A_LINE = 500


class SnapshotCard(NamedTuple):
    agent: str
    snapshot: Snapshot
    file_count: int
    changes: list[changes.Change]
    more_changes: int


def of(memory: Memory, with_private: bool, left_out: Counter[str]) -> Iterator[SnapshotCard]:
    history = memory.history()
    if history.tip is None:
        return
    memory.keeper.records.save_nothing()
    boundary = None if with_private else Boundary(memory, memory.files(history.tip))
    snapshots = history.listing()
    if not with_private:
        # Imported and side histories are never pushed.
        own = {snapshot.id for snapshot in history.own_line()}
        snapshots = [snapshot for snapshot in snapshots if snapshot.id in own or snapshot.published == "team"]
    masks = memory.keeper.masks(personal=True)

    def files(snapshot: Snapshot | None) -> Files:
        if boundary and snapshot:
            is_public = snapshot.published == "team"
            return boundary.past_view(snapshot, {}, memory.files(snapshot) if is_public else {})
        return {path: masks.masked(entry) for path, entry in memory.files(snapshot).items()}

    if len(snapshots) > _SNAPSHOTS:
        left_out["memory snapshot"] += len(snapshots) - _SNAPSHOTS
    for snapshot in snapshots[:_SNAPSHOTS]:
        # A label on unchanged memory is about the change before it, and is as private as that change.
        earlier = next((older for older in history.ancestors(snapshot) if older.tree != snapshot.tree), None)
        parent = history.parent(snapshot)
        after = files(snapshot)
        changed = changes.with_patches(memory.repo, files(parent), after)
        if changed or (snapshot.message and files(earlier) != after):
            shown = [_clipped(change) for change in changed[:_FILES_OF_A_SNAPSHOT]]
            yield SnapshotCard(memory.agent, snapshot, len(after), shown, more_changes=len(changed) - len(shown))


def _clipped(change: changes.Change) -> changes.Change:
    patch = change.patch or ["(binary, or too long to compare)"]
    lines = [text.clip(line, _CHARACTERS_OF_A_LINE) for line in patch[:_LINES_OF_A_FILE]]
    if len(patch) > _LINES_OF_A_FILE:
        lines.append(f"@@ {len(patch) - _LINES_OF_A_FILE:,} more lines are left out")
    return change._replace(patch=lines)
