"""The second stage: decide what a fetch calls for. Nothing of ours changes.

How each memory merges is not decided here: the agent may write at any moment, so that waits for the clone's lock.
"""

from collections.abc import Callable
from typing import NamedTuple

from cairn.base.errors import BusyError, CairnError, LocalDamageError, describe
from cairn.clone import tombstones
from cairn.clone.tombstones import Purged
from cairn.context import batches
from cairn.git import refs, soundness
from cairn.git.records import Files
from cairn.memory import scrub
from cairn.memory.store import Memory
from cairn.purge import log_scrub
from cairn.sessions import watching
from cairn.sharing import fetch
from cairn.sharing.fetch import Fetched
from cairn.sharing.log_sync import LogSync
from cairn.sharing.memory_merge import Pulled
from cairn.sharing.remote import CONTEXT, MEMORY, Remote
from cairn.sharing.report import Report
from cairn.sharing.tracking import Tips
from cairn.workspace import Workspace


class Plan(NamedTuple):
    fetched: Fetched
    must_scrub: bool  # a purge has come, or the remote still has what was purged here
    unheard: Purged  # what the remote has not been told of
    purged_as_of: str | None  # the local tombstones that the fetched tips were checked against
    takes_log: bool
    memories: list[Memory]


class Footing(NamedTuple):
    """Where a plan leaves the two sides, be it applied or previewed. A push builds on this."""

    remote: Remote
    leases: Tips  # the remote's tips as they are
    tips: Tips  # the same without purged content
    purged_as_of: str | None
    unsent_stones: Files
    log: LogSync | None
    merged: list[tuple[Memory, str]]  # each memory with our tip, which has taken in theirs


def make(workspace: Workspace, fetched: Fetched) -> Plan:
    remote, tips = fetched.remote, fetched.arrival.tips
    purged_as_of = workspace.repo.tip(refs.TOMBSTONES)
    memories = fetch.shared_memories(workspace, remote, tips, fetched.only)
    unheard = tombstones.read(workspace.repo, fetched.unsent_stones)
    must_scrub = (
        bool(fetched.new_stones)
        or _memory_holds_purged(workspace, fetched, unheard)
        or _log_holds_purged(workspace, fetched)
    )
    if must_scrub and fetched.validated:
        fetch.validate(workspace, remote, tips, fetched.clean, part=None)  # scrubbing reads both parts
    return Plan(fetched, must_scrub, unheard, purged_as_of, fetched.only != "memory", memories)


def _memory_holds_purged(workspace: Workspace, fetched: Fetched, unheard: Purged) -> bool:
    """A remote's does until a purge is pushed, or after a restore from its own backup."""
    tips, purged = fetched.arrival.tips, workspace.purged()
    for memory in fetch.shared_memories(workspace, fetched.remote, tips, fetched.validated):
        name = MEMORY + memory.agent
        if name in tips and scrub.holds_purged(workspace.repo, tips[name], purged, unheard, fetched.clean.get(name)):
            return True
    return False


def _log_holds_purged(workspace: Workspace, fetched: Fetched) -> bool:
    repo, origin = workspace.repo, fetched.remote.label
    purged = workspace.purged().events
    tip, clean = fetched.arrival.tips.get(CONTEXT), fetched.clean.get(CONTEXT)
    if not purged or fetched.validated == "memory" or tip is None or tip == clean:
        return False
    clean_tree = batches.tree_of(repo, repo.find_commit(clean) if clean else None, origin)
    unchecked = batches.added(repo, clean_tree, batches.tree_of(repo, tip, origin))
    return log_scrub.holds_purged(repo, tip, purged, origin, unchecked)


def merge_each(
    workspace: Workspace, memories: list[Memory], merge: Callable[[Memory], Pulled], report: Report
) -> list[tuple[Memory, str]]:
    """A memory that fails is left out, and the rest of the exchange goes ahead."""
    merged = []
    for memory in memories:
        try:
            pulled = merge(memory)
        except (BusyError, LocalDamageError):
            raise
        except (CairnError, OSError) as error:
            report.memory_failures[memory.agent] = soundness.local_damage(workspace.repo) or describe(error)
            continue
        report.add_merge(pulled)
        if pulled.tip:
            merged.append((memory, pulled.tip))
        if pulled.changes and workspace.repo.unattended_until is None and watching.running(workspace, memory.agent):
            workspace.warn(
                f"a {memory.host.title} session is running on this memory; it sees the changes when it next starts"
            )
    return merged
