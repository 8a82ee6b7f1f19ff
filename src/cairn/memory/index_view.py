"""An index at the boundary: its lines about held files neither leave nor are overwritten."""

from collections.abc import Callable, Collection

from cairn.git.records import Entry
from cairn.memory import merge, notation
from cairn.memory.masks import Masks
from cairn.memory.readings import Readings


class IndexView:
    def __init__(
        self,
        masks: Masks,
        readings: Readings,
        held: Collection[str],
        declared_names: Collection[str],
        is_out_of_sight: Callable[[str], bool],
    ) -> None:
        self._masks = masks
        self._readings = readings
        self._references = notation.References(held, declared_names)
        self._is_out_of_sight = is_out_of_sight

    def outgoing(self, own: Entry, theirs: Entry | None) -> Entry:
        shown = "".join(self._visible(self._masked_entries(own)))
        published = self._readings.of(theirs.oid).content or "" if theirs else ""
        others = "".join(self._visible(notation.entries(published)))
        if theirs is None or others == published:
            return self._masks.rewritten(own, shown)
        # Their lines for a file that is held here are theirs to keep.
        return theirs if shown == others else self._masks.rewritten(own, merge.merge_index(others, shown, published))

    def incoming(self, own: Entry, wanted: Entry | None, staying: set[str]) -> Entry | None:
        """`staying` are the held paths that keep their own lines and take none of theirs."""
        incoming = self._readings.of(wanted.oid).content if wanted else ""
        if incoming is None:
            return own
        about_staying, entries = notation.References(staying), self._masked_entries(own)
        visible = self._visible(entries)
        merged = "".join(entry for entry in notation.entries(incoming) if not about_staying.are_in(entry))
        if visible != entries:
            merged = merge.merge_index("".join(visible), "".join(entries), merged, ours_first=True)
        return self._masks.rewritten(wanted or own, self._masks.unmask(merged)) if wanted or merged else None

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
            hidden_indent = indent if self._is_hidden(entry) else None
            if hidden_indent is None:
                kept.append(entry)
        return kept

    def _is_hidden(self, entry: str) -> bool:
        linked = (name for target in notation.targets(entry) for name in (target, f"{target}.md"))
        return self._references.are_in(entry) or any(map(self._is_out_of_sight, linked))
