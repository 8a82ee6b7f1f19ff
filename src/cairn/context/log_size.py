"""The total limits on a fetched log. The cheap counts come first, so that most refusals read no event."""

import contextlib
import functools
from collections import Counter

from cairn.base import limits
from cairn.base.errors import LimitError, LocalDamageError
from cairn.base.progress import OnProgress, counted, unreported
from cairn.clone.exchanges import LogSize
from cairn.context import batches, events
from cairn.git.census import Amount, Census, NotOnlyAddedError
from cairn.git.repo import Repo

_HINT = "check who wrote it"
UNMEASURED = LogSize(tree=None, entries=0, size=0, lines=0, malformed=0)


# A pull asks twice: to validate, and to note the answer.
@functools.lru_cache(maxsize=2)
def measure(
    repo: Repo, tree: str | None, earlier: LogSize, origin: str, on_progress: OnProgress = unreported
) -> LogSize:
    """The log's size, or a LimitError. `earlier` is that of an older tree of the same log."""
    if tree is None:
        return UNMEASURED
    if tree == earlier.tree:
        return earlier
    if earlier.tree:
        # After a purge the older tree has other content, or is gone.
        with contextlib.suppress(NotOnlyAddedError, LocalDamageError):
            return _grown(repo, tree, earlier, origin, on_progress)
    return _grown(repo, tree, UNMEASURED, origin, on_progress)


def _grown(repo: Repo, tree: str, earlier: LogSize, origin: str, on_progress: OnProgress) -> LogSize:
    limit = Amount(limits.BATCHES, limits.LOG_BYTES)
    census = Census(repo.objects, origin, limit, Amount(earlier.entries, earlier.size))
    new_batches = census.add(earlier.tree, tree).get(batches.FOLDER, Counter())
    lines = _count_lines(repo, new_batches, earlier.lines, origin)
    malformed = _count_malformed(repo, new_batches, earlier.malformed, origin, on_progress)
    return LogSize(tree, *census.total, lines, malformed)


def _count_lines(repo: Repo, new_batches: Counter[str], lines: int, origin: str) -> int:
    """`new_batches` has each blob with the number of paths that hold it. The count goes on from `lines`."""
    for oid, times in new_batches.items():
        if repo.objects.size(oid) > limits.BATCH_BYTES:
            raise LimitError(f"{origin} has a batch over the limit of 16 MiB ({oid[:7]})", _HINT)
        lines += times * (repo.objects.blob(oid).removesuffix(b"\n").count(b"\n") + 1)
        if lines > limits.LOG_LINES:
            raise LimitError(f"{origin} is over the limit of {limits.LOG_LINES:,} events", _HINT)
    return lines


def _count_malformed(
    repo: Repo, new_batches: Counter[str], malformed: int, origin: str, on_progress: OnProgress
) -> int:
    for oid, times in counted(new_batches.items(), "Checking the remote's log", on_progress):
        for line in repo.objects.blob(oid).removesuffix(b"\n").split(b"\n"):
            try:
                events.from_line(line)
            except ValueError:
                malformed += times
                if malformed > limits.LOG_MALFORMED_LINES:
                    raise LimitError(f"{origin} is over the limit of 100,000 empty or malformed lines", _HINT) from None
    return malformed
