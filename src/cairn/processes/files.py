"""Which files live processes have open. Those of other users show only to root."""

from collections.abc import Iterator
from pathlib import Path

import psutil


def open_files(under: Path) -> set[Path]:
    """The files under a folder that are open for writing. Only Linux tells that from reading; elsewhere both count."""
    real = under.resolve()
    written = {path for _, path, is_written in _opened() if is_written}
    return {under / path.relative_to(real) for path in written if path.is_relative_to(real)}


def openers(file: Path) -> list[psutil.Process]:
    real = file.resolve()
    return [process for process, path, _ in _opened() if path == real]


def _opened() -> Iterator[tuple[psutil.Process, Path, bool]]:
    for pid in psutil.pids():
        try:
            process = psutil.Process(pid)
            files = process.open_files()
        except (psutil.Error, OSError):
            continue
        for file in files:
            yield process, Path(file.path), getattr(file, "mode", "w") != "r"
