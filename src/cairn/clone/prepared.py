"""The file in which catch-up leaves a worktree's next briefing. Hooks import this, so it stays light."""

import json
import os

from cairn.git.locate import Location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PREFIX = "prepared"


def write(location: Location, record: dict[str, object], still_holds: "Callable[[], bool]") -> None:
    """The draft is made before the question, so a purge either turns the answer or finds the draft to delete."""
    draft = f"{_path(location)}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="ascii") as file:
            if not still_holds():
                return
            json.dump(record, file)
        os.rename(draft, _path(location))
    finally:
        _delete(draft)


def read(location: Location) -> object:
    try:
        with open(_path(location), "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def discard_all(state_dir: str | os.PathLike[str]) -> None:
    """Those of every worktree, and any draft that a killed process left."""
    for name in os.listdir(state_dir) if os.path.isdir(state_dir) else ():
        if name.startswith(PREFIX):
            _delete(os.path.join(state_dir, name))


def _delete(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        return


def _path(location: Location) -> str:
    worktree = "" if location.git_dir == location.common_dir else f"-{os.path.basename(location.git_dir)}"
    return os.path.join(location.state_dir, f"{PREFIX}{worktree}.json")
