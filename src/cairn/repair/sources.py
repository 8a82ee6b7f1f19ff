"""The places besides the refs that hold this clone's data: backups, remotes, the index and the memory directories."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cairn import backup
from cairn.base.errors import CairnError, GitError
from cairn.clone import exchanges
from cairn.git import bare, history, refs, soundness
from cairn.git.objects import Objects
from cairn.git.records import Files
from cairn.git.repo import Repo
from cairn.memory import directory
from cairn.memory.store import Memory
from cairn.repair.report import Report
from cairn.sharing import remote as remotes
from cairn.sharing import scratch, team_remote
from cairn.sharing.remote import Remote
from cairn.workspace import Workspace

SCRATCH = "repair.tmp"


class Fetched(NamedTuple):
    """A remote's refs, under its tracking names in a repository of their own."""

    remote: Remote
    repo: Repo


def own_backup(workspace: Workspace) -> Path | None:
    if backup.own_id(workspace) is None or not workspace.writable:
        return None
    place = backup.own(workspace)
    return place if backup.is_at(place) else None


def backup_tips(place: Path | None) -> dict[str, str]:
    return bare.tips(place, refs.ROOT) if place else {}


def open_backup(place: Path | None) -> Objects | None:
    try:
        return Objects(place) if place else None
    except GitError:
        return None


def is_whole(place: Path) -> bool:
    objects = open_backup(place)
    has_empty_ref = any(path.is_file() and not path.stat().st_size for path in (place / refs.ROOT).rglob("*"))
    return bool(objects and not has_empty_ref and soundness.is_whole(place, objects, backup_tips(place).values()))


def backups(workspace: Workspace) -> list[Objects]:
    """An object is named by its content, so even another clone's backup gives only the one that is asked for."""
    places = [own_backup(workspace), *(other.path for other in backup.matching(workspace))]
    return list(filter(None, map(open_backup, places)))


@contextlib.contextmanager
def scratch_directory(workspace: Workspace) -> Iterator[Path]:
    place = workspace.repo.state_dir / SCRATCH
    shutil.rmtree(place, ignore_errors=True)
    try:
        yield place
    finally:
        shutil.rmtree(place, ignore_errors=True)


def fetch_remotes(workspace: Workspace, place: Path, report: Report) -> list[Fetched]:
    """Into empty repositories: from here, git would offer the damaged history and be sent nothing of it."""
    fetched = []
    for remote in _remotes(workspace, report):
        try:
            copy = scratch.create(place / remote.key)
            scratch.fetch(workspace.repo, remote, copy)
            fetched.append(Fetched(remote, copy))
        except CairnError as error:
            report.fall_short(f"went on without {remote.label}: {error.cause}", "`cairn pull` takes what it has later")
    return fetched


def _remotes(workspace: Workspace, report: Report) -> list[Remote]:
    names = history.remote_names(workspace.repo)
    used = [name for name in names if exchanges.with_remote(workspace.repo, name).exists()]
    chosen = [_choose(workspace, name, report) for name in used]
    if workspace.config["remote"] or team_remote.named(workspace) or (names and not used):
        chosen.append(_choose(workspace, None, report))
    if workspace.config["personal_remote"]:
        chosen.append(_choose(workspace, None, report, personal=True))
    usual = list(dict.fromkeys(filter(None, chosen)))
    in_branches = (remote.in_found_branches for remote in usual)
    return [*usual, *(remote for remote in in_branches if remote.state(workspace).exists())]


def _choose(workspace: Workspace, name: str | None, report: Report, personal: bool = False) -> Remote | None:
    try:
        return remotes.choose(workspace, name, personal, goes_there=False)
    except CairnError as error:
        report.fall_short(f"went on without a remote: {error.cause}", error.hint)
        return None


def store_live_files(memory: Memory) -> Files:
    """Writing the directory again gives back the blobs and trees of a snapshot that it still equals."""
    if not memory.has_directory():
        return {}
    try:
        files = directory.store(memory.repo, memory.directory, directory.scan(memory.directory))
    except CairnError as error:
        memory.project.warn(f"cannot read {memory.agent}'s memory directory: {error}")
        return {}
    if files:
        memory.repo.objects.write_tree(files)
    return files
