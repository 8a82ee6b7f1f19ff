"""Where the reading of each transcript stopped, and what was known by then."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base.statefile import StateFile, replace_file
from cairn.git.repo import Repo
from cairn.hosts.contract import Context
from cairn.sessions import lasting

# It is kept in the context, where cairn 0.1 leaves it alone and its checksum covers it.
_CURRENT_UP_TO = "current up to"


class Bookmark(NamedTuple):
    path: str = ""
    agent: str = ""
    offset: int = 0
    understood: int = 0
    since_understood: int = 0
    broken: int = 0
    too_long: int = 0
    context: Context = {}  # noqa: RUF012  Never changed: a bookmark without one fails its check.
    fingerprint: str | None = None
    # The readers trust the context's shape, so a bookmark that anything else has changed is not used.
    check: str | None = None

    @property
    def is_current(self) -> bool:
        """False if cairn 0.1, which took less from a transcript, has read any of it."""
        return bool(self.context.get(_CURRENT_UP_TO, 0) == self.offset)

    def made_current(self) -> "Bookmark":
        return self._replace(context=self.context | {_CURRENT_UP_TO: self.offset})


def read(repo: Repo, transcript: Path) -> Bookmark | None:
    bookmark = StateFile(_place(repo, transcript), Bookmark).read()
    return bookmark if bookmark.check == _checksum(_content(bookmark)) else None


def write(repo: Repo, transcript: Path, bookmark: Bookmark) -> None:
    """Counts of 0 are written too: earlier versions take the checksum of just what the file holds."""
    content = _content(bookmark)
    replace_file(_place(repo, transcript), json.dumps({**content, "check": _checksum(content)}).encode())


def forget(repo: Repo, transcript: Path) -> None:
    _place(repo, transcript).unlink(missing_ok=True)


def read_all(repo: Repo) -> list[Bookmark]:
    """Unchecked, so not to read on from."""
    return [StateFile(path, Bookmark).read() for path in sorted(_folder(repo).glob("*.json"))]


def _folder(repo: Repo) -> Path:
    return repo.state_dir / "transcripts"


def _place(repo: Repo, transcript: Path) -> Path:
    return _folder(repo) / f"{lasting.name_for(transcript)}.json"


def _content(bookmark: Bookmark) -> dict[str, Any]:
    return {name: value for name, value in bookmark._asdict().items() if name != "check" and value is not None}


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
