"""Fetch a remote's refs, and notice what happened to them since the tracking refs last followed them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cairn.git import history, refs, sweep, transport
from cairn.git.repo import Repo
from cairn.purge import purging
from cairn.sharing import scratch
from cairn.sharing.remote import CONTEXT, MEMORY, TOMBSTONES, Remote
from cairn.workspace import Workspace

Tips = dict[str, str]  # commits, by their refs' names under the remote's prefix


class Arrival(NamedTuple):
    leases: Tips  # the remote's tips as they are
    tips: Tips  # the same, or their scrubbed forms if the tracking refs hold those already
    replaced: Tips  # what the tracking refs held before
    rewritten: list[str]  # those that no longer have what they had, though nothing was purged
    not_commits: list[str]
    new_files: set[Path]  # in the object store; known only where the fetch may bring back what was purged


class _Known(NamedTuple):
    tracked: Tips
    last_seen: Tips  # on the remote

    @property
    def is_scrubbed(self) -> bool:
        """Whether a purge has rewritten the tracking refs, and waits to be pushed."""
        return self.tracked != self.last_seen


def tips(repo: Repo, remote: Remote) -> Tips:
    return _by_name(remote, repo.refs(remote.tracking))


@contextmanager
def following(workspace: Workspace, remote: Remote) -> Iterator[Arrival]:
    """Into the tracking refs. They are put back if what came is refused."""
    repo, known = workspace.repo, _known(workspace, remote)
    if unmoved := _without_fetching(repo, remote, known):
        yield unmoved
        return
    stored = sweep.files(repo) if known.is_scrubbed else set()
    transport.fetch(repo, remote.address, remote.prefix, remote.tracking)
    new_files = sweep.files(repo) - stored if known.is_scrubbed else set()
    after = tips(repo, remote)
    try:
        foreign = _not_commits(repo, remote)
        for name in foreign:
            refs.delete(repo, remote.tracking + name)
        yield _arrival(repo, known, after, foreign, new_files)
    except BaseException:
        _put_back(repo, remote, known.tracked, after)
        raise
    purging.forget_unscrubbed_tips(workspace, remote.tracking)


@contextmanager
def looking(workspace: Workspace, remote: Remote) -> Iterator[Arrival]:
    """Only the objects come into this clone."""
    repo, known = workspace.repo, _known(workspace, remote)
    if unmoved := _without_fetching(repo, remote, known):
        yield unmoved
        return
    has_purges = repo.tip(refs.TOMBSTONES) is not None
    stored = sweep.files(repo) if has_purges else set()
    with scratch.with_objects_of(repo) as copy:
        for name, tip in known.tracked.items():
            refs.point(copy, remote.tracking + name, tip)  # so that the remote sends only what is new
        scratch.fetch(repo, remote, copy, store=repo.common_dir / "objects")
        after, foreign = tips(copy, remote), _not_commits(copy, remote)
    new_files = sweep.files(repo) - stored if has_purges else set()
    yield _arrival(repo, known, after, foreign, new_files)


def _known(workspace: Workspace, remote: Remote) -> _Known:
    tracked = workspace.repo.refs(remote.tracking)
    return _Known(_by_name(remote, tracked), _by_name(remote, purging.unscrubbed_tips(workspace, tracked)))


def _without_fetching(repo: Repo, remote: Remote, known: _Known) -> Arrival | None:
    """Until a purge is pushed, each fetch brings the purged content back. So it waits for the remote to move."""
    if known.is_scrubbed and transport.tips(repo, remote.address, remote.prefix) == known.last_seen:
        return Arrival(known.last_seen, known.tracked, known.tracked, rewritten=[], not_commits=[], new_files=set())
    return None


def _arrival(repo: Repo, known: _Known, after: Tips, foreign: list[str], new_files: set[Path]) -> Arrival:
    return Arrival(
        leases=after,
        tips=after,
        replaced=known.tracked,
        rewritten=_rewritten(repo, known.last_seen, after),
        not_commits=list(filter(_is_cairns, foreign)),
        new_files=new_files,
    )


def _not_commits(repo: Repo, remote: Remote) -> list[str]:
    return [ref.removeprefix(remote.tracking) for ref in repo.foreign_refs(remote.tracking)]


def _put_back(repo: Repo, remote: Remote, before: Tips, after: Tips) -> None:
    for name in after.keys() | before.keys():
        if name in before:
            refs.point(repo, remote.tracking + name, before[name])
        else:
            refs.delete(repo, remote.tracking + name)


def _rewritten(repo: Repo, before: Tips, after: Tips) -> list[str]:
    def is_kept(name: str) -> bool:
        if name not in after:
            return False
        return before[name] == after[name] or history.is_ancestor(repo, before[name], after[name])

    lost = [name for name in sorted(before) if _is_cairns(name) and not is_kept(name)]
    is_purge = TOMBSTONES not in lost and before.get(TOMBSTONES) != after.get(TOMBSTONES)
    return [name for name in lost if name not in after or not is_purge]


def _is_cairns(name: str) -> bool:
    return name in (CONTEXT, TOMBSTONES) or name.startswith(MEMORY)


def _by_name(remote: Remote, tracked: dict[str, str]) -> Tips:
    return {ref.removeprefix(remote.tracking): commit for ref, commit in tracked.items()}
