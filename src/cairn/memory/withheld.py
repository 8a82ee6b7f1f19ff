"""What the team does not get of a memory, so that it can be marked for the owner's agents. This only reads."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

from cairn.base import masking, text
from cairn.git.records import Files
from cairn.memory import held_lines, notation
from cairn.memory.held_lines import HeldLines, Hidden
from cairn.memory.readings import Reading
from cairn.memory.store import Memory


class Line(NamedTuple):
    text: str  # masked, and without its private spans
    is_held: bool


class Withheld:
    def __init__(
        self, memory: Memory, paths: Collection[str], read: Callable[[str], bytes], unjudged: Files | None = None
    ) -> None:
        """A hold is recorded with a snapshot. Files that none has seen yet are given as `unjudged`."""
        self._memory = memory
        self._paths = paths
        self._read = read
        self._holds = memory.keeper.rules()
        self._standing = self._holds.standing()
        self._objected = {path: entry for path, entry in (unjudged or {}).items() if self._holds.objection(path, entry)}

    def has_file(self, path: str) -> bool:
        is_held = path in self._standing or path in self._objected or self._holds.matches_pattern(path)
        return is_held or self._memory.host.memory_spans_projects

    def has_any_of(self, path: str) -> bool:
        """The file, or some lines of it if it is an index."""
        return self.has_file(path) or (notation.is_index(path) and any(line.is_held for line in self.lines_of(path)))

    def lines_of(self, index: str) -> list[Line]:
        # A span or a secret can cover several lines, so they go before the text is taken apart.
        entries = notation.entries(masking.clean(text.as_text(self._read(index)) or ""))
        shared = [path for path in self._paths if not self.has_file(path)]
        verdicts = HeldLines(index, self._hidden, shared).verdicts(entries)
        is_all_held = self.has_file(index)
        lines = []
        for entry, is_held in zip(entries, verdicts, strict=True):
            lines += [Line(line, is_all_held or is_held) for line in notation.lines(entry)]
        return lines

    @cached_property
    def _hidden(self) -> Hidden:
        scan = self._memory.scan()
        paths = {*self._standing, *scan.unread, *filter(self.has_file, self._paths)}
        names = [name for hold in self._standing.values() for name in hold.names]
        names += [name for path in self._objected for name in self._reading(path).names]
        lines = held_lines.telling(self._standing, self._paths, self._reading)

        def is_out_of_sight(path: str) -> bool:
            return self._holds.matches_pattern(path) or bool(scan.why_unread(path))

        return Hidden(paths, names, lines, is_out_of_sight)

    def _reading(self, path: str) -> Reading:
        return Reading(self._read(path))
