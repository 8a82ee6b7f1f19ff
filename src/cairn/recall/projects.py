"""The list of this machine's projects, each with where its work stopped."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import clock, values
from cairn.base.errors import CairnError
from cairn.clone import config
from cairn.git import refs, worktree
from cairn.workspace import Workspace

# A replaced row may hold a purged goal, so it is overwritten. Losing the file loses nothing.
_OPENING = """PRAGMA secure_delete = ON; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS projects (path BLOB PRIMARY KEY, about TEXT); SELECT * FROM projects"""
_PURGES = "purges"  # the tombstones' tip when the row was made
_UNDER_WAY = "under way in"  # the worktree of a session that has gone on since


class ProjectOverview(NamedTuple):
    path: Path
    branch: str | None
    goal: str | None
    next: str | None
    time: datetime | None
    missing: bool  # moved or deleted

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def remember(workspace: Workspace) -> None:
    """The list is a convenience, so a failure to update it is nobody's error."""
    with suppress(CairnError, OSError, sqlite3.Error):
        if workspace.writable and workspace.in_use:
            _store(workspace, _where_it_stopped(workspace) | {_PURGES: workspace.repo.tip(refs.TOMBSTONES)})


def note_under_way(workspace: Workspace) -> None:
    """In place of `remember`, between a session's turns: whoever reads the list is to ask the worktree itself."""
    with suppress(CairnError, OSError, sqlite3.Error):
        about = _stored(workspace)
        if about is None or about.get(_PURGES) != workspace.repo.tip(refs.TOMBSTONES):
            remember(workspace)
        elif about.get(_UNDER_WAY) != str(workspace.repo.root):
            _store(workspace, about | {_UNDER_WAY: str(workspace.repo.root)})


def forget(workspace: Workspace) -> None:
    if _path().exists():
        with _database() as database:
            database.execute("DELETE FROM projects WHERE path = ?", (_key(workspace),))


def everything(forget_missing: bool = False) -> list[ProjectOverview]:
    """The latest first."""
    if not _path().exists():
        return []
    found = []
    with _database() as database:
        for key, about in database.execute("SELECT path, about FROM projects").fetchall():
            project = _overview(Path(os.fsdecode(key)), _up_to_date(json.loads(about)))
            if project.missing and forget_missing:
                database.execute("DELETE FROM projects WHERE path = ?", (key,))
            else:
                found.append(project)
    return sorted(found, key=lambda project: (project.time or clock.EPOCH, str(project.path)), reverse=True)


def _where_it_stopped(workspace: Workspace) -> dict[str, Any]:
    from cairn.briefing.viewpoint import Viewpoint
    from cairn.recall import overview

    return values.fields_as_json(overview.stop(Viewpoint(workspace)))


def _up_to_date(about: dict[str, Any]) -> dict[str, Any]:
    if (root := about.get(_UNDER_WAY)) and os.path.exists(Path(root, ".git")):
        with suppress(CairnError, OSError), closing(Workspace(Path(root), warn=lambda _: None)) as workspace:
            return _where_it_stopped(workspace) if workspace.in_use else about
    return about


def _key(workspace: Workspace) -> bytes:
    return os.fsencode(worktree.main_root(workspace.repo))


def _stored(workspace: Workspace) -> dict[str, Any] | None:
    with _database() as database:
        row = database.execute("SELECT about FROM projects WHERE path = ?", (_key(workspace),)).fetchone()
    return json.loads(row[0]) if row else None


def _store(workspace: Workspace, about: dict[str, Any]) -> None:
    with _database() as database:
        database.execute("REPLACE INTO projects VALUES (?, ?)", (_key(workspace), json.dumps(about)))


def _overview(path: Path, about: dict[str, Any]) -> ProjectOverview:
    is_there = os.path.exists(path / ".git") or os.path.exists(path / "HEAD")
    time = datetime.fromisoformat(about["time"]) if about["time"] else None
    return ProjectOverview(path, about["branch"], about["goal"], about["next"], time, missing=not is_there)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = _path()
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        database = _connect_or_replace(path)
    except sqlite3.DatabaseError as error:
        raise CairnError(f"cannot use {path} ({error})", "try again, or delete it") from None
    with closing(database), database:
        yield database


def _connect_or_replace(path: Path) -> sqlite3.Connection:
    try:
        return _connect(path)
    except sqlite3.OperationalError:
        raise  # busy or unreadable, not damaged
    except sqlite3.DatabaseError:
        path.unlink()
        return _connect(path)


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=2)
    try:
        database.executescript(_OPENING)
    except sqlite3.DatabaseError:
        database.close()
        raise
    return database


def _path() -> Path:
    return config.user_data_dir() / "projects.sqlite"
