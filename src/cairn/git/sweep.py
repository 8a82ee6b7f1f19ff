"""Delete single objects from the store. The user's own unreachable objects are not ours to prune."""

import os
import re
from collections.abc import Iterable

from cairn.git.repo import Repo


def reached_from(repo: Repo, tips: Iterable[str]) -> set[str]:
    """A tip or an object that is already gone is passed over."""
    options = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
    return set(
        (repo.attempt("rev-list", *options, stdin="".join(f"{tip}\n" for tip in tips).encode()).stdout).decode().split()
    )


def loose_objects(repo: Repo) -> set[str]:
    found = set()
    for folder, _, names in os.walk(repo.common_dir / "objects"):
        if len(start := os.path.basename(folder)) == 2:
            found |= {start + name for name in names}
    return found


def unreachable_blobs(repo: Repo) -> list[str]:
    listing = repo.attempt("fsck", "--connectivity-only", "--unreachable", "--no-progress").stdout
    return re.findall(r"^unreachable blob (\w+)", listing.decode(errors="replace"), re.MULTILINE)


def delete_loose(repo: Repo, oids: Iterable[str]) -> None:
    for oid in oids:
        (repo.common_dir / "objects" / oid[:2] / oid[2:]).unlink(missing_ok=True)


def delete_unreachable(repo: Repo, oids: set[str]) -> bool:
    """Those of the objects that nothing reaches. Returns False if packed copies had to stay."""
    if not (oids := _stored(repo, oids)):
        return True
    _renew_commit_graph(repo)
    # A repack sets unreachable objects loose, where they can be deleted one by one.
    is_packed = bool(oids - loose_objects(repo))
    for is_last_try in (True,) if is_packed else (False, True):
        is_repacked = not is_last_try or repo.ask("repack", "-A", "-d", "-l", "-q") is not None
        prunable = (line.split()[0] for line in (repo.ask("prune", "--dry-run", "--expire=now") or "").splitlines())
        deleted = oids.intersection(prunable)
        delete_loose(repo, deleted)
        if not _stored(repo, deleted):
            break
    return is_repacked


def _stored(repo: Repo, oids: set[str]) -> set[str]:
    listing = repo.read("cat-file", "--batch-check=%(objectname)", "--batch-all-objects", "--unordered") if oids else ""
    return oids.intersection(found[0] for found in re.finditer(r"\w+", listing))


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
