"""Fetch a remote's refs and validate them as a whole. Nothing of ours changes until all of it has passed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cairn.base.errors import DamagedError, LimitError, LocalDamageError
from cairn.clone import tombstones
from cairn.clone.exchanges import Clean, RemoteState
from cairn.clone.tombstones import Purged
from cairn.context import batches
from cairn.git import census, refs
from cairn.git.records import Files
from cairn.memory import scrub
from cairn.memory.store import Memory
from cairn.purge import log_scrub, purging, purging_memory
from cairn.purge.purging_memory import Outcome
from cairn.sharing import memory_pull, tracking
from cairn.sharing.log_sync import LogSync
from cairn.sharing.remote import CONTEXT, MEMORY, TOMBSTONES, Remote
from cairn.workspace import Workspace


class Fetched(NamedTuple):
    leases: dict[str, str]  # the remote's tips as they are, by name under its prefix
    tips: dict[str, str]  # the same without purged content: what we merge and build on
    rewritten: list[str]
    new_stones: Files
    unsent_stones: Files
    purged: Purged  # for a dry run, with what it would purge
    purged_as_of: str | None  # the local tombstones that `tips` were checked against
    purge: Outcome
    log: LogSync | None
    memories: list[Memory]


def fetch(workspace: Workspace, remote: Remote, only: str | None, dry_run: bool) -> Fetched:
    repo = workspace.repo
    ours, clean = tombstones.local_stones(repo), _known_clean(workspace, remote)
    with tracking.fetching(workspace, remote, dry_run) as arrival:
        for name in arrival.not_commits:
            with _refusing(remote, name, None):
                raise DamagedError(f"its {name} ref is not a commit", "")
        with _refusing(remote, TOMBSTONES, None):
            census.check_tombstones(repo.objects, arrival.tips.get(TOMBSTONES), f"the purge record on {remote.label}")
            theirs = tombstones.stones(repo, arrival.tips.get(TOMBSTONES), remote.label)
            new = {path: entry for path, entry in theirs.items() if path not in ours}
            tombstones.read(repo, new)  # which refuses a malformed one
        unsent = tombstones.unsent(ours, theirs, remote.personal)
        # A purge rewrites both parts, so it has to be able to read both.
        part = None if new or unsent else only
        _validate(workspace, remote, arrival.tips, clean, part)
    tips, outcome, purged_as_of = arrival.tips, Outcome([], []), repo.tip(refs.TOMBSTONES)
    memories, purged = _shared(workspace, remote, tips, only), workspace.purged()
    unheard = tombstones.read(repo, unsent)
    needs_scrubbing = bool(new) or _holds_purged(workspace, remote, tips, clean, part, unheard)
    if needs_scrubbing and dry_run:
        everything = repo.refs(refs.ROOT) | {remote.tracking + name: tip for name, tip in tips.items()}
        outcome, purged = purging_memory.preview(workspace, memories, everything, new)
        tips = {
            name: purging.rewritten(repo, remote.tracking + name, tip, purged, unheard) for name, tip in tips.items()
        }
    elif needs_scrubbing:
        if part:
            _validate(workspace, remote, tips, clean, None)
        with workspace.locked():
            if new:
                outcome = purging.begin(workspace, new, arrival.replaced.values())
            else:
                outcome = purging.scrub_fetched(workspace, remote.tracking, arrival.new_files)
            tips, purged, purged_as_of = tracking.tips(workspace, remote), workspace.purged(), repo.tip(refs.TOMBSTONES)
        memories = _shared(workspace, remote, tips, only)
    unsent = tombstones.unsent(tombstones.local_stones(repo), theirs, remote.personal)
    log = LogSync(workspace, remote, tips.get(CONTEXT)) if only != "memory" else None
    fetched = Fetched(
        arrival.leases, tips, arrival.rewritten, new, unsent, purged, purged_as_of, outcome, log, memories
    )
    if not dry_run:
        note_clean(workspace, remote, fetched, {name: tip for name, tip in tips.items() if _is_in(part, name)})
    return fetched


def note_clean(workspace: Workspace, remote: Remote, fetched: Fetched, tips: dict[str, str]) -> None:
    """These tips are valid and hold nothing purged, so the next fetch looks only at what they do not reach."""
    if fetched.purged_as_of == workspace.repo.tip(refs.TOMBSTONES):
        clean = Clean(fetched.purged_as_of, _known_clean(workspace, remote) | tips)
        remote.state(workspace).note(RemoteState(clean=clean))


def _known_clean(workspace: Workspace, remote: Remote) -> dict[str, str]:
    clean = remote.state(workspace).read().clean
    return dict(clean.tips) if clean and clean.tombstones == workspace.repo.tip(refs.TOMBSTONES) else {}


def _is_in(part: str | None, name: str) -> bool:
    return part is None or name.startswith(part)


def _validate(
    workspace: Workspace, remote: Remote, tips: dict[str, str], clean: dict[str, str], part: str | None
) -> None:
    if part != "memory":
        with _refusing(remote, CONTEXT, "memory"):
            LogSync(workspace, remote, tips.get(CONTEXT)).validate()
    for memory in _shared(workspace, remote, tips, part):
        name = MEMORY + memory.agent
        if name in tips and tips[name] != clean.get(name):
            with _refusing(remote, name, "context"):
                memory_pull.validate(memory, remote, tips[name], clean.get(name))


def _holds_purged(
    workspace: Workspace, remote: Remote, tips: dict[str, str], clean: dict[str, str], part: str | None, unheard: Purged
) -> bool:
    """A remote does until a purge is pushed, or after a restore from its own backup."""
    repo, purged = workspace.repo, workspace.purged()
    for name in (MEMORY + memory.agent for memory in _shared(workspace, remote, tips, part)):
        if name in tips and scrub.holds_purged(repo, tips[name], purged, unheard, clean.get(name)):
            return True
    tip = tips.get(CONTEXT)
    if not purged.events or part == "memory" or tip is None or tip == clean.get(CONTEXT):
        return False
    known = clean.get(CONTEXT) and repo.find_commit(clean[CONTEXT])
    trees = batches.tree_of(repo, known or None, remote.label), batches.tree_of(repo, tip, remote.label)
    return log_scrub.holds_purged(repo, tip, purged.events, remote.label, batches.added(repo, *trees))


def _shared(workspace: Workspace, remote: Remote, tips: dict[str, str], only: str | None) -> list[Memory]:
    return [
        memory
        for memory in (workspace.memories() if only != "context" else ())
        if (remote.personal or not memory.host.memory_spans_projects)
        and (MEMORY + memory.agent in tips or workspace.repo.tip(memory.ref))
    ]


@contextmanager
def _refusing(remote: Remote, name: str, other_part: str | None) -> Iterator[None]:
    try:
        yield
    except LocalDamageError:
        raise
    except (DamagedError, LimitError) as error:
        way_round = f"use --only {other_part}, or " if other_part else ""
        raise DamagedError(
            f"took nothing from {remote.label}, because {error.cause}",
            f"{way_round}delete {remote.prefix}{name} there and push to fill it again",
        ) from None
