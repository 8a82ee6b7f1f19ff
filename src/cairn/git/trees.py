"""Questions about the files in commits, answered by the git executable and so without loading libgit2."""

from collections.abc import Iterable

from cairn.base.records import is_oid
from cairn.git.repo import Repo


def file_at(repo: Repo, revision: str, path: str) -> bytes | None:
    result = repo.attempt("cat-file", "blob", f"{revision}:{path}")
    return None if result.returncode else result.stdout


def size_at(repo: Repo, revision: str, path: str) -> int:
    """0 if there is no such file."""
    return int(repo.ask("cat-file", "-s", f"{revision}:{path}") or 0)


def small_blobs(repo: Repo, oids: Iterable[str], largest: int) -> dict[str, bytes]:
    """The content of those that this clone has, and that are no larger."""
    asked = "".join(f"{oid}\n" for oid in oids if is_oid(oid))
    if not asked:
        return {}
    # In a partial clone, git may give up at one that it lacks.
    listing = repo.attempt("cat-file", "--batch-check", stdin=asked.encode()).stdout.decode()
    rows = (line.split() for line in listing.splitlines())
    sizes = {row[0]: int(row[2]) for row in rows if row[1] == "blob" and int(row[2]) <= largest}
    if not sizes:
        return {}
    output = repo.run("cat-file", "--batch", stdin="".join(f"{oid}\n" for oid in sizes).encode())
    found, position = {}, 0
    for oid, size in sizes.items():
        start = output.index(b"\n", position) + 1
        found[oid] = output[start : start + size]
        position = start + size + 1
    return found


def paths(repo: Repo, tree: str) -> list[str]:
    return names_in(repo.read("ls-tree", "-r", "-z", "--full-tree", "--name-only", tree))


def differing_paths(repo: Repo, old: str, new: str) -> list[str]:
    return names_in(repo.read("diff-tree", "-r", "-z", "--name-only", old, new))


def versions_of(repo: Repo, tip: str, path: str) -> set[str]:
    """The ids of all that the path has held in a history."""
    listing = repo.read("--literal-pathspecs", "rev-list", "--objects", "--full-history", tip, "--", path)
    listed_as, _, _ = path.partition("\n")  # git cuts a name at its first newline
    rows = (line.partition(" ") for line in listing.split("\n"))
    return {oid for oid, _, name in rows if name == listed_as}


def names_in(listing: str) -> list[str]:
    """Of a listing made with `-z`, in which every name ends in a NUL."""
    return listing.split("\0")[:-1]
