"""Files in a host's own directory, which serve every repository. Taking cairn out leaves them as they were."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from cairn.base import machine, text
from cairn.base.errors import CairnError
from cairn.base.statefile import replace_file
from cairn.hosts import hook_lines, settings

_rehearsed: ContextVar[list[Path] | None] = ContextVar("rehearsed", default=None)


@contextlib.contextmanager
def rehearsal() -> Iterator[list[Path]]:
    """Inside it, `edit` and `write` change nothing, and list the files that they would."""
    paths: list[Path] = []
    token = _rehearsed.set(paths)
    try:
        yield paths
    finally:
        _rehearsed.reset(token)


def edit(path: Path, change: Callable[[dict[str, Any]], None]) -> bool:
    """As `settings.edit`."""
    saved = _record(path, "original")
    if (rehearsed := _rehearsed.get()) is not None:
        import tempfile

        with tempfile.TemporaryDirectory() as scratch:
            return settings.rewrite(path, change, Path(scratch, saved.name), lambda _: rehearsed.append(path))
    if not _mentions_cairn(path):
        _forget(path)  # someone took cairn out by hand, so the file as it is now is the one to give back

    def store(data: bytes | None) -> None:
        write(path, b"{}\n" if data is None and saved.exists() else data)

    return settings.rewrite(path, change, saved, store, _record(path, "made").exists(), hook_lines.is_for_user)


def hooks_set_to(handlers: Mapping[str, dict[str, Any]]) -> Callable[[dict[str, Any]], None]:
    """The change that makes the hooks of `init --global` just these."""
    return lambda values: hook_lines.set_hooks(values, handlers, hook_lines.is_for_user)


def before_setup(path: Path) -> dict[str, Any]:
    """The settings as they were before cairn's came, as far as that is known."""
    if not _mentions_cairn(path):
        return settings.peek(path)
    if _record(path, "original").exists():
        return settings.peek(_record(path, "original"))
    return {} if _record(path, "made").exists() or hook_lines.is_for_user(_text(path)) else settings.peek(path)


def take_out(path: Path, change: Callable[[dict[str, Any]], None]) -> list[Path]:
    """Make a change that removes cairn's part. Returns the file, if it had one."""
    is_changed = _mentions_cairn(path) and edit(path, change)
    _forget(path)
    _record(path, "place").unlink(missing_ok=True)
    return [path] if is_changed else []


def write(path: Path, data: bytes | None) -> None:
    """Write a file, or delete it with the folders that were made for it. A link to it stays."""
    if data == (settings.read(path) if path.exists() else None):
        return
    if (rehearsed := _rehearsed.get()) is not None:
        rehearsed.append(path)
        return
    target = path.resolve()
    if data is not None:
        _note_missing((path, *target.parents))
        replace_file(path, data)
        return
    target.unlink()
    _record(path, "made").unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # a folder that holds more stays
        for folder in target.parents:
            if not _record(folder, "made").exists():
                break
            folder.rmdir()
            _record(folder, "made").unlink()


def check_ours(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Before a file that is wholly cairn's is written."""
    if path.exists() and not is_ours(path):
        raise CairnError(f"{path} was not written by cairn", "rename it and run the command again")


def delete(path: Path, is_ours: Callable[[Path], bool]) -> list[Path]:
    """Remove a file that is wholly cairn's. Returns it, if it was there."""
    if not is_ours(path):
        return []
    write(path, None)
    return [path]


def with_hooks(path: Path, hooks_in: Callable[..., Iterable[object]] = hook_lines.hook_positions) -> list[Path]:
    """The settings file, if the hooks of `init --global` are in it, or were before it became unreadable."""
    try:
        return [path] if any(hooks_in(settings.load(path), hook_lines.is_for_user)) else []
    except (CairnError, OSError):
        with contextlib.suppress(CairnError, OSError):
            if _record(path, "place").exists() or hook_lines.is_for_user(_text(path)):
                return [path]
        return []


def remember(agent: str, hook_file: Path) -> None:
    """A variable such as `CODEX_HOME` may have another value when the hooks are to go."""
    if _rehearsed.get() is None and hook_file not in remembered(agent):
        _note_missing(())
        replace_file(_record(hook_file, "place"), os.fsencode(f"{agent} {hook_file}"), 0o600)


def remembered(agent: str) -> list[Path]:
    entries = (os.fsdecode(record.read_bytes()).partition(" ") for record in _records().glob("*.place"))
    return sorted(Path(path) for name, _, path in entries if name == agent)


def forget_originals() -> None:
    """Once nothing of cairn's is left in any host's directory. A settings file may hold credentials."""
    own, *above = _records().parents
    made = [folder for folder in above if _record(folder, "made").exists()]
    shutil.rmtree(_records(), ignore_errors=True)
    with contextlib.suppress(OSError):  # only an empty one goes
        for folder in (own, *made):
            folder.rmdir()


def _note_missing(paths: Iterable[Path]) -> None:
    """Those that are about to be made, and the folders that these notes need themselves."""
    for missing in [each for each in (*paths, *_records().parents) if not each.exists()]:
        replace_file(_record(missing, "made"), b"", 0o600)


def _mentions_cairn(path: Path) -> bool:
    return "cairn" in _text(path)


def _text(path: Path) -> str:
    return text.decode(settings.read(path), "replace")


def _forget(path: Path) -> None:
    for what in ("original", "made"):
        _record(path, what).unlink(missing_ok=True)


def _records() -> Path:
    return Path(machine.data_dir(), "originals")


def _record(path: Path, what: str) -> Path:
    return _records() / f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}.{what}"
