"""The clone's locks, refs, index and backup."""

import os
from collections.abc import Iterator

from cairn import clock, text
from cairn.capture import backup
from cairn.context.log import Query
from cairn.doctor.findings import Finding, repairable
from cairn.errors import BusyError
from cairn.git import history, refs
from cairn.git.records import split_trailers
from cairn.workspace import Workspace


def check_locks(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    stale = refs.stale_locks(workspace.repo)
    if fix:
        refs.remove_stale_locks(workspace.repo)
    for lock in stale:
        yield repairable("locks", f"{lock} was left by a killed process, and breaks `git gc`", fix)
    try:
        if workspace.in_use and workspace.writable:
            with workspace.locked(1):
                pass
    except BusyError:
        yield Finding("locks", "warning", "a cairn process holds this clone's lock", "wait for it to end")
    else:
        yield from () if stale else [Finding("locks", "ok", "none held")]


def check_refs(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    repo = workspace.repo
    for path in refs.unreadable(repo):
        if fix:
            refs.set_aside(repo, path)
        finding = repairable("refs", f"{path} names no readable commit", fix)
        yield (
            finding._replace(hint="set aside; `cairn import backup` and `cairn pull` bring its data back")
            if fix
            else finding
        )
    tips = repo.refs(refs.CONTEXT, refs.MEMORY, refs.TOMBSTONES)
    for name in repo.foreign_refs(refs.ROOT):
        yield Finding("refs", "error", f"{name} is not a commit", f"remove it with `git update-ref -d {name}`")
    for name, commit in tips.items():
        split_trailers(history.lookup(repo, [commit])[commit].message, name)
    if tips:
        repo.run("rev-list", "--objects", "--quiet", *tips)
    yield Finding("refs", "ok", f"{text.count(len(tips), 'ref')}, with all their objects" if tips else "none yet")


def check_index(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    index = workspace.log.index
    if index.rows("PRAGMA quick_check")[0][0] != "ok":
        if fix:
            index.delete()
        yield repairable("index", "the index is damaged", fix)
    else:
        yield Finding("index", "ok", f"{text.count(workspace.log.count(Query()), 'event')}, in step with the log")


def check_backup(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    if fix:
        backup.mirror(workspace)
    own_id = workspace.state("backup").read().get("id")
    own = next((each for each in backup.everything() if each.path.stem == own_id), None)
    yield Finding("backup", "ok", f"{own.path}, from {clock.age(own.time)}" if own else "none yet")
    for other in backup.matching(workspace):
        if not os.path.exists(other.clone):
            hint = f"`cairn import backup {other.path.stem}` adopts it"
            yield Finding("backup", "ok", f"{other.path} is of {other.clone}, which is gone", hint)
