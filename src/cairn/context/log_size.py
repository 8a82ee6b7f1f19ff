"""The total limits on a fetched log. The cheap counts come first, so that most refusals read no event."""

import contextlib
import functools
import re
from collections import Counter
from typing import Any, NamedTuple

from cairn.base import limits
from cairn.base.errors import LimitError, LocalDamageError
from cairn.context import batches, events
from cairn.git.census import Amount, Census, NotOnlyAddedError
from cairn.git.repo import Repo

_HINT = "check who wrote it"


class Size(NamedTuple):
    tree: str | None = None
    entries: int = 0
    size: int = 0
    lines: int = 0
    malformed: int = 0


def from_record(record: dict[str, Any]) -> Size:
    """A damaged record reads as no measurement."""
    counts = [record.get(field) for field in Size._fields[1:]]
    whole = [count for count in counts if isinstance(count, int) and count >= 0]
    if whole == counts and re.fullmatch(r"[0-9a-f]{40}", str(record.get("tree"))):
        return Size(str(record["tree"]), *whole)
    return Size()


# A pull asks twice: to validate, and to note the answer.
@functools.lru_cache(maxsize=2)
def measure(repo: Repo, tree: str | None, earlier: Size, origin: str) -> Size:
    """The log's size, or a LimitError. `earlier` is that of an older tree of the same log."""
    if tree is None:
        return Size()
    if tree == earlier.tree:
        return earlier
    if earlier.tree:
        # After a purge the older tree has other content, or is gone.
        with contextlib.suppress(NotOnlyAddedError, LocalDamageError):
            return _grown(repo, tree, earlier, origin)
    return _grown(repo, tree, Size(), origin)


def _grown(repo: Repo, tree: str, earlier: Size, origin: str) -> Size:
    limit = Amount(limits.BATCHES, limits.LOG_BYTES)
    census = Census(repo.objects, origin, limit, Amount(earlier.entries, earlier.size))
    new_batches = census.add(earlier.tree, tree).get(batches.FOLDER, Counter())
    lines, malformed = earlier.lines, earlier.malformed
    for oid, times in new_batches.items():
        if repo.objects.size(oid) > limits.BATCH_BYTES:
            raise LimitError(f"{origin} has a batch over the limit of 16 MiB ({oid[:7]})", _HINT)
        data = repo.objects.blob(oid)
        lines += times * (data.count(b"\n") + (not data.endswith(b"\n")))
        if lines > limits.LOG_LINES:
            raise LimitError(f"{origin} is over the limit of {limits.LOG_LINES:,} events", _HINT)
    for oid, times in new_batches.items():
        for line in repo.objects.blob(oid).removesuffix(b"\n").split(b"\n"):
            try:
                events.from_line(line)
            except ValueError:
                malformed += times
                if malformed > limits.LOG_MALFORMED_LINES:
                    raise LimitError(f"{origin} is over the limit of 100,000 empty or malformed lines", _HINT) from None
    return Size(tree, *census.total, lines, malformed)
