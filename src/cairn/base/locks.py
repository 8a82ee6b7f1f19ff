"""Locks between processes. The system frees them when their holder dies, so none is ever stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from cairn.base.errors import BusyError


class Lock:
    """Re-entrant for whoever holds this object."""

    def __init__(self, path: Path, busy: str) -> None:
        self._path = path
        self._busy = busy

    @cached_property
    def _file(self) -> Any:
        from filelock import FileLock  # slow to import, and most commands take no lock

        self._path.parent.mkdir(exist_ok=True)
        return FileLock(self._path)

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        try:
            self._file.acquire(timeout=seconds, poll_interval=0.01)
        except TimeoutError:
            raise BusyError(self._busy, "try again when it has ended") from None
        try:
            yield
        finally:
            self._file.release()
