"""Pack cairn's own loose objects. Each write leaves several, and each of those takes a whole block of the disk."""

import os
from contextlib import suppress

from cairn.git import process, refs
from cairn.git.repo import Repo
from cairn.git.store import loose_path, oids_in_index

# Ids are spread evenly, so a few of the 256 folders stand for all.
_SAMPLE = ("17", "57", "97", "d7")


def is_allowed(repo: Repo) -> bool:
    """`gc.auto=0` says that nothing is to pack unasked. Where objects are precious, a purge could not delete a pack."""
    is_precious = repo.setting("extensions.preciousobjects") is not None
    return repo.setting("gc.auto") != "0" and not is_precious


def estimate_loose(repo: Repo) -> int:
    """Of all the loose objects, the user's too."""
    found = 0
    for folder in _SAMPLE:
        with suppress(FileNotFoundError):
            found += len(os.listdir(repo.common_dir / "objects" / folder))
    return found * 256 // len(_SAMPLE)


def pack_own(repo: Repo) -> int:
    """Move the loose objects that cairn's refs reach into a new pack, and count them. No other pack is touched."""
    # A rescue ref is cairn's name for the user's own commits, which are left to git.
    tips = [tip for ref, tip in repo.refs(refs.ROOT).items() if not ref.startswith(refs.RESCUE)]
    folder = repo.common_dir / "objects" / "pack"
    options = ("-q", "--revs", "--unpacked", "--incremental", "--local", "--non-empty", "--delta-base-offset")
    # The pack is about to be the only copy, so it is flushed whatever the user's `core.fsync` says.
    settings = ("-c", "core.fsync=pack,pack-metadata", "-c", "pack.threads=1")
    names = repo.read(*settings, "pack-objects", *options, str(folder / "pack"), stdin=process.lines(tips))
    packed: set[str] = set()
    for name in names.split():
        with suppress(FileNotFoundError):  # a `git gc` has taken it over already
            packed |= oids_in_index(repo.run("show-index", stdin=(folder / f"pack-{name}.idx").read_bytes()).decode())
    for oid in packed:
        loose_path(repo, oid).unlink(missing_ok=True)
    return len(packed)
