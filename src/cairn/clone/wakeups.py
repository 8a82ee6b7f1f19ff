"""The queue for detached catch-ups, which keeps them to two. Hooks import this, so it stays light.

A hook leaves a wake-up, and starts a process only if one of two seats is free. Whoever has a seat looks at the queue
again after leaving it, so a hook that found none is not forgotten. Seats and claims are locks that the system frees
when their holder dies, and a wake-up is deleted only when its work is done.
"""

import json
import os
import time
import zlib

from cairn.base import flocks
from cairn.clone import spool
from cairn.git import identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SEATS = ("first-seat", "second-seat")
_RUNNING = "running"
_WAKEUP = "wakeup-"
_PATIENCE_SECONDS = 1  # a push or a distilling may take minutes, and recording must not wait for those
# These say what a catch-up may publish, and where it finds settings and memory.
_DECISIVE_VARIABLES = (
    "CAIRN_SYNC",
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_PROJECT_DIR_NAME",
    "CLAUDE_CODE_REMOTE_MEMORY_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
)


def queue_for_this_process(state_dir: str, is_silenced: bool) -> str:
    """A catch-up inherits one hook's environment and sandbox, so it stands in only for hooks that have the like."""
    circumstances: list[object] = [is_silenced, spool.process_space(), identity.from_environment()]
    circumstances += map(os.environ.get, _DECISIVE_VARIABLES)
    return os.path.join(state_dir, "wakeups", f"{zlib.crc32(json.dumps(circumstances).encode()):08x}")


def state_dir_of(queue: str) -> str:
    return os.path.dirname(os.path.dirname(queue))


def leave(queue: str, root: str, occasion: str) -> None:
    """It replaces one that waits for the same worktree and occasion."""
    os.makedirs(queue, mode=0o700, exist_ok=True)
    worktree = os.stat(root)
    draft = os.path.join(queue, f"{os.getpid()}.tmp")
    with open(draft, "w", encoding="ascii") as file:
        json.dump([root, occasion], file)
    os.rename(draft, os.path.join(queue, f"{_WAKEUP}{worktree.st_dev}-{worktree.st_ino}-{occasion}"))


def free_seat(queue: str) -> int | None:
    """A descriptor. The seat is taken until every copy of that is closed."""
    for name in _SEATS:
        if (seat := _lock(os.path.join(queue, name), os.O_CREAT)) is not None:
            return seat
    return None


def work_off(queue: str, seat: int | None, catch_up: "Callable[[str, str], None]") -> None:
    """Call `catch_up` with each wake-up's worktree and occasion, and give up the seat."""
    while seat is not None:
        running = _await_turn(queue)
        while _serve_next(queue, catch_up):
            pass
        if running is not None:
            os.close(running)
        os.close(seat)
        seat = free_seat(queue) if any(map(_is_unclaimed, _wakeups(queue))) else None


def _await_turn(queue: str) -> int | None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (running := _lock(os.path.join(queue, _RUNNING), os.O_CREAT)) is None and time.monotonic() < deadline:
        time.sleep(0.02)
    return running


def _serve_next(queue: str, catch_up: "Callable[[str, str], None]") -> bool:
    """Returns whether there was one."""
    for path in _wakeups(queue):
        if (claim := _lock(path)) is None:
            continue
        # Under a name of its own, or deleting it would take along what a hook has left since.
        claimed = os.path.join(queue, f"{_WAKEUP}{os.urandom(6).hex()}")
        try:
            os.rename(path, claimed)
        except FileNotFoundError:
            os.close(claim)
            continue
        os.utime(claim)  # if it kills this process, the others come first next time
        catch_up(*_read(claim))
        _delete(claimed)
        os.close(claim)
        return True
    return False


def _read(claim: int) -> tuple[str, str]:
    """Both are empty if a power cut has emptied the file."""
    try:
        with open(claim, "rb", closefd=False) as file:
            root, occasion = json.load(file)
    except (ValueError, TypeError):
        return "", ""
    return str(root), str(occasion)


def _delete(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        return  # a hook replaced it as it was being claimed, so the other process could claim it too


def _wakeups(queue: str) -> list[str]:
    """Oldest first."""
    found = []
    for path in (os.path.join(queue, name) for name in os.listdir(queue) if name.startswith(_WAKEUP)):
        try:
            found.append((os.stat(path).st_mtime_ns, path))
        except FileNotFoundError:
            continue
    return [path for _, path in sorted(found)]


def _is_unclaimed(path: str) -> bool:
    if (claim := _lock(path)) is None:
        return False
    os.close(claim)
    return True


def _lock(path: str, flags: int = 0) -> int | None:
    """None if the file is locked or gone."""
    try:
        return flocks.take(path, flags, 0o600)
    except FileNotFoundError:
        return None
