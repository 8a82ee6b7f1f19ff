"""Some hosts write a turn to its transcript only after its hooks have run."""

import os
import time

from cairn import hosts
from cairn.base import clock
from cairn.clone import spool
from cairn.clone.rings import readable
from cairn.sessions import watching
from cairn.sessions.watching import Watched
from cairn.workspace import Workspace

_WAIT_SECONDS = 3


def await_transcripts(workspace: Workspace) -> None:
    """After a turn, so that it is recorded and synced now and not at the next command. It holds no lock."""
    sessions = list(watching.file(workspace).read().values())
    sessions += map(Watched.of, readable(spool.waiting(str(workspace.repo.state_dir))))
    late = [each for each in sessions if each.agent in hosts.NAMES and hosts.host(each.agent).writes_late]
    recent = [each for each in late if abs(clock.now() - each.seen) < _WAIT_SECONDS * clock.SECOND]
    deadline = time.monotonic() + _WAIT_SECONDS
    while any(map(_is_behind, recent)) and time.monotonic() < deadline:
        time.sleep(0.05)


def _is_behind(session: Watched) -> bool:
    try:
        return os.stat(session.path).st_mtime_ns // 1000 < session.seen
    except (OSError, ValueError):
        return bool(session.path)
