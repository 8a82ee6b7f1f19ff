"""Find and end all that descends from the helper process, which alone may use this: it collects every child.

On Linux the helper adopts every orphan, so none is missed. Elsewhere an orphan is known only by its session, and a
daemon that has left both its parent and its session is missed.
"""

import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # the enums of `signal` would add a third to the helper's start

GRACE_SECONDS = 2
KILL_SECONDS = 5  # a process that is stuck in the kernel does not die
_LOOK_AGAIN_SECONDS = 0.05
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NAME = 15
_CATCH_UP = ["-P", "-m", "cairn.hook.background"]
_START_TIME_ERROR = 2  # seconds


class Descendants:
    def __init__(self) -> None:
        self._adopts = _adopt_orphans()
        self._has_child_lists = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
        # Sessions whose members count although they are not below us, with a time at which each was known to be ours.
        self.sessions: dict[int, float] = {}
        self.child_ended, alarm = os.pipe()
        os.set_blocking(alarm, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        self._has_children = False

    def add(self, leader: int) -> None:
        if not self._adopts:
            self.sessions[leader] = time.time()

    def collect(self) -> dict[int, int]:
        """The exit status of each child that has ended."""
        ended = {}
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                ended[child[0]] = os.waitstatus_to_exitcode(child[1])
            self._has_children = True
        except ChildProcessError:
            self._has_children = False
        return ended

    @property
    def may_remain(self) -> bool:
        """As of the last `collect`."""
        return self._has_children or bool(self.sessions)

    def end(self) -> list[int]:
        """Returns those that could not be ended."""
        kill_at = time.monotonic() + GRACE_SECONDS
        warned: set[int] = set()
        while True:
            self.collect()
            found = self._groups() if self.may_remain else {}
            now = time.monotonic()
            # Whole groups are signalled, since no fork slips past that.
            for group in set(found.values()):
                if now >= kill_at:
                    _signal_group(group, signal.SIGKILL)
                elif group not in warned:
                    warned.add(group)
                    _signal_group(group, signal.SIGTERM)
                    _signal_group(group, signal.SIGCONT)
            if all(map(_is_another_users, found)) or now > kill_at + KILL_SECONDS:
                self.sessions.clear()
                return sorted(found)
            if select.select([self.child_ended], [], [], _LOOK_AGAIN_SECONDS)[0]:
                os.read(self.child_ended, 4096)

    def _groups(self) -> dict[int, int]:
        """The process group of each that is to be ended."""
        table = _ChildLists() if self._has_child_lists and not self.sessions else _ProcessTable(self.sessions)
        waiting = table.children(os.getpid()) + table.strays
        found, spared = {}, set()
        while waiting:
            pid = waiting.pop()
            try:
                session, group = os.getsid(pid), os.getpgid(pid)
            except OSError:
                continue
            if pid == session and _is_catch_up(table.arguments(pid)):
                spared.add(session)
            elif pid not in found and session != os.getsid(0):
                found[pid] = (session, group)
                waiting += table.children(pid)
        ours = {pid: place for pid, place in found.items() if place[0] not in spared}
        if self.sessions:  # their parents are about to die, and nothing else would lead to them
            self.sessions.update((session, time.time()) for session, _ in ours.values())
        return {pid: group for pid, (_, group) in ours.items()}


class _ChildLists:
    """Linux's own lists. Unlike a scan of all processes, they are quick enough to catch one that keeps forking away."""

    def __init__(self) -> None:
        self.strays: list[int] = []

    def children(self, pid: int) -> list[int]:
        try:
            threads = os.listdir(f"/proc/{pid}/task")
        except OSError:
            return []
        return [int(child) for thread in threads for child in _read(f"/proc/{pid}/task/{thread}/children").split()]

    def arguments(self, pid: int) -> list[str]:
        return os.fsdecode(_read(f"/proc/{pid}/cmdline")).split("\0")[:-1]


class _ProcessTable:
    def __init__(self, sessions: dict[int, float]) -> None:
        import psutil

        self.strays: list[int] = []
        self._children: dict[int, list[int]] = {}
        members: dict[int, list[int]] = {}
        reused = set()
        for pid in psutil.pids():
            try:
                process = psutil.Process(pid)
                parent = process.ppid()
                if pid in sessions and process.create_time() > sessions[pid] + _START_TIME_ERROR:
                    reused.add(pid)
                if parent == os.getpid() or process.status() != psutil.STATUS_ZOMBIE:
                    self._children.setdefault(parent, []).append(pid)
                    members.setdefault(os.getsid(pid), []).append(pid)
            except (psutil.Error, OSError):
                continue
        for session in sessions.keys() - reused:
            self.strays += members.get(session, [])

    def children(self, pid: int) -> list[int]:
        return self._children.get(pid, [])

    def arguments(self, pid: int) -> list[str]:
        import psutil

        try:
            return psutil.Process(pid).cmdline()
        except psutil.Error:
            return []


def _adopt_orphans() -> bool:
    if sys.platform != "linux":
        return False
    try:
        import ctypes
    except ImportError:  # Python can be built without it
        return False
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_NAME, b"cairn-keeper", 0, 0, 0)  # out of the way of a command's `pkill python`
    return not prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _is_catch_up(arguments: list[str]) -> bool:
    """What `cairn-hook` detaches. It ends by itself, and may be writing."""
    return arguments[1:4] == _CATCH_UP


def _is_another_users(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _signal_group(group: int, number: int) -> None:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
