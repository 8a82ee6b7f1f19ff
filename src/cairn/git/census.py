"""Count a fetched tree without expanding it. A few objects that name each other many times can stand for terabytes."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from cairn.base import limits
from cairn.base.errors import DamagedError, LimitError
from cairn.git.records import EXECUTABLE, FILE, TREE

if TYPE_CHECKING:
    from cairn.git.objects import Objects

_HINT = "check who wrote it"


class Amount(NamedTuple):
    entries: int = 0  # files and folders
    size: int = 0


class NotOnlyAddedError(Exception):
    """The new tree has changed or lost something of the old one, so their amounts do not add up."""


def check_tombstones(objects: "Objects", commit: str | None, origin: str) -> None:
    if commit:
        census = Census(objects, origin, Amount(limits.TOMBSTONES, limits.TOMBSTONE_BYTES))
        census.add(None, objects.commit(commit).tree)


class Census:
    """What a tree adds to an older one. It raises as soon as the total passes the limit."""

    def __init__(self, objects: "Objects", origin: str, limit: Amount, before: Amount | None = None) -> None:
        self._objects = objects
        self._origin = origin
        self._limit = limit
        self.total = before or Amount()
        self._repeated = 0
        self._subtrees: dict[tuple[str | None, str], tuple[Amount, Counter[str]]] = {}

    def add(self, old: str | None, new: str) -> dict[str, Counter[str]]:
        """Count what is new. Returns, for each name at the top, how often each new blob is named under it."""
        by_name: dict[str, Counter[str]] = {}
        self._walk(old, new, "", by_name)
        return by_name

    def _walk(self, old: str | None, new: str, prefix: str, by_name: dict[str, Counter[str]]) -> None:
        if self._objects.size(new) > limits.TREE_OBJECT_BYTES:
            raise LimitError(f"{self._origin} has a folder listing over the limit of 64 MiB", _HINT)
        before, after = self._objects.listing(old), self._objects.listing(new)
        if before.keys() - after.keys():
            raise NotOnlyAddedError
        for name, entry in after.items():
            earlier = before.get(name)
            if entry == earlier:
                continue
            if earlier and (earlier.mode, entry.mode) != (TREE, TREE):
                raise NotOnlyAddedError
            limits.check_depth(prefix + name)
            if entry.mode == TREE:
                self._count(Amount(0 if earlier else 1))
                by_name[name] = self._subtree(earlier.oid if earlier else None, entry.oid, f"{prefix}{name}/")
            elif entry.mode in (FILE, EXECUTABLE):
                self._count(Amount(1, self._objects.size(entry.oid)))
                by_name[name] = Counter({entry.oid: 1})
            else:
                raise DamagedError(f"{self._origin} has a link or a submodule ({(prefix + name)[:80]})", _HINT)

    def _subtree(self, old: str | None, new: str, prefix: str) -> Counter[str]:
        key = old, new
        if key in self._subtrees:
            amount, blobs = self._subtrees[key]
            self._count(amount)
            self._repeated += amount.entries
            if self._repeated > limits.REPEATED_ENTRIES:
                raise LimitError(f"{self._origin} repeats its folders past the limit of 100,000 entries", _HINT)
            return blobs
        start = self.total
        inner: dict[str, Counter[str]] = {}
        self._walk(old, new, prefix, inner)
        blobs = Counter()
        for inner_blobs in inner.values():
            blobs.update(inner_blobs)
        self._subtrees[key] = Amount(self.total.entries - start.entries, self.total.size - start.size), blobs
        return blobs

    def _count(self, amount: Amount) -> None:
        self.total = Amount(self.total.entries + amount.entries, self.total.size + amount.size)
        if self.total.entries > self._limit.entries:
            raise LimitError(f"{self._origin} is over the limit of {self._limit.entries:,} files and folders", _HINT)
        if self.total.size > self._limit.size:
            raise LimitError(f"{self._origin} is over the limit of {self._limit.size // 2**20:,} MiB in all", _HINT)
