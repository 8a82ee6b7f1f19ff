"""Repositories that cairn makes for itself: backups, and scratch copies of a remote."""

from pathlib import Path

from cairn.git import process


def create(place: Path, bare: bool = True) -> None:
    kind = ["--bare"] if bare else []
    process.run(place, "init", "--quiet", *kind, "--template=", "--object-format=sha1")


def tips(place: Path, prefix: str) -> dict[str, str]:
    """None at all if it cannot be read."""
    listing = _answer(place, "for-each-ref", "--format=%(refname) %(objectname)", prefix)
    return dict(line.split(" ") for line in listing.splitlines())


def paths(place: Path, ref: str) -> list[str]:
    """Of the files at a ref, if it has that."""
    return _answer(place, "ls-tree", "-r", "--name-only", ref).splitlines()


def _answer(place: Path, *arguments: str) -> str:
    return process.attempt(place, "--git-dir=.", *arguments).stdout.decode(errors="replace")
