"""An index at the boundary: its lines about held files neither leave nor are overwritten."""

from collections.abc import Collection

from cairn.git.records import Entry
from cairn.memory import merge, notation
from cairn.memory.held_lines import HeldLines, Hidden
from cairn.memory.masks import Masks
from cairn.memory.readings import Readings


class IndexView:
    def __init__(self, masks: Masks, readings: Readings, index: str, hidden: Hidden, shared: Collection[str]) -> None:
        self._masks = masks
        self._readings = readings
        self._held_lines = HeldLines(index, hidden, shared)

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
        about_staying = notation.References(staying, others=self._held_lines.shared_links)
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
        verdicts = self._held_lines.verdicts(entries)
        return [entry for entry, is_held in zip(entries, verdicts, strict=True) if not is_held]
