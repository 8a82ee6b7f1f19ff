"""Find the refs that are damaged, gone, or behind what they once held. This changes nothing."""

from typing import NamedTuple

from cairn.base import text
from cairn.base.errors import DamagedError
from cairn.base.statefile import Untyped
from cairn.context import losses
from cairn.context.index import salvage
from cairn.git import history, refs, soundness
from cairn.git.records import split_trailers
from cairn.git.repo import Repo
from cairn.memory.steps import Steps
from cairn.memory.store import Memory
from cairn.purge import purging
from cairn.repair import published, sources
from cairn.repair.journal import Journal
from cairn.repair.report import some
from cairn.workspace import Workspace


class Survey(NamedTuple):
    """Refs, each with the end of a sentence about it."""

    damaged: dict[str, str]
    foreign: dict[str, str]  # whole, but not cairn's to replace


def is_own(ref: str) -> bool:
    return ref in (refs.CONTEXT, refs.TOMBSTONES) or ref.startswith(refs.MEMORY)


def steps_of(memory: Memory) -> Steps:
    return memory.steps


def examine(workspace: Workspace) -> Survey:
    repo = workspace.repo
    # The witnesses are asked first, so that a write in between only moves a ref ahead of them.
    witnessed = _witnessed(workspace)
    snapshots = {
        memory.ref: steps_of(memory).snapshot(memory.directory)
        for memory in workspace.memories()
        if memory.has_directory()
    }
    offered = {memory.ref: published.offered(memory) for memory in workspace.memories()}
    stored = refs.stored(repo)
    found = Survey({}, {})
    for ref, tip in stored.items():
        _examine_ref(repo, ref, tip, found)
    whole = {ref: tip for ref, tip in stored.items() if tip and ref not in found.damaged | found.foreign}
    for ref, earlier, witness in witnessed:
        if ref not in stored:
            found.damaged.setdefault(ref, f"is gone, though {witness} knows it")
        elif ref in whole and not purging.due(workspace) and not history.is_ancestor(repo, earlier, whole[ref]):
            found.damaged.setdefault(ref, f"has lost history that {witness} knows")
    lost = {event for loss in losses.recorded(repo) for event in loss.events}
    if lost and refs.CONTEXT not in found.foreign:
        found.damaged.setdefault(refs.CONTEXT, f"has lost {text.count(len(lost), 'event')}")
    for memory in workspace.memories():
        if memory.ref in stored and memory.ref not in whole:
            continue
        snapshot, held = snapshots.get(memory.ref), memory.history().by_id
        if snapshot and snapshot not in held:
            found.damaged.setdefault(memory.ref, "has lost the snapshot that its directory was last in step with")
        if offered[memory.ref] - held.keys():
            found.damaged.setdefault(memory.ref, "has lost the snapshot that it had at the last push")
    if refs.TOMBSTONES not in stored and any(
        ref.startswith(refs.REMOTES) and ref.endswith("/tombstones") for ref in whole
    ):
        found.damaged.setdefault(refs.TOMBSTONES, "is gone, though a remote has purges")
    for ref in Journal(workspace).begun():
        if ref.startswith(refs.ROOT):
            found.damaged.setdefault(ref, "has a repair that was interrupted")
    return found


def _witnessed(workspace: Workspace) -> list[tuple[str, str, str]]:
    """Commits that the refs have held: each as its ref, its id, and who says so."""
    tips = sources.backup_tips(sources.own_backup(workspace))
    # A backup that is switched off does not follow a history that was rebuilt.
    known = (refs.CONTEXT, refs.TOMBSTONES, *(memory.ref for memory in workspace.memories()))
    found = [(ref, tips[ref], "the backup") for ref in known if ref in tips and workspace.config["backup"]]
    if indexed := salvage.tip(workspace):
        found.append((refs.CONTEXT, indexed, "the index"))
    return found


def _examine_ref(repo: Repo, ref: str, tip: str | None, found: Survey) -> None:
    if tip is None:
        found.damaged[ref] = "holds no commit id"
    elif (raw := repo.objects.raw(tip)) is None:
        found.damaged[ref] = f"names the commit {tip}, which is missing or damaged"
    elif raw.kind != "commit":
        found.foreign[ref] = "is not a commit"
    elif is_own(ref) and not _is_cairns(repo, ref, tip):
        found.foreign[ref] = "was not written by cairn"
    elif soundness.holds_cairn_history(ref) and not soundness.is_whole(repo.common_dir, repo.objects, [tip]):
        lost = sorted(soundness.Remains(repo.objects).add(tip).lost)
        what = f"{text.count(len(lost), 'missing or damaged object')} ({some(lost, 2)})"
        found.damaged[ref] = f"has {what}" if lost else "has objects that git cannot read"


def _is_cairns(repo: Repo, ref: str, tip: str) -> bool:
    try:
        split_trailers(repo.objects.commit(tip).message, ref)
    except DamagedError:
        return False
    return True
