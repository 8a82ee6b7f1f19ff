"""The clone's locks, refs, index and backup."""

import os
from collections.abc import Iterator

from cairn import backup, repair
from cairn.base import clock, text
from cairn.base.errors import BusyError
from cairn.context.query import Query
from cairn.doctor.findings import Finding, repairable
from cairn.git import refs
from cairn.repair import sources, survey
from cairn.workspace import Workspace


def check_locks(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    stale = refs.stale_locks(workspace.repo)
    if fix:
        refs.remove_stale_locks(workspace.repo)
    for lock in stale:
        yield repairable("locks", f"{lock} was left by a killed process, and breaks `git gc`", fix)
    if _is_clone_locked(workspace):
        yield Finding("locks", "warning", "a cairn process holds this clone's lock", "wait for it to end")
    elif not stale:
        yield Finding("locks", "ok", "none held")


def _is_clone_locked(workspace: Workspace) -> bool:
    if not (workspace.in_use and workspace.writable):
        return False
    try:
        with workspace.locked(1):
            return False
    except BusyError:
        return True


def check_refs(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    damaged, foreign = survey.examine(workspace)
    for ref, what in foreign.items():
        yield Finding("refs", "error", f"{ref} {what}", f"remove it with `git update-ref -d {ref}`")
    if damaged and fix and not foreign:
        yield from _repair(workspace)
        damaged, foreign = survey.examine(workspace)
        for ref, cause in damaged.items():
            yield Finding("refs", "error", f"{ref} still {cause}", "check the repository with `git fsck`")
    else:
        for ref, cause in damaged.items():
            yield repairable("refs", f"{ref} {cause}", fixed=False)
    if not damaged and not foreign:
        tips = workspace.repo.refs(refs.CONTEXT, refs.MEMORY, refs.TOMBSTONES)
        yield Finding("refs", "ok", f"{text.count(len(tips), 'ref')}, with all their objects" if tips else "none yet")


def _repair(workspace: Workspace) -> Iterator[Finding]:
    report = repair.run(workspace)
    for line in report.mended:
        yield Finding("refs", "fixed", line)
    for shortfall in report.shortfalls:
        yield Finding("refs", "warning", shortfall.text, shortfall.hint)


def check_index(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    index = workspace.log.index
    if not index.is_whole():
        if fix:
            index.discard()
        yield repairable("index", "the index is damaged", fix)
    else:
        yield Finding("index", "ok", f"{text.count(workspace.log.count(Query()), 'event')}, in step with the log")


def check_backup(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    place = sources.own_backup(workspace)
    if place and workspace.config["backup"] and not sources.is_whole(place):
        if fix:
            repair.renew_backup(workspace)
        yield repairable("backup", f"{place} is damaged", fix)
    if fix:
        backup.mirror(workspace)
    own = backup.find_own(workspace)
    yield Finding("backup", "ok", f"{own.path}, from {clock.age(own.time)}" if own else "none yet")
    for other in backup.matching(workspace):
        if not os.path.exists(other.clone):
            hint = f"`cairn import backup {other.path.stem}` adopts it"
            yield Finding("backup", "ok", f"{other.path} is of {other.clone}, which is gone", hint)
