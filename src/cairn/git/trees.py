"""Questions about the files in commits, answered by the git executable and so without loading libgit2."""

from cairn.git.repo import Repo


def file_at(repo: Repo, revision: str, path: str) -> bytes | None:
    result = repo.attempt("cat-file", "blob", f"{revision}:{path}")
    return None if result.returncode else result.stdout


def size_at(repo: Repo, revision: str, path: str) -> int:
    """0 if there is no such file."""
    return int(repo.ask("cat-file", "-s", f"{revision}:{path}") or 0)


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
