"""The files of the object store. While a damaged copy of an object is there, nothing writes a good one."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path

from cairn.base.errors import CairnError
from cairn.git import process, refs
from cairn.git.repo import Repo

_CHECKSUM_BYTES = 20


def reopen(repo: Repo) -> None:
    """libgit2 remembers objects and packs that have gone since."""
    repo.__dict__.pop("objects", None)


def loose_path(repo: Repo, oid: str) -> Path:
    return repo.common_dir / "objects" / oid[:2] / oid[2:]


def oids_in_index(listing: str) -> set[str]:
    """From the output of `git show-index`."""
    return {oid for _offset, oid, *_ in map(str.split, listing.splitlines())}


def drop_damaged_loose(repo: Repo, oids: Iterable[str]) -> bool:
    """Delete those of the objects' loose files that do not hold them. Returns whether there were any."""
    dropped = False
    for oid in oids:
        path = loose_path(repo, oid)
        if path.is_file() and not _holds(path, oid):
            path.unlink()
            dropped = True
    return dropped


def drop_damaged_strays(repo: Repo) -> None:
    """Those too that no ref leads to any more, since they stop `git gc`. What the code may need stays."""
    paths = (repo.common_dir / "objects").glob("[0-9a-f][0-9a-f]/" + "[0-9a-f]" * 38)
    damaged = set()
    for path in paths:
        oid = path.parent.name + path.name
        if not _holds(path, oid):
            damaged.add(oid)
    if damaged and (needed := _code_objects(repo)) is not None:
        drop_damaged_loose(repo, damaged - needed)


def _holds(path: Path, oid: str) -> bool:
    stream = zlib.decompressobj()
    try:
        content = stream.decompress(path.read_bytes())
    except FileNotFoundError:
        return True  # git has just packed it
    except zlib.error:
        return False
    return stream.eof and not stream.unused_data and hashlib.sha1(content, usedforsecurity=False).hexdigest() == oid


def drop_caches(repo: Repo) -> None:
    """Git's own indexes of commits and packs, which `git fsck` faults once they name something that is lost."""
    objects = repo.common_dir / "objects"
    shutil.rmtree(objects / "info" / "commit-graphs", ignore_errors=True)
    for path in (objects / "info" / "commit-graph", *(objects / "pack").glob("multi-pack-index*")):
        if path.is_file():
            path.unlink()


def mend_packs(repo: Repo) -> list[Path]:
    """Index each pack that has lost its index, and replace each damaged one by what is readable in it."""
    mended = []
    for pack in sorted((repo.common_dir / "objects" / "pack").glob("pack-*.pack")):
        index = pack.with_suffix(".idx")
        if not _checksum_holds(pack):
            _replace_pack(repo, pack)
        elif not index.exists() or not _checksum_holds(index):
            index.unlink(missing_ok=True)
            repo.run("index-pack", str(pack))
        else:
            continue
        mended.append(pack)
        reopen(repo)
    return mended


def _checksum_holds(path: Path) -> bool:
    digest = hashlib.sha1(usedforsecurity=False)
    with open(path, "rb") as file:
        remaining = os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES
        while remaining > 0 and (data := file.read(min(remaining, 1024 * 1024))):
            digest.update(data)
            remaining -= len(data)
        return file.read() == digest.digest()


def _replace_pack(repo: Repo, pack: Path) -> None:
    index = pack.with_suffix(".idx")
    listing = repo.attempt("show-index", stdin=index.read_bytes()).stdout.decode() if index.exists() else ""
    indexed = oids_in_index(listing)
    readable = {oid for oid in indexed if repo.objects.raw(oid)}
    needed = _code_objects(repo)
    if needed is None or not needed.isdisjoint(indexed - readable):
        raise CairnError(
            f"{pack} is damaged, and the code's own history needs it too",
            "move it out of the repository and fetch the code again, then run `cairn doctor --fix`",
        )
    if readable:
        # A small window, because the old deltas may lead through what is damaged and cannot be reused.
        options = ("-q", "--no-reuse-object", "--window=2", str(pack.parent / "pack"))
        name = repo.read("pack-objects", *options, stdin=process.lines(readable))
        if f"pack-{name}" == pack.stem:
            raise CairnError(f"{pack} has a wrong checksum", "run `git repack -a -d`, then `cairn doctor --fix`")
        if pack.with_suffix(".promisor").exists():
            (pack.parent / f"pack-{name}.promisor").touch()
    index.unlink(missing_ok=True)
    # Git does not open a pack that was cut short, but can still unpack the part that is there.
    repo.attempt("unpack-objects", "-q", "-r", stdin=pack.read_bytes())
    pack_last = sorted(pack.parent.glob(f"{pack.stem}.*"), key=lambda path: path == pack)
    for path in pack_last:
        path.unlink()


def _code_objects(repo: Repo) -> set[str] | None:
    """All that the user's refs, reflogs and index reach, or None if that is damaged too."""
    starts = (f"--exclude={refs.ROOT}*", "--all", "--reflog", "--indexed-objects")
    reached = repo.ask("rev-list", "--objects", "--no-object-names", "--missing=allow-promisor", *starts)
    return None if reached is None else set(reached.split())


def unreferenced(repo: Repo, kind: str, tips: Iterable[str] = ()) -> list[str]:
    """The readable objects of a kind that neither the code's history nor the tips reach."""
    # Only the names, because git gives up at the first object whose type it cannot read.
    oids = set(repo.read("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)").split())
    oids.difference_update(_reached(repo, f"--exclude={refs.ROOT}*", "--all"))
    for tip in tips:
        oids.difference_update(_reached(repo, tip))
    return sorted(oid for oid in oids if repo.objects.kind(oid) == kind)


def _reached(repo: Repo, *starts: str) -> list[str]:
    listing = repo.ask("rev-list", "--objects", "--no-object-names", "--missing=allow-any", *starts, "--")
    return (listing or "").split()
