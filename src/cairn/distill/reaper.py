"""`python reaper.py COMMAND`: run a shell line on Linux, then end every process that descends from it.

Ending a process group misses a daemon, which has left the group. This process adopts such orphans instead of init.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys

_PR_SET_CHILD_SUBREAPER = 36
_BY_SIGNAL = 128  # as a shell reports it


def main(command: str) -> int:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_BY_SIGNAL + number))
    try:
        status = subprocess.call(["sh", "-c", command])
        return status if status >= 0 else _BY_SIGNAL - status
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _end_descendants()


def _end_descendants() -> None:
    """Each child that dies leaves its own children to us."""
    while children := [child for child in _children() if _killed(child)]:
        for child in children:
            os.waitpid(child, 0)


def _killed(child: int) -> bool:
    try:
        os.kill(child, signal.SIGKILL)
    except PermissionError:  # it has become another user's
        return False
    return True


def _children() -> list[int]:
    children = []
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            # The program's name comes before these, in brackets, and may hold anything.
            _state, parent, *_ = file.read().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                children.append(int(name))
    return children


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
