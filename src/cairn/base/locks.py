"""Locks between processes. The system frees them when their holder dies, so none is ever stale.

They are plain `flock`s, as filelock's are. Importing that library took an eighth of every catch-up.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cairn.base import flocks
from cairn.base.errors import BusyError

_POLL_SECONDS = 0.01


class Lock:
    """Re-entrant for the thread that holds it through this object."""

    def __init__(self, path: Path, busy: str) -> None:
        self._path = path
        self._busy = busy
        self._holder: int | None = None

    @contextmanager
    def held(self, seconds: float) -> Iterator[None]:
        if self._holder == threading.get_ident():
            yield
            return
        deadline = time.monotonic() + seconds
        while (descriptor := self._take()) is None:
            if time.monotonic() >= deadline:
                raise BusyError(self._busy, "try again when it has ended")
            time.sleep(_POLL_SECONDS)
        self._holder = threading.get_ident()
        try:
            yield
        finally:
            self._holder = None
            flocks.release(descriptor)

    def _take(self) -> int | None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = flocks.take(self._path, os.O_CREAT | os.O_NOFOLLOW, 0o666)
        if descriptor is None or os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)  # its last holder deleted it, so others would lock a new file
        return None
