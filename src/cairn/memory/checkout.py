"""Change a live directory from one tree to another, under an agent that takes no lock.

Each step can be repeated, so a run that was killed is finished by running it again.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from cairn.base.errors import CairnError
from cairn.base.statefile import sync_folder
from cairn.git.records import EXECUTABLE, Entry, Files, blob_id
from cairn.git.repo import Repo
from cairn.memory import directory
from cairn.memory.directory import WORKBENCH, Scan


def changed_paths(before: Files, after: Files) -> list[str]:
    """Deletions come first, so that a file can make way for a folder and the other way round."""
    paths = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
    return sorted(paths, key=lambda path: (path in after, path))


def check(root: Path, scan: Scan, before: Files, after: Files) -> None:
    """Refuse before anything moves."""
    for path in changed_paths(before, after):
        if path in after:
            directory.check_path(path, after[path])
        if obstacle := _why_untouchable(root, scan, path):
            raise CairnError(f"{root / path} {obstacle}, so cairn does not write to it", "move it away first")
        if path in after and (root / path).is_dir():
            _check_folder_can_go(root, path, before)
        nearest_folder = next(parent for parent in (root / path).parents if parent.is_dir())
        if not os.access(nearest_folder, os.W_OK):
            raise CairnError(f"cannot write to {nearest_folder}", "fix its permissions")


def _why_untouchable(root: Path, scan: Scan, path: str) -> str | None:
    if obstacle := scan.why_unread(path):
        return obstacle
    # On a disk that ignores letter case, a link can be reached under a name that the scan does not have.
    is_linked = any(os.path.islink(root / step) for step in (Path(path), *_folders_above(path)))
    return "is a link" if is_linked else None


def _check_folder_can_go(root: Path, path: str, before: Files) -> None:
    for inner in (root / path).rglob("*"):
        is_folder = not inner.is_symlink() and inner.is_dir()
        if not is_folder and inner.relative_to(root).as_posix() not in before:
            raise CairnError(f"{inner} is in the way of the file {path}, and is in no snapshot", "move it away first")


def _folders_above(path: str) -> Sequence[Path]:
    """The innermost first, and without the memory directory itself."""
    return Path(path).parents[:-1]


def apply(repo: Repo, root: Path, before: Files, after: Files, times: Mapping[str, int]) -> list[tuple[str, Entry]]:
    """Make the changes, and return each displaced version that neither tree holds: the agent wrote it meanwhile."""
    paths = changed_paths(before, after)
    bench = root / WORKBENCH
    bench.mkdir(parents=True, exist_ok=True)
    # Everything is written before anything moves, so a full disk leaves the live files as they were.
    for number, path in enumerate(paths):
        if path in after:
            _draft(bench / f"new-{number}", repo.objects.blob(after[path].oid), after[path].mode, times.get(path))
    for number, path in enumerate(paths):
        _swap(root, path, bench, number, after.get(path))
    for folder in {root, *((root / path).parent for path in paths if path in after)}:
        sync_folder(folder)
    displaced = []
    for aside in sorted(bench.glob("old-*")):
        number = int(aside.name.removeprefix("old-").partition("-")[0])
        path = paths[number]
        if aside.is_file() and not aside.is_symlink():
            data, mode = directory.read(aside)
            if blob_id(data) not in (side[path].oid for side in (before, after) if path in side):
                displaced.append((path, Entry(repo.objects.write_blob(data), mode)))
    return displaced


def clean_up(root: Path) -> None:
    """Only once the displaced versions are in a snapshot."""
    shutil.rmtree(root / WORKBENCH, ignore_errors=True)


def _draft(path: Path, data: bytes, mode: int, modified: int | None) -> None:
    path.unlink(missing_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o777 if mode == EXECUTABLE else 0o666), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if modified is not None:
        os.utime(path, (modified, modified))


def _swap(root: Path, path: str, bench: Path, number: int, entry: Entry | None) -> None:
    live, draft = root / path, bench / f"new-{number}"
    while True:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            status = os.lstat(live)
            if stat.S_ISDIR(status.st_mode):
                if entry is None:
                    return
                for folder, _, _ in os.walk(live, topdown=False):
                    os.rmdir(folder)
            else:
                if entry and stat.S_ISREG(status.st_mode):
                    _keep_private(draft, status.st_mode)
                os.rename(live, bench / f"old-{number}-{os.urandom(4).hex()}")
        if entry is None:
            with contextlib.suppress(OSError):
                for parent in _folders_above(path):
                    os.rmdir(root / parent)
            return
        live.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(draft, live)  # unlike a rename, this fails if the agent has just written the file again
        except FileExistsError:
            continue
        except OSError:  # a file system without hard links
            os.rename(draft, live)
        return


def _keep_private(draft: Path, replaced_mode: int) -> None:
    """A file that only its owner could read stays so."""
    was_open_to_others = replaced_mode & (stat.S_IRWXG | stat.S_IRWXO)
    allowed = 0o777 if was_open_to_others else stat.S_IRWXU
    os.chmod(draft, stat.S_IMODE(draft.stat().st_mode) & allowed)
