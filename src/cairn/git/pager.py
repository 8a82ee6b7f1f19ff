"""Which pager git would use."""

import os
import shutil
from pathlib import Path

from cairn.git import process

# What git falls back on, which a small system may lack. Debian's git has `pager`.
_FALLBACKS = ("less", "pager")


def of_command(directory: Path, name: str) -> str | None:
    """The shell line, if any. `pager.NAME` is a boolean, or a line that stands in for `core.pager`."""
    options = []
    if (own := _answer(directory, "config", f"pager.{name}")) is not None:
        switch = _answer(directory, "config", "--type=bool", f"pager.{name}")
        if switch == "false":
            return None
        if switch is None:
            options = ["-c", f"core.pager={own}"]
    line = _answer(directory, *options, "var", "GIT_PAGER")
    if not line or line == "cat" or (line in _FALLBACKS and not shutil.which(line)):
        return None
    return line


def _answer(directory: Path, *arguments: str) -> str | None:
    result = process.attempt(directory, *arguments)
    return None if result.returncode else os.fsdecode(result.stdout).strip()
