"""Run commands under a wrong clock."""

import time
from contextlib import contextmanager

import pytest


@contextmanager
def off_by(days, clone):
    true, git = time.time_ns, clone.git

    def git_at_that_time(*arguments, env=None):
        return git(*arguments, env={"GIT_COMMITTER_DATE": f"{time.time_ns() // 10**9} +0000"})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: true() + days * 86400 * 10**9)
        patch.setattr(clone, "git", git_at_that_time)
        yield
