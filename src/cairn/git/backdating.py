"""The committer date of cairn's commits. It is early, so that `git log --all` opens with the user's own.

Git stops its walks by committer date, which rules out one fixed date: a fetch or a push would walk all the code's later
commits, and all of cairn's that share the date. So the date trails the code, and rises from parent to child.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.git import process

_COMMITS_BEHIND = 500
_YEAR_SECONDS = 365 * 24 * 3600


class Dates(NamedTuple):
    authored: int
    committed: int


class Backdating(NamedTuple):
    earliest: int
    latest: int

    def date_after(self, parents: Sequence[Dates]) -> int:
        # Version 0.1 gave its commits their true date, which must not be inherited.
        early = [committed for authored, committed in parents if committed != authored and committed < self.latest]
        return max([self.earliest, *(committed + 1 for committed in early)])


def behind_the_code(git_dir: Path) -> Backdating:
    command = ("--git-dir=.", "rev-list", "--timestamp", f"-n{_COMMITS_BEHIND}", "HEAD", "--")
    rows = map(bytes.split, process.attempt(git_dir, *command).stdout.splitlines())
    dates = [int(date) for date, *_ in rows] or [int(time.time())]
    # A short history costs nothing to walk, and a shallow one has older commits in other people's clones.
    margin = 1 if len(dates) == _COMMITS_BEHIND else _YEAR_SECONDS
    return Backdating(earliest=max(1, min(dates) - margin), latest=max(dates))
