"""Each agent's latest memory snapshot, and what is wrong with its directory."""

from collections.abc import Iterator

from cairn.base import clock, hints, text
from cairn.base.errors import CairnError, DamagedError, describe
from cairn.briefing import ages
from cairn.briefing.model import Fact, Notice, Part
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.memory import directory, merge, notation
from cairn.memory.directory import Scan
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory

_RECENT = 3 * clock.DAY


def select(view: Viewpoint, limit: int | None) -> Part:
    facts: list[Fact] = []
    warnings: list[Notice] = []
    details: dict[str, object] = {}
    for memory in memories(view).values():
        scan = scan_of(view, memory.agent) if view.is_own_present else None
        if scan is not None:
            warnings += _unsaved(view, memory, scan)
        try:
            snapshot = snapshot_of(view, memory.agent)
        except DamagedError:
            warnings.append(Notice("memory-unreadable", f"{memory.ref} cannot be read; run `cairn doctor`"))
            continue
        if snapshot is None:
            continue
        facts.append(_fact(memory, snapshot))
        details.setdefault("memory", {"snapshot": snapshot.id, "files": snapshot.files, "agent": memory.agent})
        if isinstance(scan, Scan):
            warnings += _directory_warnings(memory, snapshot, scan)
    return Part(facts=facts, warnings=warnings, details=details)


@once
def memories(view: Viewpoint) -> dict[str, Memory]:
    """Kept, because finding one's directory means reading its host's settings."""
    return {memory.agent: memory for memory in view.workspace.memories()}


@once
def snapshot_of(view: Viewpoint, agent: str) -> Snapshot | None:
    memory = memories(view)[agent]
    if not view.repo.tip(memory.ref) or (memory.host.memory_spans_projects and not view.state.with_private):
        return None
    if view.at_commit:
        return view.workspace.snapshot_at(memory, memory.history(), view.at_commit)
    return memory.latest()


def _fact(memory: Memory, snapshot: Snapshot) -> Fact:
    summary = f"{text.count(snapshot.files, 'file')}, snapshot {snapshot.id[:7]}"
    if snapshot.message:
        summary += f": {text.clip(snapshot.message, 100)}"
    whose = () if memory.agent == "claude" else (memory.agent,)
    return Fact("Memory", summary, (*whose, ages.of(snapshot.time)))


@once
def scan_of(view: Viewpoint, agent: str) -> Scan | CairnError:
    memory = memories(view)[agent]
    if memory.host.memory_spans_projects and not view.repo.tip(memory.ref):
        return Scan({}, {})  # nobody has asked for it to be kept here
    try:
        return memory.scan()
    except (CairnError, OSError) as error:
        return describe(error)


def _unsaved(view: Viewpoint, memory: Memory, scan: Scan | CairnError) -> Iterator[Notice]:
    outcome = view.workspace.snapshot_failures.get(memory.agent, scan)
    if isinstance(outcome, CairnError):
        yield Notice("memory-stopped", f"snapshots of {memory.agent}'s memory have stopped: {outcome}", urgent=True)
    elif unread := outcome.unread:
        listed = [f"{path} {reason}" for path, reason in unread.items()]
        if len(listed) > 3:
            listed[3:] = [f"and {len(listed) - 3} more"]
        yield Notice("memory-left-out", f"not in {memory.agent}'s memory snapshots: {'; '.join(listed)}", urgent=True)


def _directory_warnings(memory: Memory, snapshot: Snapshot, scan: Scan) -> Iterator[Notice]:
    try:
        place = memory.directory
        index = directory.read(place / notation.INDEX)[0] if notation.INDEX in scan.files else b""
    except (CairnError, OSError):
        return
    if vanished := _vanished(memory, snapshot, scan):
        yield vanished
    for path in scan.files:
        if (original := merge.original_of(path)) != path:
            yield Notice("memory-conflict", f"{original} and {path} are two people's versions; join them")
    if memory.agent == "claude" and (overflow := notation.index_overflow(text.as_text(index) or "")):
        yield Notice("memory-index-too-long", overflow)


def _vanished(memory: Memory, latest: Snapshot, scan: Scan) -> Notice | None:
    # Once hooks have snapshotted a deletion, it is the snapshot before that has the files.
    is_recent = latest.reason == "auto" and latest.parents and not clock.has_come(latest.time + _RECENT)
    before = memory.parent_of(latest) if is_recent else None
    for snapshot in filter(None, (latest, before)):
        if gone := [path for path in memory.paths(snapshot) if path not in scan.files and not scan.why_unread(path)]:
            advice = f"to undo that, run `{hints.restore(snapshot.id, memory.agent)}`"
            count, names = text.count(len(gone), "memory file"), text.elided(gone, 3)
            return Notice("memory-vanished", f"{count} vanished ({names}); {advice}")
    return None
