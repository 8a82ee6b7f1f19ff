"""cairn's refs, and the one function that moves them."""

import contextlib
import os
import random
import time
from collections.abc import Callable
from pathlib import Path

from cairn.errors import BusyError, GitError
from cairn.git import process
from cairn.git.repo import Repo
from cairn.locks import Lock

ROOT = "refs/cairn/"
CONTEXT = "refs/cairn/context"
MEMORY = "refs/cairn/memory/"
TOMBSTONES = "refs/cairn/tombstones"
REMOTES = "refs/cairn/remotes/"
RESCUE = "refs/cairn/rescue/"
PENDING = "refs/cairn/pending/"

# A live writer holds a ref's lock for milliseconds.
_STALE_SECONDS = 5
_PATIENCE_SECONDS = 60


def update(repo: Repo, ref: str, build: Callable[[str | None], str | None]) -> str | None:
    """Move `ref` to what `build` makes of its tip, building again whenever another writer got there first.

    `build` returns None to leave the ref alone. The result is the ref's tip afterwards.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    pause = 0.005
    while True:
        old = repo.tip(ref)
        new = build(old)
        if new is None or new == old:
            return old
        if _swap(repo, ref, old, new):
            return new
        if time.monotonic() > deadline:
            raise BusyError(f"{ref} stayed locked or kept changing", "run `cairn doctor --fix`, then try again")
        remove_stale_locks(repo)
        time.sleep(random.uniform(0, pause))
        pause = min(pause * 2, 0.25)


def point(repo: Repo, ref: str, commit: str) -> None:
    update(repo, ref, lambda _: commit)


def delete(repo: Repo, ref: str) -> None:
    """For scratch refs only. Git takes the lock on `packed-refs` to delete, and a crash would leave that behind."""
    packed = repo.common_dir / "packed-refs"
    if repo.uses_reftable or (packed.exists() and f" {ref}\n".encode() in packed.read_bytes()):
        repo.run("-c", "core.hooksPath=/dev/null", "-c", "core.packedRefsTimeout=10000", "update-ref", "-d", ref)
    else:
        (repo.common_dir / ref).unlink(missing_ok=True)


def _swap(repo: Repo, ref: str, old: str | None, new: str) -> bool:
    if repo.uses_reftable:
        # libgit2 would write a loose ref that git never sees.
        result = repo.attempt("update-ref", ref, new, old or "")
        reason = process.complaint(result)
        if result.returncode and "cannot lock" not in reason:
            raise GitError(f"cannot write {ref} ({reason})", "check the repository's permissions and free space")
        return not result.returncode
    from cairn.git.objects import RefLockedError

    try:
        return repo.objects.swap(ref, old, new)
    except RefLockedError:
        return False


def stale_locks(repo: Repo) -> list[Path]:
    """Locks on cairn's refs that a killed process left. One of them makes the user's `git gc` fail."""
    found = []
    with contextlib.suppress(FileNotFoundError):
        for lock in (repo.common_dir / ROOT).rglob("*.lock"):
            if abs(time.time() - lock.stat().st_mtime) > _STALE_SECONDS:
                found.append(lock)
    return found


def remove_stale_locks(repo: Repo) -> None:
    if not stale_locks(repo):
        return
    # Looking again under our own lock keeps two cleaners from removing a third process's fresh lock.
    with Lock(repo.state_dir / "ref-cleanup.lock", "another cairn process is removing stale locks").held(30):
        for lock in stale_locks(repo):
            lock.unlink(missing_ok=True)


def await_locks(repo: Repo) -> None:
    """Wait until the locks on tracking refs have gone or gone stale, since `git fetch` gives up on one at once."""
    deadline = time.monotonic() + 2 * _STALE_SECONDS
    while any((repo.common_dir / REMOTES).rglob("*.lock")) and time.monotonic() < deadline:
        remove_stale_locks(repo)
        time.sleep(0.1)


def unreadable(repo: Repo) -> list[Path]:
    """Files of cairn's refs that name no readable object, as a power cut can leave. Git refuses to fetch beside one."""
    paths = (path for path in (repo.common_dir / ROOT).rglob("*") if path.is_file() and path.suffix != ".lock")
    names = {path: path.relative_to(repo.common_dir).as_posix() for path in paths if os.access(path, os.R_OK)}
    return [path for path, name in names.items() if repo.ask("cat-file", "-t", name) is None]


def set_aside(repo: Repo, path: Path) -> None:
    """Keep a damaged ref's file where git does not look, and drop the empty object that it may name."""
    oid = path.read_text(errors="replace").strip()
    loose = repo.common_dir / "objects" / oid[:2] / oid[2:] if oid.isalnum() and len(oid) == 40 else None
    if loose and loose.is_file() and not loose.stat().st_size:
        loose.unlink()
    (repo.state_dir / "damaged").mkdir(parents=True, exist_ok=True)
    path.rename(repo.state_dir / "damaged" / f"{path.name}-{time.time_ns()}")
