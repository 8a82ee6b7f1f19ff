"""Pack cairn's own loose objects. Each write leaves several, and each of those takes a whole block of the disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from cairn.base.statefile import sync_folder
from cairn.git import process, refs
from cairn.git.repo import Repo
from cairn.git.store import loose_path, oids_in_index

# In the state directory. Git leaves half a pack behind if it fails, and a purge has to know that for cairn's.
SCRATCH = "packing.tmp"
# Ids are spread evenly, so a few of the 256 folders stand for all.
_SAMPLE = ("17", "57", "97", "d7")


def is_allowed(repo: Repo) -> bool:
    """`gc.auto=0` says that nothing is to pack unasked. Where objects are precious, a purge could not delete a pack."""
    is_precious = repo.setting("extensions.preciousobjects") is not None
    return repo.setting("gc.auto") != "0" and not is_precious


def estimate_loose(git_dir: Path) -> int:
    """Of all the loose objects, the user's too."""
    found = 0
    for folder in _SAMPLE:
        with suppress(FileNotFoundError):
            found += len(os.listdir(git_dir / "objects" / folder))
    return found * 256 // len(_SAMPLE)


def pack_own(repo: Repo) -> int:
    """Move the loose objects that cairn's refs reach into a new pack, and count them. No other pack is touched."""
    scratch, store = repo.state_dir / SCRATCH, repo.common_dir / "objects"
    shutil.rmtree(scratch, ignore_errors=True)
    packed: set[str] = set()
    try:
        for index in _write_packs(repo, scratch):
            packed |= oids_in_index(repo.run("show-index", stdin=index.read_bytes()).decode())
            _move_pack(index, store / "pack")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    for oid in packed:
        loose_path(repo, oid).unlink(missing_ok=True)
    return len(packed)


def _write_packs(repo: Repo, scratch: Path) -> list[Path]:
    """Into a store that borrows from the clone's. Returns their indexes."""
    for folder in ("info", "pack"):
        (scratch / folder).mkdir(parents=True)
    (scratch / "info" / "alternates").write_bytes(os.fsencode(repo.common_dir / "objects") + b"\n")
    # A rescue ref is cairn's name for the user's own commits, which are left to git.
    tips = [tip for ref, tip in repo.refs(refs.ROOT).items() if not ref.startswith(refs.RESCUE)]
    options = ("-q", "--revs", "--unpacked", "--incremental", "--non-empty", "--delta-base-offset")
    # The pack is about to be the only copy, so it is flushed whatever the user's `core.fsync` says.
    settings = ("-c", "core.fsync=pack,pack-metadata", "-c", "pack.threads=1")
    command = (*settings, "pack-objects", *options, str(scratch / "pack" / "pack"))
    names = repo.run(*command, stdin=process.lines(tips).encode(), env={"GIT_OBJECT_DIRECTORY": str(scratch)})
    return [scratch / "pack" / f"pack-{name}.idx" for name in names.decode().split()]


def _move_pack(index: Path, folder: Path) -> None:
    """The index goes last, since git knows a pack by it."""
    folder.mkdir(exist_ok=True)
    for path in sorted(index.parent.glob(f"{index.stem}.*"), key=lambda path: path == index):
        path.rename(folder / path.name)
    sync_folder(folder)
