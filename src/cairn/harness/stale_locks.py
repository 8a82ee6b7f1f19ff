"""Remove the lock files that a killed git left, which would make every later git in the work tree fail.

A lock does not name its owner, and `git commit` closes its lock while it waits for an editor. So a lock stays while any
process has it open, or any git that could have taken it is alive.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from cairn import processes
from cairn.base import text
from cairn.base.errors import BusyError, NotARepositoryError
from cairn.base.locks import Lock
from cairn.git.locate import SYMBOLIC, locate
from cairn.git.repo import Repo

if TYPE_CHECKING:
    import psutil

_WAIT_SECONDS = 120
# A lock has to look ownerless twice, this far apart: a library's git closes one for a moment before it renames it.
_SETTLE_SECONDS = 0.5
_OF_A_WORK_TREE = (
    "index.lock",
    "HEAD.lock",
    "ORIG_HEAD.lock",
    "AUTO_MERGE.lock",
    "CHERRY_PICK_HEAD.lock",
    "MERGE_HEAD.lock",
    "MERGE_MSG.lock",
    "MERGE_RR.lock",
    "REBASE_HEAD.lock",
    "REVERT_HEAD.lock",
    "config.worktree.lock",
)
_SHARED = ("config.lock", "packed-refs.lock", "packed-refs.new", "shallow.lock", "refs/stash.lock")
# These stay for hours, behind a pager or an editor's panel, and hold no lock meanwhile. `git cairn` may be this run.
_NEVER_LOCKING = frozenset(
    {
        "blame",
        "cairn",
        "cat-file",
        "check-attr",
        "check-ignore",
        "credential-cache--daemon",
        "daemon",
        "diff",
        "fsmonitor--daemon",
        "grep",
        "help",
        "log",
        "rev-list",
        "shortlog",
        "show",
    }
)
_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source")

_Identity = tuple[int, int, int]


def clear(repo: Repo, say: Callable[[str], None], seconds: float = _WAIT_SECONDS) -> None:
    """Raises BusyError if a lock is still in use after `seconds`."""
    deadline = time.monotonic() + seconds
    ownerless: dict[Path, _Identity] = {}
    awaited = set()
    while locks := _locks(repo):
        earlier, ownerless = ownerless, {}
        for lock, (identity, is_shared) in locks.items():
            name = text.one_line(os.path.relpath(lock, repo.root))
            if holder := _holder(repo, lock, is_shared):
                if time.monotonic() >= deadline:
                    raise BusyError(f"{name} may be in use by {holder}", "let that finish or end it, then run again")
                if lock not in awaited:
                    awaited.add(lock)
                    say(f"Waiting for {name}, which may be in use by {holder}.")
            elif earlier.get(lock) == identity:
                if _remove(repo, lock, identity):
                    say(f"Removed {name}, which a process that has ended left behind.")
            elif lock in earlier and time.monotonic() >= deadline:
                raise BusyError(f"{name} is taken again and again", "stop what keeps running git here, then run again")
            else:
                ownerless[lock] = identity
        if _locks(repo):
            time.sleep(_SETTLE_SECONDS)


def _locks(repo: Repo) -> dict[Path, tuple[_Identity, bool]]:
    """Those that exist, and whether a git in another work tree could hold each."""
    own = [repo.git_dir / name for name in _OF_A_WORK_TREE]
    shared = [repo.common_dir / name for name in _SHARED]
    head = repo.location.head()
    if repo.location.has_reftable():
        own += (repo.git_dir / "reftable").glob("*.lock")
        shared += (repo.common_dir / "reftable").glob("*.lock")
    elif branch := head.removeprefix(SYMBOLIC) if head.startswith(SYMBOLIC) else repo.location.rebasing():
        shared.append(repo.common_dir / f"{branch}.lock")
    return {lock: (identity, lock in shared) for lock in own + shared if (identity := _identity(lock))}


def _identity(lock: Path) -> _Identity | None:
    try:
        status = lock.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def _remove(repo: Repo, lock: Path, identity: _Identity) -> bool:
    # Looking again under our own lock keeps two cleaners from removing a third process's fresh lock.
    with Lock(repo.state_dir / "ref-cleanup.lock", "another cairn process is removing stale locks").held(30):
        if _identity(lock) != identity:
            return False
        lock.unlink(missing_ok=True)
    return True


def _holder(repo: Repo, lock: Path, is_shared: bool) -> str | None:
    import psutil

    openers = {process.pid for process in processes.openers(lock)}
    for pid in psutil.pids():
        try:
            process = psutil.Process(pid)
            if pid in openers:
                return f"{text.one_line(process.name())} (process {pid})"
            command = _git_command(process)
            if command and _may_lock(repo, command) and _works_on(repo, process, lock, is_shared):
                return f"git {text.one_line(command)} (process {pid})"
        except (psutil.Error, FileNotFoundError):
            continue
    return None


def _git_command(process: "psutil.Process") -> str | None:
    """Such as "commit", if the process is a git."""
    name = process.name()
    if name != "git":
        return name.removeprefix("git-") if name.startswith("git-") else None
    words = iter(process.cmdline()[1:])
    for word in words:
        if word in _OPTIONS_WITH_A_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return word
    return None


def _may_lock(repo: Repo, command: str) -> bool:
    alias = (repo.setting(f"alias.{command.lower()}") or "").split()
    return command not in _NEVER_LOCKING and not (alias and alias[0] in _NEVER_LOCKING)


def _works_on(repo: Repo, git: "psutil.Process", lock: Path, is_shared: bool) -> bool:
    import psutil

    try:
        directory, named = git.cwd(), [git.environ().get("GIT_DIR", "")]
    except psutil.AccessDenied:
        return git.uids().effective == lock.lstat().st_uid
    words = git.cmdline()
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word.partition("=")[0] == "--git-dir":
            named.append(word.partition("=")[2] or following)
    for place in {os.path.join(directory, name) for name in ["", *named]}:
        try:
            location = locate(place)
        except (NotARepositoryError, OSError):
            continue
        if Path(location.common_dir) == repo.common_dir and (is_shared or Path(location.git_dir) == repo.git_dir):
            return True
    return False
