"""The private folder for files that are taken out of the work tree.

A file keeps its relative path there. Where that is taken, it goes under `again-2`, then `again-3`, and so on.
"""

import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

_PRIVATE = 0o700


def take(root: Path, kept: Path, paths: Sequence[str]) -> None:
    """The paths stay side by side, as a database and its journal must."""
    if paths:
        shelf = free_shelf(kept, paths)
        for path in paths:
            move(root / path, shelf / path)


def free_shelf(kept: Path, paths: Sequence[str]) -> Path:
    """The first with room for the paths that comes after all their earlier versions."""
    make_private(kept)
    taken = [number for number, shelf in _shelves(kept) if not all(is_free(shelf, path) for path in paths)]
    return _shelf(kept, max(taken, default=0) + 1)


def latest(kept: Path, path: str) -> Path | None:
    holding = [shelf for _, shelf in _shelves(kept) if is_reachable(shelf, path) and os.path.lexists(shelf / path)]
    return holding[-1] / path if holding else None


def _shelves(kept: Path) -> Iterator[tuple[int, Path]]:
    number = 1
    while os.path.lexists(shelf := _shelf(kept, number)):
        yield number, shelf
        number += 1


def _shelf(kept: Path, number: int) -> Path:
    return kept if number == 1 else kept / f"again-{number}"


def make_private(folder: Path) -> None:
    folder.mkdir(_PRIVATE, parents=True, exist_ok=True)
    folder.chmod(_PRIVATE)


def is_free(root: Path, path: str) -> bool:
    return is_reachable(root, path) and not os.path.lexists(root / path)


def is_reachable(root: Path, path: str) -> bool:
    """Whether no link or file stands where the path needs a folder."""
    folders = [os.path.join(root, folder) for folder in folders_above(path)]
    return not any(os.path.islink(folder) or os.path.isfile(folder) for folder in (str(root), *folders))


def folders_above(path: str) -> list[str]:
    """The outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.rename(target)
    except OSError as error:
        # After any other refusal, `shutil.move` would copy everything and then fail to remove half of it.
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)
