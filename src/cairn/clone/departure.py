"""Keep hooks from bringing back what `uninstall --data` deletes. They import this, so it stays light.

The lock is on git's directory itself, since every file of cairn's is about to go.
"""

import os

from cairn.base import flocks
from cairn.base.errors import BusyError
from cairn.clone import silence

_PATIENCE_SECONDS = 150  # an automatic push may take two minutes


class Stay:
    """Held by a hook, or by its catch-up, for as long as it may write."""

    def __init__(self, state_dir: str) -> None:
        self._descriptor = os.open(os.path.dirname(state_dir), os.O_RDONLY)
        self.is_welcome = _lock(self._descriptor, shared=True) and not has_left(state_dir)

    def close(self) -> None:
        os.close(self._descriptor)


def has_left(state_dir: str) -> bool:
    """Until a command writes here again. A later clone at the same path is not concerned."""
    if os.path.isdir(state_dir):
        return False
    try:
        with open(_marker(state_dir), encoding="ascii", errors="replace") as file:
            return file.read() == identity(state_dir)
    except OSError:
        return False


def begin(state_dir: str) -> int:
    """Wait for the hooks that are running. No other starts until the returned descriptor is closed."""
    descriptor = os.open(os.path.dirname(state_dir), os.O_RDONLY)
    try:
        if not _lock(descriptor, _PATIENCE_SECONDS):
            raise BusyError("a catch-up is still running in this clone", "try again when it has ended")
        os.makedirs(os.path.dirname(_marker(state_dir)), mode=0o700, exist_ok=True)
        with open(_marker(state_dir), "w", encoding="ascii") as file:
            file.write(identity(state_dir))
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def call_off(state_dir: str) -> None:
    if os.path.exists(_marker(state_dir)):
        os.unlink(_marker(state_dir))


def _lock(descriptor: int, seconds: float = 0, shared: bool = False) -> bool:
    try:
        return flocks.lock(descriptor, seconds, shared)
    except OSError:
        return True  # this file system cannot lock a directory


def _marker(state_dir: str) -> str:
    return os.path.join(silence.lasting_place(os.path.dirname(state_dir)), "uninstalled")


def identity(state_dir: str) -> str:
    """Inodes are used again, but git writes `description` once, when it makes the repository."""
    common_dir = os.path.dirname(state_dir)
    description = os.path.join(common_dir, "description")
    made = os.stat(description).st_mtime_ns if os.path.exists(description) else 0
    return f"{os.stat(common_dir).st_ino} {made}"
