"""cairn's refs, and the one function that moves them."""

import contextlib
import os
import random
import time
from collections.abc import Callable
from pathlib import Path

from cairn.base.errors import BusyError, DamagedError, GitError
from cairn.base.locks import Lock
from cairn.git import process
from cairn.git.locate import LOG_REF
from cairn.git.repo import Repo

ROOT = "refs/cairn/"
CONTEXT = LOG_REF
MEMORY = "refs/cairn/memory/"
TOMBSTONES = "refs/cairn/tombstones"
REMOTES = "refs/cairn/remotes/"
RESCUE = "refs/cairn/rescue/"
PENDING = "refs/cairn/pending/"

# A live writer holds a ref's lock for milliseconds.
_STALE_SECONDS = 5
_PATIENCE_SECONDS = 60
_FIRST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.25


def update(repo: Repo, ref: str, build: Callable[[str | None], str | None]) -> str | None:
    """Move `ref` to what `build` makes of its tip, building again whenever another writer got there first.

    `build` returns None to leave the ref alone. The result is the ref's tip afterwards.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    pause = _FIRST_PAUSE_SECONDS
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
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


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
    stale = []
    with contextlib.suppress(FileNotFoundError):
        for lock in (repo.common_dir / ROOT).rglob("*.lock"):
            if abs(time.time() - lock.stat().st_mtime) > _STALE_SECONDS:
                stale.append(lock)
    return stale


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


def stored(repo: Repo) -> dict[str, str | None]:
    """Each of cairn's refs with the id that it holds, or None if it holds none. Git itself hides or stops at those."""
    if repo.uses_reftable:
        lines = repo.read("for-each-ref", "--format=%(objectname) %(refname)", ROOT).splitlines()
        return {name: oid for oid, _, name in (line.partition(" ") for line in lines)}
    # Loose refs first: git packs a ref before it deletes the loose one.
    oids: dict[str, str | None] = {}
    for folder, _, names in os.walk(repo.common_dir / ROOT):
        for name in names:
            if name.endswith(".lock"):
                continue
            ref = Path(folder, name).relative_to(repo.common_dir).as_posix()
            try:
                oids[ref] = repo.tip(ref)
            except DamagedError:
                oids[ref] = None
    with contextlib.suppress(FileNotFoundError):
        for line in os.fsdecode((repo.common_dir / "packed-refs").read_bytes()).split("\n"):
            oid, _, ref = line.partition(" ")
            if ref.startswith(ROOT):
                oids.setdefault(ref, oid)
    return oids


def discard(repo: Repo, ref: str) -> None:
    """Delete a ref that may hold no id at all, which git refuses to do."""
    if not repo.uses_reftable:
        (repo.common_dir / ref).unlink(missing_ok=True)
    delete(repo, ref)


def forget_reflog(repo: Repo, ref: str) -> None:
    """With `core.logAllRefUpdates=always`, a reflog would keep a damaged history in git's way."""
    if repo.uses_reftable:
        repo.attempt("reflog", "expire", "--expire=all", ref)
    else:
        (repo.common_dir / "logs" / ref).unlink(missing_ok=True)
