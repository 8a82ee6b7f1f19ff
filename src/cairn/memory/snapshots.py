"""Snapshots: the commits of a memory ref. Local and published histories share this form."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cairn.base import clock
from cairn.base.errors import CairnError, DamagedError, NotFoundError
from cairn.base.records import is_oid
from cairn.git import history
from cairn.git.records import Commit, Files, split_trailers, with_trailers
from cairn.git.repo import Repo

_TEXT_TRAILERS = {
    "Reason": "reason",
    "Code-Commit": "code_commit",
    "Branch": "branch",
    "Session": "session",
    "Merged": "merged",
    "Published": "published",
    "View-Of": "view_of",
}
_FILE_TIMES_END = 2**33  # seconds: a later time is taken for damage


class Snapshot(NamedTuple):
    id: str
    time: int
    author: str
    message: str = ""
    reason: str | None = None  # capture, auto, safety, restore, pull, import, or empty for a root
    code_commit: str | None = None
    branch: str | None = None
    session: str | None = None
    merged: str | None = None  # the id of the remote's snapshot that this one took in
    published: str | None = None  # set on a filtered view: team or personal
    view_of: str | None = None  # for a view that is published under an id of its own: the `local_name` of what it shows
    received: int | None = None  # when a pull made it; local only
    file_times: Mapping[str, int] | None = None  # modification times, in seconds, of the files that changed
    held: tuple[str, ...] = ()  # on the personal remote: the files that the team must not get
    files: int = 0
    tree: str = ""
    commit: str = ""
    parents: tuple[str, ...] = ()

    @property
    def is_deliberate(self) -> bool:
        """Whether someone in this clone asked for it."""
        return self.reason == "capture" and not self.received

    @property
    def is_made_here(self) -> bool:
        """Not a published form, and not one that a pull took over under its id."""
        return not self.published and self.merged != self.id

    @property
    def local_name(self) -> str:
        """Tells this clone's exact form of a snapshot from the forms that others have under the same id."""
        return local_name(self.id, self.received)


def local_name(snapshot_id: str, received: int | None = None) -> str:
    """The id alone gives the name of a snapshot that no pull made."""
    return hashlib.sha256(f"{snapshot_id} {received}".encode()).hexdigest()[:40]


def new_id() -> str:
    return os.urandom(20).hex()


def from_commit(commit: Commit, origin: str) -> Snapshot:
    body, trailers = split_trailers(commit.message, origin)
    try:
        times = _file_times(trailers.get("File-Times", "{}"))
        if not is_oid(trailers["Snapshot-Id"]):
            raise ValueError
        return Snapshot(
            trailers["Snapshot-Id"],
            clock.parse(trailers["Time"]),
            commit.author,
            body if trailers.get("Labelled") else "",
            received=clock.parse(trailers["Received"]) if "Received" in trailers else None,
            file_times=times,
            held=tuple(path for path in json.loads(trailers.get("Held", "[]")) if isinstance(path, str)),
            files=int(trailers["Files"]),
            tree=commit.tree,
            commit=commit.oid,
            parents=commit.parents,
            **{field: trailers.get(name) for name, field in _TEXT_TRAILERS.items()},
        )
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise DamagedError(f"{origin} has a malformed snapshot ({commit.oid[:7]})", "check who wrote it") from None


def _file_times(trailer: str) -> dict[str, int]:
    times = json.loads(trailer)
    return {path: moment for path, moment in times.items() if isinstance(moment, int) and 0 <= moment < _FILE_TIMES_END}


def _trailer_value(value: str | None) -> str | None:
    """On one line, and None for nothing."""
    return " ".join((value or "").split()) or None


