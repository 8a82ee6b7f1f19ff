"""An index at the boundary: its lines about held files neither leave nor are overwritten."""

import posixpath
from collections.abc import Callable, Collection
from typing import NamedTuple

from cairn.git.records import Entry
from cairn.memory import merge, notation
from cairn.memory.masks import Masks
from cairn.memory.readings import Readings


class Hidden(NamedTuple):
    """What an index must not give away."""

    paths: Collection[str]
    declared_names: Collection[str]
    lines: Collection[str]  # of the held files' text
    is_out_of_sight: Callable[[str], bool]  # for a path that is linked to, though no file may be known there


class IndexView:
    def __init__(self, masks: Masks, readings: Readings, index: str, hidden: Hidden, shared: Collection[str]) -> None:
        self._masks = masks
        self._readings = readings
        self._hidden = hidden
        folder = posixpath.dirname(index) or "."
        self._shared_links = {notation.link_name(posixpath.relpath(f"/{path}", f"/{folder}")) for path in shared}
        self._references = notation.References(hidden.paths, hidden.declared_names, self._shared_links)

    def outgoing(self, own: Entry, theirs: Entry | None) -> Entry:
        shown = "".join(self._visible(self._masked_entries(own)))
        published = (self._readings.of(theirs.oid).content or "") if theirs else ""
        others = "".join(self._visible(notation.entries(published)))
        if theirs is None or others == published:
            return self._masks.rewritten(own, shown)
        # Their lines for a file that is held here are theirs to keep.
        if shown == others:
            return theirs
        return self._masks.rewritten(own, merge.merge_index(others, shown, published))

    def incoming(self, own: Entry, wanted: Entry | None, staying: set[str]) -> Entry | None:
        """`staying` are the held paths that keep their own lines and take none of theirs."""
        incoming = self._readings.of(wanted.oid).content if wanted else ""
        if incoming is None:
            return own
        about_staying = notation.References(staying, others=self._shared_links)
        entries = self._masked_entries(own)
        visible = self._visible(entries)
        kept_here = set(entries) - set(visible)
        merged = "".join(
            entry for entry in notation.entries(incoming) if entry not in kept_here and not about_staying.are_in(entry)
        )
        if kept_here:
            merged = merge.merge_index("".join(visible), "".join(entries), merged, ours_first=True)
        if not wanted and not merged:
            return None
        return self._masks.rewritten(wanted or own, self._masks.unmask(merged))

    def withheld(self, own: Entry) -> list[str]:
        entries = self._masked_entries(own)
        visible = set(self._visible(entries))
        return [entry for entry in entries if entry not in visible]

    def _masked_entries(self, index: Entry) -> list[str]:
        # Masking comes first, because a secret or a private span can cover several lines.
        return notation.entries(self._masks.mask(self._readings.of(index.oid).content or ""))

    def _visible(self, entries: list[str]) -> list[str]:
        """Without the entries for held files, and whatever is nested under those."""
        kept = []
        hidden_indent = None
        for entry in entries:
            indent = len(entry) - len(entry.lstrip(" \t"))
            if hidden_indent is not None and indent > hidden_indent and entry.strip():
                continue
            if self._is_hidden(entry):
                hidden_indent = indent
            else:
                hidden_indent = None
                kept.append(entry)
        return kept

    def _is_hidden(self, entry: str) -> bool:
        if self._references.are_in(entry):
            return True
        if self._hidden.lines and any(unbulleted(line) in self._hidden.lines for line in notation.lines(entry)):
            return True
        linked = (name for target in notation.targets(entry) for name in (target, f"{target}.md"))
        return any(map(self._hidden.is_out_of_sight, linked))


def unbulleted(line: str) -> str:
    return line.strip().lstrip("-*+> ")
