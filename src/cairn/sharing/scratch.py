"""Fetch a remote into a repository of its own, so that none of the clone's refs moves or is offered to the remote."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cairn.git import bare, transport
from cairn.git.repo import Repo
from cairn.sharing.remote import Remote


def create(place: Path) -> Repo:
    """`place` should be inside the clone, so that the user's `includeIf gitdir:` settings hold there too."""
    place.mkdir(parents=True, mode=0o700, exist_ok=True)
    bare.create(place, bare=False)
    return Repo(place)


@contextmanager
def with_objects_of(repo: Repo) -> Iterator[Repo]:
    """A passing one that can read the clone's objects, but could never prune them if a kill left it behind."""
    with tempfile.TemporaryDirectory(prefix="cairn-fetch-", dir=repo.common_dir) as place:
        copy = create(Path(place))
        (copy.common_dir / "objects/info/alternates").write_bytes(bytes(repo.common_dir / "objects") + b"\n")
        yield copy


def fetch(repo: Repo, remote: Remote, copy: Repo, store: Path | None = None) -> None:
    """Into the copy, under the remote's tracking names. The objects go into `store`, if that is given."""
    with bare.borrowing_settings(copy, repo):
        transport.fetch(
            copy, transport.address_from_anywhere(repo, remote.address), remote.prefix, remote.tracking, store=store
        )
