"""The sessions that are being watched: those that live, and those whose transcripts may still grow."""

import os
from pathlib import Path
from typing import Annotated, NamedTuple

from cairn import hosts
from cairn.base import clock
from cairn.base.statefile import StateFile
from cairn.clone import spool
from cairn.clone.rings import Ring, readable
from cairn.workspace import Workspace

# A file that has been still for this long is no longer looked at on every command.
WATCH_SECONDS = 24 * 3600
# No file has this size, so the transcript looks as if it had grown.
PARTLY_READ = -1
_LONGEST_SILENCE = 7 * clock.DAY


def _is_host(name: str) -> bool:
    return name in hosts.NAMES


class Watched(NamedTuple):
    agent: Annotated[str, _is_host]
    session: Annotated[str, bool]
    seen: int
    live: bool = False
    path: str = ""
    size: int = 0  # of the transcript, when it was last read
    branch: str | None = None
    root: str = ""
    pid: int | None = None
    process_space: str | None = None
    machine: str | None = None
    machine_id: str | None = None

    @classmethod
    def of(cls, ring: Ring) -> "Watched":
        return cls(ring.agent, ring.session, ring.time).after(ring)

    def after(self, ring: Ring) -> "Watched":
        return self._replace(
            seen=ring.time,
            branch=ring.branch,
            path=ring.path or self.path,
            root=ring.root or self.root,
            pid=ring.pid or self.pid,
            process_space=ring.process_space or self.process_space,
            machine=ring.machine or self.machine,
            machine_id=ring.machine_id or self.machine_id,
        )

    @property
    def transcript_path(self) -> Path:
        """A session without a file still needs a name to keep its bookmark under."""
        return Path(self.path or f"/nowhere/{self.agent}/{self.session}")

    @property
    def is_unwatchable(self) -> bool:
        """It lives, but there is no process whose end would show that it has gone."""
        return self.live and not self.pid

    def present_size(self) -> int:
        try:
            return os.stat(self.path).st_size
        except (OSError, ValueError):
            return 0

    def has_changed(self) -> bool:
        return self.present_size() != self.size or self.has_died()

    def is_running(self) -> bool:
        return self.live and not self.has_died()

    def has_died(self) -> bool:
        if not self.live:
            return False
        if abs(clock.now() - self.seen) > _LONGEST_SILENCE:
            return True  # whatever has that process id by now is something else
        if self.pid is None or not spool.is_our_process_space(self.process_space):
            return False
        return _is_gone(self.pid)

    def is_at_rest(self) -> bool:
        return not self.live and abs(clock.now() - self.seen) > WATCH_SECONDS * clock.SECOND


def _is_gone(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    except (PermissionError, OverflowError):
        pass
    return False


def key(agent: str, session: str) -> str:
    return f"{agent} {session}"


def file(workspace: Workspace) -> StateFile[dict[str, Watched]]:
    """By `key`."""
    return workspace.state("sessions", dict[str, Watched])


def due(workspace: Workspace) -> bool:
    return any(watched.has_changed() for watched in file(workspace).read().values())


def running(workspace: Workspace, agent: str) -> bool:
    """Whether one of the agent's sessions is alive on this machine."""
    waiting = spool.waiting(str(workspace.repo.state_dir), lazy=True)
    sessions = list(file(workspace).read().values())
    sessions += [Watched.of(ring)._replace(live=True) for ring in readable(waiting)]
    return any(watched.agent == agent and watched.is_running() for watched in sessions)


def any_live(workspace: Workspace) -> bool:
    return any(watched.live for watched in file(workspace).read().values())


def has_unwatchable(workspace: Workspace, own: object) -> bool:
    sessions = file(workspace).read().values()
    return any(watched.is_unwatchable and watched.session != own for watched in sessions)
