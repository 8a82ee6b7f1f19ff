"""Which lines of an index stay home. Push leaves them out, and the owner's agents get them marked."""

import posixpath
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from cairn.memory import notation
from cairn.memory.readings import SHORTEST_TELLING_LINE, Reading
from cairn.memory.record import Hold


class Hidden(NamedTuple):
    """What an index must not give away."""

    paths: Collection[str]
    declared_names: Collection[str]
    lines: Collection[str]  # of the held files' text
    is_out_of_sight: Callable[[str], bool]  # for a path that is linked to, though no file may be known there


class HeldLines:
    def __init__(self, index: str, hidden: Hidden, shared: Collection[str]) -> None:
        self._hidden = hidden
        folder = posixpath.dirname(index) or "."
        self.shared_links = {notation.link_name(posixpath.relpath(f"/{path}", f"/{folder}")) for path in shared}
        self._references = notation.References(hidden.paths, hidden.declared_names, self.shared_links)

    def verdicts(self, entries: list[str]) -> list[bool]:
        """For each entry, whether it is about a held file or nested under one that is."""
        held = []
        hidden_indent = None
        for entry in entries:
            indent = len(entry) - len(entry.lstrip(" \t"))
            if hidden_indent is None or indent <= hidden_indent or not entry.strip():
                hidden_indent = indent if self._is_hidden(entry) else None
            held.append(hidden_indent is not None)
        return held

    def _is_hidden(self, entry: str) -> bool:
        if self._references.are_in(entry):
            return True
        if self._hidden.lines and any(_unbulleted(line) in self._hidden.lines for line in notation.lines(entry)):
            return True
        linked = (name for target in notation.targets(entry) for name in (target, f"{target}.md"))
        return any(map(self._hidden.is_out_of_sight, linked))


def telling(standing: Mapping[str, Hold], present: Collection[str], read: Callable[[str], Reading]) -> set[str]:
    """The lines by which a paste from a held file into an index is known."""
    lines: set[str] = set()
    for path, hold in standing.items():
        if path in present and not notation.is_index(path) and hold.cause != "unreadable":
            lines.update(map(_unbulleted, read(path).body_lines))
    return {line for line in lines if len(line) >= SHORTEST_TELLING_LINE}


def _unbulleted(line: str) -> str:
    return line.strip().lstrip(f"-*+> {notation.TYPED_BULLETS}")
