"""The first stage: fetch a remote's refs and validate them as a whole. Nothing of ours changes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from cairn.base.errors import DamagedError, LimitError, LocalDamageError
from cairn.clone import tombstones
from cairn.clone.exchanges import Clean, RemoteState
from cairn.git import census, refs
from cairn.git.records import Files
from cairn.memory.store import Memory
from cairn.sharing import memory_pull, tracking
from cairn.sharing.log_sync import LogSync
from cairn.sharing.remote import CONTEXT, MEMORY, TOMBSTONES, Remote
from cairn.sharing.tracking import Arrival, Tips
from cairn.workspace import Workspace


class Fetched(NamedTuple):
    remote: Remote
    arrival: Arrival
    only: str | None  # the part that was asked for, memory or context; None for both
    validated: str | None  # likewise
    clean: Tips  # what an earlier exchange had checked
    their_stones: Files
    new_stones: Files  # of theirs, those that this clone lacks
    unsent_stones: Files


def to_keep(workspace: Workspace, remote: Remote, only: str | None) -> Fetched:
    """The tracking refs follow the remote, unless what came is refused."""
    return _fetch(workspace, remote, only, tracking.following(workspace, remote))


def to_look_at(workspace: Workspace, remote: Remote, only: str | None) -> Fetched:
    """No ref moves."""
    return _fetch(workspace, remote, only, tracking.looking(workspace, remote))


def _fetch(
    workspace: Workspace, remote: Remote, only: str | None, arriving: AbstractContextManager[Arrival]
) -> Fetched:
    repo = workspace.repo
    ours = tombstones.local_stones(repo)
    clean = _known_clean(workspace, remote)
    with arriving as arrival:
        if arrival.not_commits:
            name = arrival.not_commits[0]
            raise _refusal(remote, name, f"its {name} ref is not a commit")
        with _refusing(remote, TOMBSTONES):
            census.check_tombstones(repo.objects, arrival.tips.get(TOMBSTONES), f"the purge record on {remote.label}")
            theirs = tombstones.stones(repo, arrival.tips.get(TOMBSTONES), remote.label)
            new = {path: entry for path, entry in theirs.items() if path not in ours}
            tombstones.read(repo, new)  # which refuses a malformed one
        unsent = tombstones.unsent(ours, theirs, remote.personal)
        # A purge rewrites both parts, so it has to be able to read both.
        part = None if new or unsent else only
        validate(workspace, remote, arrival.tips, clean, part)
    return Fetched(remote, arrival, only, part, clean, theirs, new, unsent)


def validate(workspace: Workspace, remote: Remote, tips: Tips, clean: Tips, part: str | None) -> None:
    if part != "memory":
        with _refusing(remote, CONTEXT, other_part="memory"):
            LogSync(workspace, remote, tips.get(CONTEXT)).validate()
    for memory in shared_memories(workspace, remote, tips, part):
        name = MEMORY + memory.agent
        if name in tips and tips[name] != clean.get(name):
            with _refusing(remote, name, other_part="context"):
                memory_pull.validate(memory, remote, tips[name], clean.get(name))


def shared_memories(workspace: Workspace, remote: Remote, tips: Tips, part: str | None) -> list[Memory]:
    """Those that may go to this remote, and that either side has."""
    if part == "context":
        return []
    allowed = (memory for memory in workspace.memories() if remote.personal or not memory.host.memory_spans_projects)
    return [memory for memory in allowed if MEMORY + memory.agent in tips or workspace.repo.tip(memory.ref)]


def note_clean(workspace: Workspace, remote: Remote, tips: Tips, purged_as_of: str | None) -> None:
    """These tips are valid and hold nothing purged, so the next fetch looks only at what they do not reach."""
    if purged_as_of == workspace.repo.tip(refs.TOMBSTONES):
        clean = Clean(purged_as_of, _known_clean(workspace, remote) | tips)
        remote.state(workspace).note(RemoteState(clean=clean))


def _known_clean(workspace: Workspace, remote: Remote) -> Tips:
    clean = remote.state(workspace).read().clean
    return dict(clean.tips) if clean and clean.tombstones == workspace.repo.tip(refs.TOMBSTONES) else {}


@contextmanager
def _refusing(remote: Remote, name: str, other_part: str | None = None) -> Iterator[None]:
    try:
        yield
    except LocalDamageError:
        raise
    except (DamagedError, LimitError) as error:
        raise _refusal(remote, name, error.cause, other_part) from None


def _refusal(remote: Remote, name: str, cause: str, other_part: str | None = None) -> DamagedError:
    way_round = f"use --only {other_part}, or " if other_part else ""
    return DamagedError(
        f"took nothing from {remote.label}, because {cause}",
        f"{way_round}delete {remote.prefix}{name} there and push to fill it again",
    )
