"""What this clone remembers of each remote: when and how far they exchanged, and what a person agreed to publish."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from cairn.base import records
from cairn.base.records import Oid
from cairn.base.statefile import StateFile
from cairn.git.repo import Repo

_Count = Annotated[int, lambda number: number >= 0]
_PREFIX = "remote-"


class Level(NamedTuple):
    """The trees of the two logs when they were last level."""

    local: Oid | None
    remote: Oid | None
    rules: str | None = None  # by which the events were filtered


class LogSize(NamedTuple):
    """No field has a default, so that a damaged record reads as no measurement."""

    tree: Oid | None
    entries: _Count
    size: _Count
    lines: _Count
    malformed: _Count


class Clean(NamedTuple):
    """Tips that are valid, and hold nothing that these local tombstones purge."""

    tombstones: str | None
    tips: Mapping[str, Oid]


class RemoteState(NamedTuple):
    pushed_at: int | None = None
    pulled_at: int | None = None
    announced: bool = False  # whether a push has ever sent anything
    published: Sequence[str] = ()  # each part with each place that it went to
    pushed: Level | None = None
    pulled: Level | None = None
    size: LogSize | None = None
    clean: Clean | None = None


class Taken(NamedTuple):
    """Our commit that has taken in theirs, and a digest of what stood in the way of their files."""

    theirs: str | None = None
    ours: Oid | None = None
    obstacles: str | None = None


class MemoryState(NamedTuple):
    """Each field is stored beside those of `RemoteState`, under its name and the agent's: `taken claude`."""

    taken: Taken | None = None
    offered: str | None = None  # the id of the latest snapshot that a push has considered
    shown: str | None = None  # its local name, by which a repair knows our view there once the snapshot is lost
    consent: Mapping[str, object] | None = None  # keyed by the directory's other users


class RemoteFile:
    """A note adds to the file: a field at its default, and a key that this version does not know, stay as they are."""

    def __init__(self, path: Path) -> None:
        self._file = StateFile(path, dict[str, object])

    @property
    def is_personal(self) -> bool:
        return re.fullmatch(rf"{_PREFIX}personal-[0-9a-f]{{12}}(\.branches)?", self._file.path.stem) is not None

    def exists(self) -> bool:
        return self._file.exists()

    def read(self) -> RemoteState:
        return records.load(RemoteState, self._file.read())

    def note(self, news: RemoteState) -> None:
        self._file.save(self._file.read() | records.dump(news))

    def read_memory(self, agent: str) -> MemoryState:
        stored = self._file.read()
        return records.load(MemoryState, {field: stored.get(f"{field} {agent}") for field in MemoryState._fields})

    def note_memory(self, agent: str, news: MemoryState) -> None:
        entries = {f"{field} {agent}": value for field, value in records.dump(news).items()}
        self._file.save(self._file.read() | entries)

    def forget_progress(self) -> None:
        """Make the next exchange compare everything. Consent stays."""
        kept = ("pulled_at", "pushed_at", "announced", "published", "consent")
        self._file.write({key: value for key, value in self._file.read().items() if key.startswith(kept)})


def with_remote(repo: Repo, key: str) -> RemoteFile:
    return RemoteFile(repo.state_dir / f"{_PREFIX}{key}.json")


def with_every_remote(repo: Repo) -> list[RemoteFile]:
    return [RemoteFile(path) for path in repo.state_dir.glob(f"{_PREFIX}*.json")]


class Exchanges(NamedTuple):
    remotes: int
    pushed_at: int  # 0 for never
    pulled_at: int
    pushed_trees: list[str]  # the log's own, at each remote's last push


def with_team(repo: Repo) -> Exchanges:
    states = [file.read() for file in with_every_remote(repo) if not file.is_personal]
    return Exchanges(
        remotes=len(states),
        pushed_at=max((state.pushed_at or 0 for state in states), default=0),
        pulled_at=max((state.pulled_at or 0 for state in states), default=0),
        pushed_trees=[state.pushed.local for state in states if state.pushed and state.pushed.local],
    )


def has_published(repo: Repo) -> bool:
    """To a team. Version 0.1 did not note where."""
    states = (file.read() for file in with_every_remote(repo) if not file.is_personal)
    return any(state.published or (state.announced and state.pushed_at) for state in states)


def last_push(repo: Repo, personal: bool) -> int:
    """0 for never."""
    files = (file for file in with_every_remote(repo) if file.is_personal == personal)
    return max((file.read().pushed_at or 0 for file in files), default=0)
