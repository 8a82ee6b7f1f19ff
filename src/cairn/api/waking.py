"""The life of a detached catch-up. One that waits, and finds its work done, loads almost nothing."""

import os

from cairn.base.errors import NotARepositoryError
from cairn.clone import departure, wakeups
from cairn.git import certificates
from cairn.git.locate import locate

_LOCK_SECONDS = 30  # nobody waits for this process, and a command that holds the lock makes no backup


def work_off(root: str, queue: str, seat: int) -> None:
    """`root` is the worktree whose hook started this process. It stands in for one that has been removed."""
    os.set_inheritable(seat, False)
    stay = departure.Stay(wakeups.state_dir_of(queue))
    try:
        if stay.is_welcome:
            wakeups.work_off(queue, seat, lambda asked, occasion: _catch_up_in_first([asked, root], occasion))
    finally:
        stay.close()


def _catch_up_in_first(roots: list[str], occasion: str) -> None:
    if root := next((root for root in roots if root and _is_repository(root)), None):
        catch_up(root, occasion)


def _is_repository(root: str) -> bool:
    try:
        location = locate(root)
    except (NotARepositoryError, OSError):
        return False
    return root == (location.work_tree or location.git_dir)


def catch_up(root: str, occasion: str = "") -> None:
    from cairn.api.after_rings import AfterRings

    certificates.load_libgit2_without()
    AfterRings(root).catch_up(occasion, _LOCK_SECONDS)
