"""Repositories that cairn makes for itself: backups, and scratch copies of a remote."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cairn.git import process
from cairn.git.repo import Repo


def create(place: Path, bare: bool = True) -> None:
    kind = ["--bare"] if bare else []
    process.run(place, "init", "--quiet", *kind, "--template=", "--object-format=sha1")


@contextmanager
def borrowing_settings(copy: Repo, clone: Repo) -> Iterator[None]:
    """The clone's own settings know its remotes, credentials and ssh command."""
    copy.run("config", "include.path", str(clone.common_dir / "config"))
    yield
    copy.run("config", "--unset", "include.path")


def tips(place: Path, prefix: str) -> dict[str, str]:
    """None at all if it cannot be read."""
    listing = _answer(place, "for-each-ref", "--format=%(refname) %(objectname)", prefix)
    return dict(line.split(" ") for line in listing.splitlines())


def paths(place: Path, ref: str) -> list[str]:
    """Of the files at a ref, if it has that."""
    return _answer(place, "ls-tree", "-r", "--name-only", ref).splitlines()


def _answer(place: Path, *arguments: str) -> str:
    return process.attempt(place, "--git-dir=.", *arguments).stdout.decode(errors="replace")
