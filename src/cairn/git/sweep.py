"""Delete single objects from the store. The user's own unreachable objects are not ours to prune."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cairn.git import process
from cairn.git.repo import Repo
from cairn.git.store import loose_path, oids_in_index


def reached_from(repo: Repo, tips: Iterable[str]) -> set[str]:
    """A tip or an object that is already gone is passed over."""
    return _listed(repo, tips)


def held_by(repo: Repo, commits: Iterable[str]) -> set[str]:
    """Without their ancestors. An unreachable commit may have lost a parent, and git then walks none of them."""
    return _listed(repo, commits, "--no-walk")


def _listed(repo: Repo, tips: Iterable[str], *how: str) -> set[str]:
    options = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", *how, "--stdin")
    result = repo.attempt("rev-list", *options, stdin=process.lines(tips).encode())
    return set(result.stdout.decode().split())


def files(repo: Repo) -> set[Path]:
    """The loose objects and the packs."""
    store = repo.common_dir / "objects"
    return {*store.glob("??/*"), *store.glob("pack/pack-*.pack")}


class Unreachable(NamedTuple):
    blobs: set[str]
    commits: list[str]


def unreachable(repo: Repo) -> Unreachable:
    listing = repo.attempt("fsck", "--connectivity-only", "--unreachable", "--no-progress").stdout
    found = re.findall(r"^unreachable (blob|commit) (\w+)", listing.decode(errors="replace"), re.MULTILINE)
    blobs = {oid for kind, oid in found if kind == "blob"}
    return Unreachable(blobs, [oid for kind, oid in found if kind == "commit"])


def delete_from(repo: Repo, new_files: set[Path], oids: set[str]) -> bool:
    """Take objects out of the files that a fetch has just made, which nothing of the user's can need yet.

    Returns whether no copy is left.
    """
    for pack in new_files:
        if pack.suffix != ".pack" or not pack.exists():
            continue
        packed = _packed(repo, pack)
        if packed.isdisjoint(oids):
            continue
        if kept := packed - oids:
            repo.read("pack-objects", "-q", str(pack.with_name("pack")), stdin=process.lines(kept))
        for suffix in (".idx", ".pack", ".rev", ".promisor"):
            pack.with_suffix(suffix).unlink(missing_ok=True)
    for path in new_files.intersection(loose_path(repo, oid) for oid in oids):
        path.unlink(missing_ok=True)
    return not _stored(repo, oids)


def delete_unreachable(repo: Repo, oids: set[str]) -> bool:
    """Those of the objects that nothing reaches. Returns False if packed copies had to stay."""
    oids = _stored(repo, oids)
    if not oids:
        return True
    _renew_commit_graph(repo)
    if all(loose_path(repo, oid).exists() for oid in oids):
        pruned = _prune(repo, oids)
        if not _stored(repo, pruned):
            return True
    pinned = _unpin(repo, oids)
    # A repack sets unreachable objects loose, where they can be deleted one by one.
    is_repacked = repo.ask("repack", "-A", "-d", "-l", "-q") is not None
    _prune(repo, oids)
    return is_repacked and (not pinned or pinned.isdisjoint(unreachable(repo).blobs))


def _unpin(repo: Repo, oids: set[str]) -> set[str]:
    """A repack passes over a pack with a `.keep` file, and a fetch that was killed leaves one for good.

    A fetch that is still running loses nothing by its removal, since our repack drops no object. Returns the objects
    that are in packs which someone else wants kept.
    """
    pinned: set[str] = set()
    for keep in (repo.common_dir / "objects" / "pack").glob("pack-*.keep"):
        with contextlib.suppress(FileNotFoundError):
            held = _packed(repo, keep) & oids
            if held and keep.read_bytes().startswith(b"fetch-pack "):
                keep.unlink()
            else:
                pinned |= held
    return pinned


def _packed(repo: Repo, pack: Path) -> set[str]:
    listing = repo.run("show-index", stdin=pack.with_suffix(".idx").read_bytes()).decode()
    return oids_in_index(listing)


def _prune(repo: Repo, oids: set[str]) -> set[str]:
    """Delete and return those that are loose and unreachable."""
    listing = repo.ask("prune", "--dry-run", "--expire=now") or ""
    deleted = oids.intersection(oid for oid, *_ in map(str.split, listing.splitlines()))
    for oid in deleted:
        loose_path(repo, oid).unlink(missing_ok=True)
    return deleted


def _stored(repo: Repo, oids: set[str]) -> set[str]:
    if not oids:
        return set()
    listing = repo.read("cat-file", "--batch-check=%(objectname)", "--batch-all-objects", "--unordered")
    return oids.intersection(match.group() for match in re.finditer(r"\w+", listing))


def _renew_commit_graph(repo: Repo) -> None:
    """Before any commit is deleted: `git fsck` fails on a graph that lists one which is gone."""
    info = repo.common_dir / "objects" / "info"
    chain = info / "commit-graphs" / "commit-graph-chain"
    if not chain.exists() and not (info / "commit-graph").exists():
        return
    split = ["--split=replace"] if chain.exists() else []
    is_shallow = (repo.common_dir / "shallow").exists()  # where git writes no graph, and says nothing
    if is_shallow or repo.ask("-c", "core.commitGraph=true", "commit-graph", "write", "--reachable", *split) is None:
        # It is only a cache, and the next `git gc` writes it again.
        chain.unlink(missing_ok=True)
        (info / "commit-graph").unlink(missing_ok=True)
