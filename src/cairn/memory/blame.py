"""Which snapshot brought each line of a memory file."""

import difflib
from functools import cache

from cairn.base import text
from cairn.base.errors import CairnError, NotFoundError
from cairn.memory import notation
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory


def blame(memory: Memory, history: History, path: str) -> list[tuple[Snapshot, str]]:
    objects = memory.repo.objects

    @cache
    def lines_in(blob: str | None) -> list[str] | None:
        content = text.as_text(objects.blob(blob)) if blob else ""
        return None if content is None else [line.rstrip("\r\n") for line in notation.lines(content)]

    latest = objects.find(history.tip.tree, path) if history.tip else None
    if history.tip is None or not latest:
        raise NotFoundError(f"the latest snapshot has no file {path}", "`cairn recall memory show ID` lists its files")
    if (final := lines_in(latest)) is None:
        raise CairnError(f"{path} is not text", "`cairn recall memory log` lists the snapshots")
    origins = [history.tip] * len(final)
    # For each snapshot still to visit: which of its lines are which of the final ones.
    suspects = {history.tip.commit: [(number, number) for number in range(len(final))]}
    for snapshot in history.by_commit.values():
        if not (remaining := suspects.pop(snapshot.commit, None)):
            continue
        own = lines_in(objects.find(snapshot.tree, path)) or []
        for parent in snapshot.parents:
            earlier = lines_in(objects.find(history.by_commit[parent].tree, path)) or []
            moved = _lines_kept(own, earlier)
            suspects.setdefault(parent, []).extend((moved[line], number) for line, number in remaining if line in moved)
            remaining = [(line, number) for line, number in remaining if line not in moved]
        for _, number in remaining:
            origins[number] = snapshot
    return list(zip(origins, final, strict=True))


def _lines_kept(own: list[str], earlier: list[str]) -> dict[int, int]:
    """For each line that the earlier version has too, its number there."""
    if earlier is own:
        return {line: line for line in range(len(own))}
    blocks = difflib.SequenceMatcher(None, own, earlier, autojunk=False).get_matching_blocks()
    return {here + step: there + step for here, there, size in blocks for step in range(size)}
