"""Files that are replaced whole, so that a crash leaves the old content or the new."""

import contextlib
import json
import os
import stat
from pathlib import Path
from typing import Any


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
    finally:
        draft.unlink(missing_ok=True)


class StateFile:
    """A JSON object that records progress. Losing one costs repeated work, never data, so damage reads as empty."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        try:
            value = json.loads(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    def section(self, key: str) -> dict[str, Any]:
        value = self.read().get(key)
        return value if isinstance(value, dict) else {}

    def write(self, value: dict[str, Any]) -> None:
        replace_file(self.path, json.dumps(value).encode())

    def set(self, key: str, value: object) -> None:
        state = self.read()
        if state.get(key) != value:
            self.write({**state, key: value})

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
