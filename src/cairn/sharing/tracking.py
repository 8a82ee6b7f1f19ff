"""Fetch a remote's refs into the tracking refs, and notice what happened to them since the last time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cairn.git import history, refs, sweep, transport
from cairn.purge import purging
from cairn.sharing.remote import CONTEXT, MEMORY, TOMBSTONES, Remote
from cairn.workspace import Workspace


class Arrival(NamedTuple):
    """All by name under the remote's prefix."""

    leases: dict[str, str]  # the remote's tips as they are
    tips: dict[str, str]  # what the tracking refs hold: the same, or their scrubbed forms
    replaced: dict[str, str]  # what the tracking refs held before
    rewritten: list[str]  # those that no longer have what they had, though nothing was purged
    not_commits: list[str]
    new_files: set[Path]  # in the object store; known only while a purge waits to be pushed


def tips(workspace: Workspace, remote: Remote) -> dict[str, str]:
    return _by_name(remote, workspace.repo.refs(remote.tracking))


@contextmanager
def fetching(workspace: Workspace, remote: Remote, dry_run: bool) -> Iterator[Arrival]:
    """The tracking refs are put back if what came is refused, or if this is a dry run."""
    repo, tracked = workspace.repo, workspace.repo.refs(remote.tracking)
    before, last_seen = _by_name(remote, tracked), _by_name(remote, purging.unscrubbed_tips(workspace, tracked))
    is_scrubbed = last_seen != before
    # Until a purge is pushed, each fetch brings the purged content back.
    if is_scrubbed and transport.tips(repo, remote.address, remote.prefix) == last_seen:
        yield Arrival(last_seen, before, before, [], [], set())
        return
    stored = sweep.files(repo) if is_scrubbed else set()
    transport.fetch(repo, remote.address, remote.prefix, remote.tracking)
    new_files = sweep.files(repo) - stored if is_scrubbed else set()
    after, keep = tips(workspace, remote), False
    try:
        foreign = [ref.removeprefix(remote.tracking) for ref in repo.foreign_refs(remote.tracking)]
        for name in foreign:
            refs.delete(repo, remote.tracking + name)
        yield Arrival(after, after, before, _rewritten(workspace, last_seen, after), _known(foreign), new_files)
        keep = not dry_run
    finally:
        if keep:
            purging.forget_unscrubbed_tips(workspace, remote.tracking)
        for name in () if keep else after.keys() | before.keys():
            if name in before:
                refs.point(repo, remote.tracking + name, before[name])
            else:
                refs.delete(repo, remote.tracking + name)


def _rewritten(workspace: Workspace, before: dict[str, str], after: dict[str, str]) -> list[str]:
    def went_on(name: str) -> bool:
        return name in after and history.is_ancestor(workspace.repo, before[name], after[name])

    lost = [name for name in _known(sorted(before)) if before[name] != after.get(name) and not went_on(name)]
    is_purge = TOMBSTONES not in lost and before.get(TOMBSTONES) != after.get(TOMBSTONES)
    return [name for name in lost if name not in after or not is_purge]


def _known(names: list[str]) -> list[str]:
    return [name for name in names if name in (CONTEXT, TOMBSTONES) or name.startswith(MEMORY)]


def _by_name(remote: Remote, tracked: dict[str, str]) -> dict[str, str]:
    return {ref.removeprefix(remote.tracking): commit for ref, commit in tracked.items()}
