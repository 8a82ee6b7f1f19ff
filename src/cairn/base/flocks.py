"""One try at a file's lock. Hooks import this, so it stays light.

`fcntl` is loaded on use, so that on Windows the API gets as far as saying that it cannot run there.
"""

import os


def take(path: str | os.PathLike[str], flags: int, mode: int) -> int | None:
    """A descriptor that holds the lock, or None if another does. `flags` and `mode` are for `os.open`."""
    import fcntl

    descriptor = os.open(path, os.O_RDWR | flags, mode)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return descriptor


def release(descriptor: int) -> None:
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not free it while a child has a copy
    os.close(descriptor)
