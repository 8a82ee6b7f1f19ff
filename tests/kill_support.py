"""Kill a command in the middle."""

import os
import signal
import time

from support import SCRIPTS, forked

from cairn.cli.main import main


def killed(clone, delay, *arguments):
    """Kill the command and its git children after a delay. Returns whether it had succeeded by then."""

    def doomed():
        os.setsid()
        if os.fork() == 0:
            time.sleep(delay)
            os.killpg(0, signal.SIGKILL)
        main()

    status = forked(doomed, [str(SCRIPTS / "cairn"), *map(str, arguments)], clone.path, clone.env, b"").returncode
    assert status in (0, -signal.SIGKILL)
    # Ref locks count as stale after some seconds; age them instead of waiting.
    for lock in (clone.path / ".git/refs").rglob("*.lock"):
        os.utime(lock, (0, 0))
    return status == 0
