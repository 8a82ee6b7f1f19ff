"""A bare repository for each clone in the user data directory, so that deleting a clone loses nothing."""

import os
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from cairn import hosts
from cairn.base import clock
from cairn.base.errors import CairnError
from cairn.base.statefile import StateFile, replace_file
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

    def is_orphaned(self, workspace: Workspace) -> bool:
        """Whether its clone is gone, or this one has taken its place."""
        return self.clone == str(workspace.repo.root) or not os.path.exists(self.clone)


class _Own(NamedTuple):
    """What a clone knows of its backup."""

    id: str | None = None
    clone: str | None = None  # the git directory that the id was given to
    tips: Mapping[str, str] | None = None  # as they were last mirrored


class _About(NamedTuple):
    """What a backup says of itself."""

    clone: str = "an unknown clone"
    time: int | None = None
    marks: tuple[str, ...] | None = None
    rooted: bool = False  # whether the clone had a commit, so that the marks are complete


def _own_state(workspace: Workspace) -> StateFile[_Own]:
    return workspace.state("backup", _Own)


def _adopted(workspace: Workspace) -> StateFile[dict[str, int]]:
    """By id, the time that each backup had when this clone adopted it."""
    return workspace.state("adopted", dict[str, int])


def _about(place: Path) -> StateFile[_About]:
    return StateFile(place / "cairn.json", _About)


def is_at(place: Path) -> bool:
    return _about(place).exists()


def own_id(workspace: Workspace) -> str | None:
    """None until the clone has been given one. Unlike `own`, this writes nothing."""
    return _own_state(workspace).read().id


def find_own(workspace: Workspace) -> Backup | None:
    wanted = own_id(workspace)
    return next((backup for backup in everything() if backup.path.stem == wanted), None)


def mirror(workspace: Workspace, force: bool = False, lightly: bool = False) -> None:
    """Only forwards, unless forced: a clone whose refs were damaged must not take its backup down with it.

    `lightly` copies as much, but without git for as long as the backup needs no tidying.
    """
    repo = workspace.repo
    state = _own_state(workspace)
    if not workspace.config["backup"] or not workspace.in_use:
        return
    with workspace.locked():
        tips = _tips(workspace)  # under the lock, or a purge or another catch-up could overtake them
        if not tips:
            return
        place = own(workspace)
        if force or state.read().tips != tips or not place.exists():
            if lightly and _extend(workspace, place, tips):
                _describe(workspace, place)
            else:
                _push(workspace, place, tips, force)
            state.save(state.read()._replace(tips=tips))
        for name in (*SETTINGS_FILES, *map(record.copy_name, hosts.NAMES)):
            _copy_if_changed(repo.state_dir / name, place / f"cairn-{name}")


def replace(workspace: Workspace) -> None:
    """After a purge: a new repository, which never held the old objects."""
    if own_id(workspace) is None:
        return
    place = own(workspace)
    if not place.exists():
        return
    fresh = place.with_suffix(".new")
    old = place.with_suffix(".old")
    for leftover in (fresh, old):
        shutil.rmtree(leftover, ignore_errors=True)
    _push(workspace, fresh, _tips(workspace), force=True)
    place.rename(old)
    fresh.rename(place)
    shutil.rmtree(old)
    mirror(workspace, force=True)
    # The new backup has all that an adopted one had, except what was purged.
    adopted = _adopted(workspace).read()
    for other in everything():
        if adopted.get(other.path.stem) == other.time and other.path != place:
            shutil.rmtree(other.path)


def delete_own(workspace: Workspace) -> None:
    """A copy of a clone has the original's id, but that backup is not its own."""
    if backup_id := _id_to_keep(_own_state(workspace).read(), str(workspace.repo.common_dir)):
        for place in _directory().glob(f"{backup_id}.*"):
            shutil.rmtree(place)
    for earlier in everything():  # from before `.git/cairn` was lost; one that holds more is another clone's
        tips = set(bare.tips(earlier.path, refs.ROOT).values()) if earlier.clone == str(workspace.repo.root) else set()
        if tips and history.lookup(workspace.repo, tips).keys() == tips:
            shutil.rmtree(earlier.path)


