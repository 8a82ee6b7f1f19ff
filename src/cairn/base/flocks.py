"""A file's lock. Hooks import this, so it stays light.

`fcntl` is loaded on use, so that on Windows the API gets as far as saying that it cannot run there.
"""

import os
import time

_POLL_SECONDS = 0.005


def lock(descriptor: int, seconds: float = 0, shared: bool = False) -> bool:
    """False if another still holds it after so long."""
    import fcntl

    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        else:
            return True


def take(path: str | os.PathLike[str], flags: int, mode: int) -> int | None:
    """A descriptor that holds the lock, or None if another does. `flags` and `mode` are for `os.open`."""
    descriptor, is_held = os.open(path, os.O_RDWR | flags, mode), False
    try:
        is_held = lock(descriptor)
    finally:
        if not is_held:
            os.close(descriptor)
    return descriptor if is_held else None


def release(descriptor: int) -> None:
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not free it while a child has a copy
    os.close(descriptor)
