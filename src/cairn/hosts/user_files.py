"""Files in a host's own directory, which serve every repository. Taking cairn out leaves them as they were."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cairn.base import machine, text
from cairn.base.statefile import replace_file
from cairn.hosts import settings


def edit(path: Path, change: Callable[[dict[str, Any]], None]) -> bool:
    """As `settings.edit`."""
    return settings.rewrite(path, change, _record(path, "original"), lambda data: write(path, data))


def take_out(path: Path, change: Callable[[dict[str, Any]], None]) -> list[Path]:
    """Make a change that removes cairn's part. Returns the file, if it had one."""
    is_changed = "cairn" in text.decode(settings.read(path), "replace") and edit(path, change)
    _record(path, "original").unlink(missing_ok=True)
    return [path] if is_changed else []


def write(path: Path, data: bytes | None) -> None:
    """Write a file, or delete it with the folders that were made for it."""
    if data is not None:
        for folder in path.parents:
            if not folder.exists():
                replace_file(_record(folder, "made"), b"", 0o600)
        replace_file(path, data)
        return
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # a folder that holds more stays
        for folder in path.parents:
            if not _record(folder, "made").exists():
                break
            folder.rmdir()
            _record(folder, "made").unlink()


def _record(path: Path, what: str) -> Path:
    return Path(machine.data_dir(), "originals", f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}.{what}")
