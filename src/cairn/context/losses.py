"""Events that the index had and the log no longer has, as when its ref fell back or vanished.

The index follows the ref, so without this record the next command would erase the only witness. It holds ids only.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base import text
from cairn.base.records import Oid, is_oid
from cairn.base.statefile import StateFile
from cairn.git import refs
from cairn.git.repo import Repo


class Loss(NamedTuple):
    tip: str  # the last commit that had the events
    events: Sequence[str]
    batches: Sequence[str]  # blobs with the index's copies. No ref names them, and a purge sweeps such strays.


class _Stored(NamedTuple):
    """In a file that is named for the tip."""

    events: Sequence[str] = ()
    batches: Sequence[Oid] = ()


def recorded(repo: Repo) -> list[Loss]:
    tips = sorted(path.stem for path in _folder(repo).glob("*.json") if is_oid(path.stem))
    return [Loss(tip, *_file(repo, tip).read()) for tip in tips]


def record(repo: Repo, loss: Loss) -> None:
    _file(repo, loss.tip).write(_Stored(loss.events, loss.batches))


def forget(repo: Repo, loss: Loss) -> None:
    _file(repo, loss.tip).delete()


def warning(count: int) -> str:
    return f"{refs.CONTEXT} has lost {text.count(count, 'event')}; run `cairn doctor --fix` before git prunes them"


def _folder(repo: Repo) -> Path:
    return repo.state_dir / "lost"


def _file(repo: Repo, tip: str) -> StateFile[_Stored]:
    return StateFile(_folder(repo) / f"{tip}.json", _Stored)