def note_adopted(workspace: Workspace, source: Backup) -> None:
    _adopted(workspace).set(source.path.stem, source.time)


def own(workspace: Workspace) -> Path:
    state = _own_state(workspace)
    saved = state.read()
    here = str(workspace.repo.common_dir)
    backup_id = _id_to_keep(saved, here) or os.urandom(6).hex()
    if (saved.id, saved.clone) != (backup_id, here):
        state.write(_Own(backup_id, here))
    return _directory() / f"{backup_id}.git"


def is_own(workspace: Workspace, backup: Backup) -> bool:
    return backup.path.stem == _id_to_keep(_own_state(workspace).read(), str(workspace.repo.common_dir))


def _id_to_keep(saved: _Own, here: str) -> str | None:
    """A copy of a clone gets a backup of its own; a clone that was moved keeps its old one."""
    is_copy = saved.clone != here and os.path.isdir(saved.clone or "")
    return saved.id if not is_copy and re.fullmatch(r"[0-9a-f]{12}", saved.id or "") else None


def everything() -> list[Backup]:
    backups = []
    for path in sorted(_directory().glob("*.git")):
        about = _about(path).read()
        if about.time is not None and about.marks is not None:
            backups.append(Backup(path, about.clone, about.time, frozenset(about.marks)))
    return sorted(backups, key=lambda backup: -backup.time)


def matching(workspace: Workspace) -> list[Backup]:
    """Backups that may be of this project. Only a person can tell: forks share a root, shallow clones do not."""
    ours = own_id(workspace)
    others = [backup for backup in everything() if backup.path.stem != ours]
    marks = _marks(workspace) if others else set()
    return [backup for backup in others if marks & backup.marks]


def lacking(workspace: Workspace, stones: Collection[str]) -> list[Backup]:
    """The backups of this project's deleted clones that lack one of the tombstones. Nobody is left to purge those."""
    if not stones:
        return []
    orphans = (backup for backup in matching(workspace) if backup.is_orphaned(workspace))
    return [backup for backup in orphans if set(stones).difference(bare.paths(backup.path, refs.TOMBSTONES))]


def _tips(workspace: Workspace) -> dict[str, str]:
    return workspace.repo.refs(refs.CONTEXT, refs.MEMORY, refs.TOMBSTONES)


def _copy_if_changed(original: Path, copy: Path) -> None:
    if original.exists():
        content = original.read_bytes()
        if not copy.exists() or copy.read_bytes() != content:
            replace_file(copy, content)


def _extend(workspace: Workspace, place: Path, tips: dict[str, str]) -> bool:
    from cairn.git import copying

    return is_at(place) and copying.fast_forward(workspace.repo, place, tips)


def _push(workspace: Workspace, place: Path, tips: dict[str, str], force: bool) -> None:
    if not is_at(place):
        place.mkdir(parents=True, exist_ok=True, mode=0o700)
        bare.create(place)
    for lock in (place / "refs").rglob("*.lock"):
        lock.unlink()  # only this clone writes here, and it holds its own lock
    if not transport.copy_refs(workspace.repo, place, tips, force):
        raise CairnError(
            f"the backup {place} holds history that this clone has lost",
            f"take it back with `cairn import backup {place.stem}`",
        )
    _describe(workspace, place)


def _describe(workspace: Workspace, place: Path) -> None:
    earlier = _about(place).read()
    marks = earlier.marks if earlier.rooted else tuple(sorted(_marks(workspace)))
    _about(place).write(_About(str(workspace.repo.root), clock.now(), marks, rooted=bool(workspace.repo.head())))


def _marks(workspace: Workspace) -> set[str]:
    repo = workspace.repo
    roots = history.roots(repo)
    addresses = (transport.shown(repo.setting(f"remote.{name}.url") or "") for name in history.remote_names(repo))
    return {str(repo.root), *roots, *addresses}


def _directory() -> Path:
    return config.user_data_dir() / "backups"
