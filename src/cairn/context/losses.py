"""Events that the index had and the log no longer has, as when its ref fell back or vanished.

The index follows the ref, so without this record the next command would erase the only witness. It holds ids only.
"""

from pathlib import Path
from typing import NamedTuple

from cairn.base import text
from cairn.base.records import is_oid
from cairn.base.statefile import StateFile, Untyped
from cairn.git import refs
from cairn.git.repo import Repo


class Loss(NamedTuple):
    tip: str  # the last commit that had the events
    events: list[str]
    batches: list[str]  # blobs with the index's copies. No ref names them, and a purge sweeps such strays.


def recorded(repo: Repo) -> list[Loss]:
    found = []
    for path in sorted(_folder(repo).glob("*.json")):
        record = StateFile(path, Untyped).read()
        if is_oid(path.stem):
            blobs = [oid for oid in _words(record.get("batches")) if is_oid(oid)]
            found.append(Loss(path.stem, _words(record.get("events")), blobs))
    return found


def record(repo: Repo, loss: Loss) -> None:
    StateFile(_folder(repo) / f"{loss.tip}.json", Untyped).write({"events": loss.events, "batches": loss.batches})


def forget(repo: Repo, loss: Loss) -> None:
    (_folder(repo) / f"{loss.tip}.json").unlink(missing_ok=True)


def warning(count: int) -> str:
    return f"{refs.CONTEXT} has lost {text.count(count, 'event')}; run `cairn doctor --fix` before git prunes them"


def _folder(repo: Repo) -> Path:
    return repo.state_dir / "lost"


def _words(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
