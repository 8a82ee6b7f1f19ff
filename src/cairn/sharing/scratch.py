"""Fetch a remote into a repository of its own, so that none of the clone's refs moves or is offered to the remote."""

import shutil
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
    """A passing one that has only its refs to itself. What it fetches goes into the clone's object store."""
    with tempfile.TemporaryDirectory(prefix="cairn-fetch-", dir=repo.common_dir) as place:
        copy = create(Path(place))
        shutil.rmtree(copy.common_dir / "objects")
        (copy.common_dir / "objects").symlink_to(repo.common_dir / "objects")
        yield copy


def fetch(repo: Repo, remote: Remote, copy: Repo) -> None:
    """Into the copy, under the remote's tracking names."""
    # The clone's own settings know its remotes, credentials and ssh command.
    copy.run("config", "include.path", str(repo.common_dir / "config"))
    transport.fetch(copy, _address_from_anywhere(repo, remote), remote.prefix, remote.tracking)
    copy.run("config", "--unset", "include.path")


def _address_from_anywhere(repo: Repo, remote: Remote) -> str:
    url, _ = transport.urls(repo, remote.address)
    is_path = any((repo.root / spelling).exists() for spelling in (url, f"{url}.git"))
    return str(repo.root / url) if is_path and not Path(url).is_absolute() else remote.address