def write(
    repo: Repo, snapshot: Snapshot, files: Files, parents: tuple[str, ...], replacing: str | None = None
) -> Snapshot:
    """Make the commit. No ref points at it yet."""
    times = {path: moment for path, moment in (snapshot.file_times or {}).items() if path in files}
    message = snapshot.message.replace("\0", "").strip()
    trailers = {
        "Snapshot-Id": snapshot.id,
        "Time": clock.rfc3339(snapshot.time),
        "Files": str(len(files)),
        "Labelled": "yes" if message else None,
        **{name: _trailer_value(getattr(snapshot, field)) for name, field in _TEXT_TRAILERS.items()},
        "Received": clock.rfc3339(snapshot.received) if snapshot.received else None,
        "File-Times": json.dumps(times, separators=(",", ":")) if times else None,
        "Held": json.dumps(snapshot.held, separators=(",", ":")) if snapshot.held else None,
    }
    tree = repo.objects.write_tree(files)
    body = message or f"Memory snapshot ({snapshot.reason or 'capture'})"
    commit = repo.objects.write_commit(
        tree, parents, snapshot.author, snapshot.time, with_trailers(body, trailers), replacing
    )
    return snapshot._replace(
        message=message, file_times=times, files=len(files), tree=tree, commit=commit, parents=parents
    )


def newest(repo: Repo, ref: str) -> Snapshot | None:
    tip = repo.tip(ref)
    return at(repo, tip, ref) if tip else None


def at(repo: Repo, commit: str, origin: str) -> Snapshot:
    return from_commit(history.one(repo, commit), origin)


def own_line(repo: Repo, tip: str | None, origin: str) -> Iterator[Snapshot]:
    """The first-parent line, read only as far as it is needed."""
    while tip:
        snapshot = from_commit(repo.objects.commit(tip), origin)
        yield snapshot
        tip = snapshot.parents[0] if snapshot.parents else None


class History:
    """Every snapshot that a commit reaches. One id can be there twice: exact, and as it was published."""

    def __init__(self, repo: Repo, tip: str | None, origin: str) -> None:
        commits = history.commits(repo, tip, order="authored") if tip else []
        self.by_commit = {commit.oid: from_commit(commit, origin) for commit in commits}
        self.tip = next(iter(self.by_commit.values()), None)
        self.by_id: dict[str, Snapshot] = {}
        # The first-parent line is this clone's own, so its form of a snapshot is the one to use.
        for snapshot in (*self.own_line(), *self.by_commit.values()):
            self.by_id.setdefault(snapshot.id, snapshot)

    def own_line(self) -> Iterator[Snapshot]:
        snapshot = self.tip
        while snapshot:
            yield snapshot
            snapshot = self.parent(snapshot)

    def parent(self, snapshot: Snapshot, which: int = 0) -> Snapshot | None:
        return self.by_commit.get(snapshot.parents[which]) if len(snapshot.parents) > which else None

    def ancestors(self, snapshot: Snapshot) -> list[Snapshot]:
        """The snapshot and all behind it, children before parents."""
        reached = {snapshot.commit}
        ancestors = []
        for candidate in self.by_commit.values():
            if candidate.commit in reached:
                reached.update(candidate.parents)
                ancestors.append(candidate)
        return ancestors

    def listing(self) -> list[Snapshot]:
        """Each snapshot once, newest first."""
        preferred = (snapshot for snapshot in self.by_commit.values() if self.by_id[snapshot.id] is snapshot)
        return [snapshot for snapshot in preferred if snapshot.reason != "empty"]

    def find(self, abbreviation: str) -> Snapshot:
        prefix = abbreviation.strip().lower()
        matches = [snapshot for snapshot in self.by_id.values() if prefix and snapshot.id.startswith(prefix)]
        if not matches:
            raise NotFoundError(f"no snapshot has the id {abbreviation}", "`cairn recall memory log` lists them")
        if len(matches) > 1:
            names = ", ".join(snapshot.id[:10] for snapshot in matches[:4])
            raise CairnError(f"the id {abbreviation} is ambiguous ({names})", "give more of its digits")
        return matches[0]

    def as_of(self, moment: int) -> Snapshot | None:
        for snapshot in self.own_line():
            if snapshot.time <= moment and snapshot.files:
                return snapshot
        return next((snapshot for snapshot in self.listing() if snapshot.time <= moment), None)

    def file_times(self, snapshot: Snapshot, paths: set[str]) -> dict[str, int]:
        """When each of the snapshot's files was last modified."""
        newest: dict[str, int] = {}
        for ancestor in self.ancestors(snapshot):
            times = ancestor.file_times or {}
            for path in paths.intersection(times):
                newest.setdefault(path, times[path])
        return {path: newest.get(path, snapshot.time // clock.SECOND) for path in paths}
