"""Files that are replaced whole, so that a crash leaves the old content or the new."""

import contextlib
import errno
import json
import os
import stat
from pathlib import Path
from typing import Generic, TypeVar

from cairn.base import records

_State = TypeVar("_State", bound=records.Stored)
_Entry = TypeVar("_Entry")


def replace_file(path: Path, data: bytes, mode: int | None = None) -> None:
    """Write through a link, and keep an existing file's permissions."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        mode = stat.S_IMODE(path.stat().st_mode)
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(data)  # a device such as /dev/stdout, which must not be replaced
        return
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode or 0o666), "wb") as file:
            if mode:
                os.chmod(draft, mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EROFS):  # it is the folder that refuses, and the draft means nothing
            error.filename = str(path.parent)
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def sync_folder(folder: Path) -> None:
    """So that what was renamed into it outlasts a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class StateFile(Generic[_State]):
    """A JSON object that records progress. Losing one costs repeated work, never data, so damage reads as empty.

    Its shape is a record (see `records`), or `dict[str, ...]` of them.
    """

    def __init__(self, path: Path, shape: type[_State]) -> None:
        self.path = path
        self._shape = shape

    def exists(self) -> bool:
        return self.path.exists()

    def read(self) -> _State:
        try:
            stored = json.loads(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
            stored = {}
        return records.load(self._shape, stored)

    def write(self, state: _State) -> None:
        replace_file(self.path, json.dumps(records.dump(state)).encode())

    def save(self, state: _State) -> None:
        """Write only if that changes anything."""
        if records.dump(state) != records.dump(self.read()):
            self.write(state)

    def set(self: "StateFile[dict[str, _Entry]]", key: str, entry: _Entry) -> None:
        self.save({**self.read(), key: entry})

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
