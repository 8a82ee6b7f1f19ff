"""A memory's history as the remotes have it, and how much of that this clone once had."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from cairn.base.errors import CairnError
from cairn.clone import exchanges
from cairn.git import refs
from cairn.git.records import Files
from cairn.git.soundness import Remains
from cairn.memory import snapshots, steps
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.repair.report import Report
from cairn.repair.sources import Fetched
from cairn.sharing import memory_pull
from cairn.sharing.remote import MEMORY
from cairn.workspace import Workspace


class Copy(NamedTuple):
    key: str  # the remote's
    history: History


def as_last_seen(memory: Memory) -> list[Copy]:
    """From the tracking refs, which must be whole."""
    suffix = f"/{MEMORY}{memory.agent}"
    return [
        Copy(ref.removeprefix(refs.REMOTES).removesuffix(suffix), History(memory.repo, tip, ref))
        for ref, tip in refs.stored(memory.repo).items()
        if tip and ref.startswith(refs.REMOTES) and ref.endswith(suffix)
    ]


def as_fetched(memory: Memory, fetched: list[Fetched], report: Report) -> Iterator[Copy]:
    """Each is checked as a pull would check it, and only then are its objects copied here."""
    for remote, scratch in fetched:
        tip = scratch.tip(f"{remote.tracking}{MEMORY}{memory.agent}")
        if tip is None or (memory.host.memory_spans_projects and not remote.personal):
            continue
        origin = memory_pull.origin(remote)
        try:
            memory_pull.validate(Workspace(scratch.root, memory.project.warn).memory(memory.agent), remote, tip, None)
        except CairnError as error:
            report.fall_short(f"took no snapshots from {origin}: {error.cause}", error.hint)
            continue
        Remains(memory.repo.objects, [scratch.objects]).add(tip)
        yield Copy(remote.key, History(memory.repo, tip, origin))


def newest_had(memory: Memory, copy: Copy, in_step: str | None, known: Collection[str]) -> Snapshot | None:
    """The newest snapshot there that this clone is known to have made or taken in.

    To count a later one would make what a teammate has added since read as deleted here. `known` has the ids and the
    local names of what is left of the history.
    """
    if in_step and in_step in copy.history.by_id:
        name = snapshots.local_name(in_step)
        views = (snapshot for snapshot in copy.history.by_commit.values() if snapshot.view_of == name)
        return next(views, copy.history.by_id[in_step])
    state = exchanges.with_remote(memory.repo, copy.key).read_memory(memory.agent)
    taken_commit = state.taken.theirs if state.taken else None
    witnessed = {name for name in (in_step, state.offered, state.shown) if name is not None}
    names = {*known, *witnessed, *map(snapshots.local_name, witnessed)}
    for snapshot in copy.history.by_commit.values():
        if snapshot.commit == taken_commit or names & {snapshot.id, snapshot.view_of}:
            return snapshot
    return None


def offered(memory: Memory) -> set[str]:
    """The ids of the snapshots that were the latest here at the last push to each remote."""
    states = (file.read_memory(memory.agent) for file in exchanges.with_every_remote(memory.repo))
    return {state.offered for state in states if state.offered is not None}


def completed(memory: Memory, local: Files, current: Collection[str], snapshot: Snapshot) -> Files:
    """`local` with all that a published snapshot has, apart from the paths that are `current` here.

    The snapshot is a filtered view, so it comes in through the boundary, as in a pull. It deletes nothing.
    """
    theirs = memory.files(snapshot)
    boundary = Boundary(memory, local, snapshot.published == "personal")
    seen = boundary.view(local, theirs)
    kept = {path: entry for path, entry in seen.files.items() if path in current or path not in theirs}
    files = boundary.overlay(local, seen, steps.caught_up(memory.repo, kept, {}, theirs)).files
    with memory.keeper.holding() as holds:
        holds.adopt({path: files[path] for path in snapshot.held if path in files.keys() - local.keys()})
    return files
