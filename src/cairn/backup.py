"""A bare repository for each clone in the user data directory, so that deleting a clone loses nothing."""

import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from cairn import hosts
from cairn.base import clock
from cairn.base.errors import CairnError
from cairn.base.statefile import StateFile, Untyped, replace_file
from cairn.clone import config
from cairn.git import bare, history, refs, transport
from cairn.memory import record
from cairn.workspace import Workspace

# Without the clone's `private` patterns, its memory would be published by whoever adopts the backup.
SETTINGS_FILES = ("config.yaml", "mask-key")


class Backup(NamedTuple):
    path: Path
    clone: str
    time: int
    marks: frozenset[str]  # root commits, remote addresses and the clone's path


def mirror(workspace: Workspace, force: bool = False) -> None:
    """Only forwards, unless forced: a clone whose refs were damaged must not take its backup down with it."""
    repo, state = workspace.repo, workspace.state("backup", Untyped)
    tips = repo.refs(refs.CONTEXT, refs.MEMORY, refs.TOMBSTONES)
    if not tips or not workspace.config["backup"]:
        return
    with workspace.locked():
        place = own(workspace)
        if force or state.read().get("tips") != tips or not place.exists():
            _push(workspace, place, tips, force)
            state.set("tips", tips)
        for name in (*SETTINGS_FILES, *map(record.copy_name, hosts.NAMES)):
            if (repo.state_dir / name).exists():
                replace_file(place / f"cairn-{name}", (repo.state_dir / name).read_bytes())


def replace(workspace: Workspace) -> None:
    """After a purge: a new repository, which never held the old objects."""
    if "id" not in workspace.state("backup", Untyped).read() or not (place := own(workspace)).exists():
        return
    fresh, old = place.with_suffix(".new"), place.with_suffix(".old")
    for leftover in (fresh, old):
        shutil.rmtree(leftover, ignore_errors=True)
    _push(workspace, fresh, workspace.repo.refs(refs.CONTEXT, refs.MEMORY, refs.TOMBSTONES), True)
    place.rename(old)
    fresh.rename(place)
    shutil.rmtree(old)
    mirror(workspace, force=True)
    # The new backup has all that an adopted one had, except what was purged.
    adopted = workspace.state("adopted", Untyped).read()
    for other in everything():
        if adopted.get(other.path.stem) == other.time and other.path != place:
            shutil.rmtree(other.path)


def note_adopted(workspace: Workspace, source: Backup) -> None:
    workspace.state("adopted", Untyped).set(source.path.stem, source.time)


def own(workspace: Workspace) -> Path:
    state, here = workspace.state("backup", Untyped), str(workspace.repo.common_dir)
    saved = state.read()
    # A copy of a clone gets a backup of its own; a clone that was moved keeps its old one.
    is_copy = saved.get("clone") != here and os.path.isdir(str(saved.get("clone")))
    if is_copy or not re.fullmatch(r"[0-9a-f]{12}", str(saved.get("id"))):
        saved = {"id": os.urandom(6).hex()}
    if saved.get("clone") != here:
        state.write({"id": saved["id"], "clone": here})
    return _directory() / f"{saved['id']}.git"


def everything() -> list[Backup]:
    found = []
    for path in sorted(_directory().glob("*.git")):
        about = StateFile(path / "cairn.json", Untyped).read()
        if isinstance(about.get("time"), int) and isinstance(about.get("marks"), list):
            found.append(Backup(path, str(about.get("clone")), about["time"], frozenset(map(str, about["marks"]))))
    return sorted(found, key=lambda backup: -backup.time)


def matching(workspace: Workspace) -> list[Backup]:
    """Backups that may be of this project. Only a person can tell: forks share a root, shallow clones do not."""
    own_id = workspace.state("backup", Untyped).read().get("id")
    others = [backup for backup in everything() if backup.path.stem != own_id]
    marks = _marks(workspace) if others else set()
    return [backup for backup in others if marks & backup.marks]


def lacking(workspace: Workspace, stones: Collection[str]) -> list[Backup]:
    """The backups of this project's deleted clones that lack one of the tombstones. Nobody is left to purge those."""
    found = []
    for other in matching(workspace) if stones else ():
        if other.clone == str(workspace.repo.root) or not os.path.exists(other.clone):
            missing = set(stones).difference(bare.paths(other.path, refs.TOMBSTONES))
            if missing:
                found.append(other)
    return found


def _push(workspace: Workspace, place: Path, tips: dict[str, str], force: bool) -> None:
    if not (place / "cairn.json").exists():
        place.mkdir(parents=True, exist_ok=True, mode=0o700)
        bare.create(place)
    for lock in (place / "refs").rglob("*.lock"):
        lock.unlink()  # only this clone writes here, and it holds its own lock
    if not transport.copy_refs(workspace.repo, place, tips, force):
        raise CairnError(
            f"the backup {place} holds history that this clone has lost",
            f"take it back with `cairn import backup {place.stem}`",
        )
    about = StateFile(place / "cairn.json", Untyped)
    marks = about.read().get("marks") if about.read().get("rooted") else sorted(_marks(workspace))
    about.write(
        {"clone": str(workspace.repo.root), "time": clock.now(), "marks": marks, "rooted": bool(workspace.repo.head())}
    )


def _marks(workspace: Workspace) -> set[str]:
    repo = workspace.repo
    roots = history.roots(repo)
    addresses = (transport.shown(repo.setting(f"remote.{name}.url") or "") for name in history.remote_names(repo))
    return {str(repo.root), *roots, *addresses}


def _directory() -> Path:
    return config.user_data_dir() / "backups"
