"""What only git can say of a work tree, asked without `subprocess`. Hooks import this, so it stays light."""

import os

from cairn.git.variables import LEAKED_VARIABLES, OFFLINE

# Version 2 has the staged ids, so the index, which every `git status` may rewrite, need not be compared.
_STATUS = ("--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=none", "-uall")
_SETTINGS = ("config", "--list", "-z")
_FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10, b"?": 1}


class Glance:
    """Raises OSError if git fails."""

    def __init__(self, work_tree: str) -> None:
        running = [_start(work_tree, command) for command in (_STATUS, _SETTINGS)]
        status, settings = (_finish(*child) for child in running)
        if status is None or settings is None:
            raise ChildProcessError(f"git failed in {work_tree}")
        self.status, self.settings = status, settings

    def changed_paths(self) -> list[str]:
        rows = [row for row in self.status.split(b"\0") if row[:1] in _FIELDS_BEFORE_PATH]
        return [os.fsdecode(row.split(b" ", _FIELDS_BEFORE_PATH[row[:1]])[-1]) for row in rows]


def _start(work_tree: str, command: tuple[str, ...]) -> tuple[int, int]:
    environment = {name: value for name, value in os.environ.items() if name not in LEAKED_VARIABLES} | OFFLINE
    reading, writing = os.pipe()
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 2)]
    try:
        streams = [(os.POSIX_SPAWN_DUP2, writing, 1), *quiet]
        return os.posix_spawnp("git", ["git", "-C", work_tree, *command], environment, file_actions=streams), reading
    finally:
        os.close(writing)


def _finish(pid: int, reading: int) -> bytes | None:
    with open(reading, "rb") as pipe:
        output = pipe.read()
    return None if os.waitpid(pid, 0)[1] else output
