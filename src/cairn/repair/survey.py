"""Find the refs that are damaged, gone, or behind what they once held. This changes nothing."""

from typing import NamedTuple

from cairn.base import text
from cairn.base.errors import DamagedError
from cairn.context import losses
from cairn.context.index import salvage
from cairn.git import history, refs, soundness
from cairn.git.records import split_trailers
from cairn.git.repo import Repo
from cairn.memory.store import Memory
from cairn.purge import pending
from cairn.repair import published, sources
from cairn.repair.journal import Journal
from cairn.repair.report import some
from cairn.workspace import Workspace


class Survey(NamedTuple):
    """Refs, each with the end of a sentence about it."""

    damaged: dict[str, str]
    foreign: dict[str, str]  # whole, but not cairn's to replace


class _Witnessed(NamedTuple):
    """A commit that a ref has held, and who says so."""

    ref: str
    commit: str
    witness: str


def is_own(ref: str) -> bool:
    return ref in (refs.CONTEXT, refs.TOMBSTONES) or ref.startswith(refs.MEMORY)


def examine(workspace: Workspace) -> Survey:
    repo = workspace.repo
    # The witnesses are asked first, so that a write in between only moves a ref ahead of them.
    witnessed = _witnessed(workspace)
    placed = (memory for memory in workspace.memories() if memory.has_directory())
    in_step = {memory.ref: memory.steps.snapshot(memory.directory) for memory in placed}
    offered = {memory.ref: published.offered(memory) for memory in workspace.memories()}
    stored = refs.stored(repo)
    survey = Survey({}, {})
    for ref, tip in stored.items():
        _examine_ref(repo, ref, tip, survey)
    whole = {ref: tip for ref, tip in stored.items() if tip and ref not in survey.damaged | survey.foreign}

    note = survey.damaged.setdefault  # a ref is told by its first fault
    for ref, earlier, witness in witnessed:
        if ref not in stored:
            note(ref, f"is gone, though {witness} knows it")
        elif ref in whole and not pending.due(workspace) and not history.is_ancestor(repo, earlier, whole[ref]):
            note(ref, f"has lost history that {witness} knows")
    lost = {event for loss in losses.recorded(repo) for event in loss.events}
    if lost and refs.CONTEXT not in survey.foreign:
        note(refs.CONTEXT, f"has lost {text.count(len(lost), 'event')}")
    for memory in workspace.memories():
        is_readable = memory.ref in whole or memory.ref not in stored
        if is_readable and (loss := _lost_snapshot(memory, in_step.get(memory.ref), offered[memory.ref])):
            note(memory.ref, loss)
    has_remote_purges = any(ref.startswith(refs.REMOTES) and ref.endswith("/tombstones") for ref in whole)
    if has_remote_purges and refs.TOMBSTONES not in stored:
        note(refs.TOMBSTONES, "is gone, though a remote has purges")
    for ref in Journal(workspace).begun():
        if ref.startswith(refs.ROOT):
            note(ref, "has a repair that was interrupted")
    return survey


def _lost_snapshot(memory: Memory, in_step: str | None, offered: set[str]) -> str | None:
    ids = memory.history().by_id.keys()
    if in_step and in_step not in ids:
        return "has lost the snapshot that its directory was last in step with"
    if offered - ids:
        return "has lost the snapshot that it had at the last push"
    return None


def _witnessed(workspace: Workspace) -> list[_Witnessed]:
    tips = sources.backup_tips(sources.own_backup(workspace))
    witnessed = []
    # A backup that is switched off does not follow a history that was rebuilt.
    if workspace.config["backup"]:
        known = (refs.CONTEXT, refs.TOMBSTONES, *(memory.ref for memory in workspace.memories()))
        witnessed += [_Witnessed(ref, tips[ref], "the backup") for ref in known if ref in tips]
    if indexed := salvage.tip(workspace):
        witnessed.append(_Witnessed(refs.CONTEXT, indexed, "the index"))
    return witnessed


def _examine_ref(repo: Repo, ref: str, tip: str | None, survey: Survey) -> None:
    if tip is None:
        survey.damaged[ref] = "holds no commit id"
    elif (raw := repo.objects.raw(tip)) is None:
        survey.damaged[ref] = f"names the commit {tip}, which is missing or damaged"
    elif raw.kind != "commit":
        survey.foreign[ref] = "is not a commit"
    elif is_own(ref) and not _is_cairns(repo, ref, tip):
        survey.foreign[ref] = "was not written by cairn"
    elif soundness.holds_cairn_history(ref) and not soundness.is_whole(repo.common_dir, repo.objects, [tip]):
        lost = sorted(soundness.Remains(repo.objects).add(tip).lost)
        what = f"{text.count(len(lost), 'missing or damaged object')} ({some(lost, most=2)})"
        survey.damaged[ref] = f"has {what}" if lost else "has objects that git cannot read"


def _is_cairns(repo: Repo, ref: str, tip: str) -> bool:
    try:
        split_trailers(repo.objects.commit(tip).message, ref)
    except DamagedError:
        return False
    return True
