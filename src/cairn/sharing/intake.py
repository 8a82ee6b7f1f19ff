"""Fetch a remote's refs and validate them as a whole. Nothing of ours changes until all of it has passed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cairn import tombstones
from cairn.capture import purging
from cairn.context import scrub as log_scrub
from cairn.errors import DamagedError, LimitError
from cairn.git import refs, transport
from cairn.git.records import Files
from cairn.memory.snapshots import History
from cairn.memory.store import Memory
from cairn.sharing import memory_pull
from cairn.sharing.log_sync import LogSync
from cairn.sharing.remote import CONTEXT, MEMORY, TOMBSTONES, Remote
from cairn.workspace import Workspace


class Fetched(NamedTuple):
    leases: dict[str, str]  # the remote's tips as they are, by name under its prefix
    tips: dict[str, str]  # the same without purged content: what we merge and build on
    new_stones: Files
    doomed_files: list[str]
    unsent_stones: Files
    log: LogSync | None
    memories: list[tuple[Memory, History]]


def fetch(workspace: Workspace, remote: Remote, only: str | None, dry_run: bool) -> Fetched:
    repo = workspace.repo
    with _tracking(workspace, remote, dry_run) as leases:
        with _refusing(remote, TOMBSTONES, None):
            theirs, ours = tombstones.stones(repo, leases.get(TOMBSTONES), remote.label), tombstones.local_stones(repo)
            new = {path: entry for path, entry in theirs.items() if path not in ours}
            tombstones.read(repo, new)
        # A purge rewrites both parts, so it has to be able to read both.
        purge_pending = bool(new or _unsent(remote, ours, theirs))
        _validate(workspace, remote, leases, None if purge_pending else only)
    doomed = purging.doomed_files(workspace, tombstones.read(repo, new))
    if purge_pending and not dry_run:
        purging.begin(workspace, new)
        tips = _tips(workspace, remote)
    else:
        tips = _scrubbed(
            workspace, remote, leases, workspace.purged() | tombstones.read(repo, new), purge_pending, only
        )
        for name in (name for name in tips if tips[name] != leases[name] and not dry_run):
            refs.point(repo, remote.tracking + name, tips[name])
    log = LogSync(workspace, remote, tips.get(CONTEXT)) if only != "memory" else None
    memories = [(memory, _history(memory, remote, tips)) for memory in _shared(workspace, remote, tips, only)]
    return Fetched(leases, tips, new, doomed, _unsent(remote, tombstones.local_stones(repo), theirs), log, memories)


def _unsent(remote: Remote, ours: Files, theirs: Files) -> Files:
    return {
        path: entry
        for path, entry in (ours if remote.personal else tombstones.for_team(ours)).items()
        if path not in theirs
    }


def _validate(workspace: Workspace, remote: Remote, tips: dict[str, str], only: str | None) -> None:
    if only != "memory":
        with _refusing(remote, CONTEXT, "memory"):
            LogSync(workspace, remote, tips.get(CONTEXT)).validate()
    for memory in _shared(workspace, remote, tips, only):
        with _refusing(remote, MEMORY + memory.agent, "context"):
            memory_pull.validate(memory, _history(memory, remote, tips))


def _scrubbed(
    workspace: Workspace,
    remote: Remote,
    leases: dict[str, str],
    purged: tombstones.Purged,
    whole: bool,
    only: str | None,
) -> dict[str, str]:
    """A remote can hold purged content despite its tombstones, as after a restore from its own backup."""
    tips = dict(leases)
    if purged.events and CONTEXT in tips and only != "memory":
        unread = None if whole else LogSync(workspace, remote, tips[CONTEXT]).unread()
        tips[CONTEXT] = log_scrub.rewrite(workspace.repo, tips[CONTEXT], purged.events, remote.label, unread)
    for memory in _shared(workspace, remote, tips, only):
        if (name := MEMORY + memory.agent) in tips:
            tips[name] = purging.rewritten(workspace.repo, remote.tracking + name, tips[name], purged)
    return tips


def _shared(workspace: Workspace, remote: Remote, tips: dict[str, str], only: str | None) -> list[Memory]:
    return [
        memory
        for memory in (workspace.memories() if only != "context" else ())
        if (remote.personal or not memory.host.memory_spans_projects)
        and (MEMORY + memory.agent in tips or memory.latest())
    ]


def _history(memory: Memory, remote: Remote, tips: dict[str, str]) -> History:
    return History(memory.repo, tips.get(MEMORY + memory.agent), f"the memory on {remote.label}")


def _tips(workspace: Workspace, remote: Remote) -> dict[str, str]:
    return {ref.removeprefix(remote.tracking): commit for ref, commit in workspace.repo.refs(remote.tracking).items()}


@contextmanager
def _refusing(remote: Remote, name: str, other_part: str | None) -> Iterator[None]:
    try:
        yield
    except (DamagedError, LimitError) as error:
        way_round = f"use --only {other_part}, or " if other_part else ""
        raise DamagedError(
            f"took nothing from {remote.label}, because {error.cause}",
            f"{way_round}delete {remote.prefix}{name} there and push to fill it again",
        ) from None


@contextmanager
def _tracking(workspace: Workspace, remote: Remote, dry_run: bool) -> Iterator[dict[str, str]]:
    """Fetch into the tracking refs, and put them back if what came is refused or this is a dry run."""
    repo, before = workspace.repo, _tips(workspace, remote)
    transport.fetch(repo, remote.address, remote.prefix, remote.tracking)
    after, keep = _tips(workspace, remote), False
    try:
        foreign = [ref.removeprefix(remote.tracking) for ref in repo.foreign_refs(remote.tracking)]
        for name in foreign:
            refs.delete(repo, remote.tracking + name)
        for name in (name for name in foreign if name in (CONTEXT, TOMBSTONES) or name.startswith(MEMORY)):
            with _refusing(remote, name, None):
                raise DamagedError(f"its {name} ref is not a commit", "")
        yield after
        keep = not dry_run
    finally:
        for name in () if keep else after.keys() | before.keys():
            if name in before:
                refs.point(repo, remote.tracking + name, before[name])
            else:
                refs.delete(repo, remote.tracking + name)
