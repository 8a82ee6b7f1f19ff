"""Where the work stopped: on each branch, and in each project on this machine."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.base import clock, text
from cairn.base.errors import CairnError
from cairn.briefing import select
from cairn.briefing.captured import Captured
from cairn.briefing.viewpoint import Viewpoint
from cairn.clone import config
from cairn.context import kinds
from cairn.git import worktree
from cairn.workspace import Workspace


def stop(view: Viewpoint) -> dict[str, Any]:
    """One branch's goal, next step and age."""
    captured, goals = Captured(view), view.state.goals()
    goal = (
        next((each.text for each in goals if each.text), None) if goals else (found := captured.goal()) and found.text
    )
    step = select.next_step([*select.open_tasks(view, 1).items, *captured.tasks[0]], captured)
    last = view.log.latest(view.state.on_branch(*kinds.ACTIVITY))
    return {
        "branch": view.branch,
        "goal": goal and text.clip(goal, 300),
        "next": step and text.clip(step.text, 300),
        "time": last and clock.rfc3339(last.time),
    }


def branches(workspace: Workspace) -> list[dict[str, Any]]:
    """The latest first. A renamed branch is listed under its new name."""
    found = []
    for name in workspace.log.branches((*kinds.ACTIVITY, "rename")) - {""}:
        view = Viewpoint(workspace, f"refs/heads/{name}")
        if view.state.lineage.renamed_to(name) and not view.tip:
            continue
        merged = view.state.lineage.merges(name)
        went_on = merged and view.log.latest(view.state.on_branch("commit")._replace(since=merged[-1].time))
        about = stop(view) | {"current": view.is_checked_out, "exists": bool(view.tip)}
        found.append(about | {"merged_into": merged[-1].branch if merged and not went_on else None})
    return sorted(found, key=lambda each: (each["time"] or "", each["branch"]), reverse=True)


def remember(workspace: Workspace) -> None:
    """Note this project in the registry. That is a convenience, so its failure is nobody's error."""
    with contextlib.suppress(CairnError, OSError, sqlite3.Error):
        if workspace.writable and workspace.in_use:
            row = os.fsencode(worktree.main_root(workspace.repo)), json.dumps(stop(Viewpoint(workspace)))
            with _registry() as db:
                db.execute("REPLACE INTO projects VALUES (?, ?)", row)


def projects(forget_missing: bool = False) -> list[dict[str, Any]]:
    """The latest first. One that was moved or deleted is listed as missing."""
    if not _registry_path().exists():
        return []
    found = []
    with _registry() as db:
        for key, about in db.execute("SELECT path, about FROM projects").fetchall():
            path = Path(os.fsdecode(key))
            missing = not (os.path.exists(path / ".git") or os.path.exists(path / "HEAD"))
            if missing and forget_missing:
                db.execute("DELETE FROM projects WHERE path = ?", (key,))
            else:
                found.append({"path": str(path), **json.loads(about), "missing": missing})
    return sorted(found, key=lambda each: (each["time"] or "", each["path"]), reverse=True)


@contextlib.contextmanager
def _registry() -> Iterator[sqlite3.Connection]:
    path = _registry_path()
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    for is_last_try in (False, True):
        db = sqlite3.connect(path, timeout=2)
        try:
            # A replaced row may hold a purged goal, so it is overwritten. Losing the file loses nothing.
            db.executescript(
                """PRAGMA secure_delete = ON; PRAGMA synchronous = OFF;
                CREATE TABLE IF NOT EXISTS projects (path BLOB PRIMARY KEY, about TEXT); SELECT * FROM projects"""
            )
            break
        except sqlite3.DatabaseError as error:
            db.close()
            if is_last_try or isinstance(error, sqlite3.OperationalError):
                raise CairnError(f"cannot use {path} ({error})", "try again, or delete it") from None
            path.unlink()
    with contextlib.closing(db), db:
        yield db


def _registry_path() -> Path:
    return config.user_data_dir() / "projects.sqlite"
