"""Delete what cairn has stored for a clone. What keeps transcripts and memory files private stays, and has no text."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from cairn import backup
from cairn.base import limits, text
from cairn.base.errors import CairnError
from cairn.base.locks import Lock
from cairn.clone import departure
from cairn.context import batches, kinds, queue
from cairn.git import records, refs, sweep, worktree
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.purge import purging
from cairn.workspace import Workspace

_LOCKS = ("sync", "distill", "exchange")  # in the order in which others take them, and all before the clone's
_LOCK_SECONDS = 60
_BATCH = re.compile(rb'\{"id": ?"[0-9a-f]{32}", ?"kind": ?"\w+", ?"time":')


def only_here(workspace: Workspace) -> list[str]:
    """What no remote had when it was last seen. Damaged data can be deleted too."""
    if not workspace.in_use:
        return []
    try:
        return [*_events_only_here(workspace), *_memory_only_here(workspace), *_code_only_here(workspace)]
    except CairnError as error:
        return [f"cannot tell what exists only here, because {error.cause}"]


def _events_only_here(workspace: Workspace) -> Iterator[str]:
    repo = workspace.repo
    elsewhere = workspace.log.forgotten_ids()
    for ref, tip in repo.refs(refs.REMOTES).items():
        if ref.endswith("/context"):
            published = batches.read(repo, batches.all_in(repo, batches.tree_of(repo, tip, ref)), lambda _: None)
            elsewhere.update(event.id for event in published if not event.abridged)
    here = [event for event in workspace.log.everything() if event.id not in elsewhere and not event.received]
    notes = [event for event in here if event.kind in kinds.NOTES and not event.captured]
    if unpushed := sum(not note.private for note in notes):
        yield f"only here: {text.count(unpushed, 'unpushed note')}"
    if private := sum(note.private for note in notes):
        yield f"only here: {text.count(private, 'private note')}"
    if sessions := {event.session for event in here if event.captured and event.kind == "request"}:
        yield f"only here: the full record of {text.count(len(sessions), 'session')}"


def _memory_only_here(workspace: Workspace) -> Iterator[str]:
    for memory in workspace.memories():
        if memory.latest() is None:
            continue
        if unpushed := _snapshots_only_here(memory):
            yield f"only here: {text.count(len(unpushed), 'snapshot')} of {memory.agent}'s memory"
        for path in sorted(memory.keeper.rules().standing()):
            yield f"only here: the history of the held memory file {path}"


def _code_only_here(workspace: Workspace) -> Iterator[str]:
    if rescued := workspace.repo.refs(refs.RESCUE):
        yield f"only here: the code that did not land, at {text.count(len(rescued), 'rescue ref')}"


def _snapshots_only_here(memory: Memory) -> list[Snapshot]:
    elsewhere: set[str | None] = set()
    for ref, tip in memory.repo.refs(refs.REMOTES).items():
        if ref.endswith(f"/memory/{memory.agent}"):
            for published in History(memory.repo, tip, ref).by_commit.values():
                elsewhere |= {published.id, published.view_of}
    own = [snapshot for snapshot in memory.history().listing() if snapshot.is_made_here and snapshot.reason != "pull"]
    return [snapshot for snapshot in own if elsewhere.isdisjoint((snapshot.id, snapshot.local_name))]


def delete_data(workspace: Workspace) -> None:
    """Run it again after a crash: what is left is found without the refs."""
    repo = workspace.repo
    if not workspace.in_use and not queue.files(repo):
        return
    with ExitStack() as stack:
        stack.callback(os.close, departure.begin(str(repo.state_dir)))
        for name in _LOCKS:
            lock = Lock(repo.state_dir / f"{name}.lock", "another cairn process is working in this clone")
            stack.enter_context(lock.held(_LOCK_SECONDS))
        stack.enter_context(workspace.locked(_LOCK_SECONDS))
        workspace.silence.mend_copies()
        workspace.close()
        backup.delete_own(workspace)
        _delete_history(workspace)
        for root in worktree.present(repo):
            _delete_queue(workspace, root / queue.NAME)
        for git_dir in (repo.common_dir, *repo.common_dir.glob("worktrees/*")):
            for name in ("cairn-harness.lock", "cairn-harness-run.json"):
                (git_dir / name).unlink(missing_ok=True)
        shutil.rmtree(repo.state_dir)
    if any(repo.kept_dir.glob("*")):
        workspace.warn(f"the files that the harness kept out of commits stay in {repo.kept_dir}, and may hold secrets")


def _delete_history(workspace: Workspace) -> None:
    repo = workspace.repo
    doomed_refs = repo.refs(refs.ROOT) | purging.tracking_branches(repo)
    # A rescue ref is cairn's name for the user's own commits, which are left to git.
    tips = [tip for ref, tip in doomed_refs.items() if not ref.startswith(refs.RESCUE)]
    for ref in doomed_refs:
        refs.forget_reflog(repo, ref)
        refs.delete(repo, ref)
    for place in (repo.common_dir / refs.ROOT, repo.common_dir / "logs" / refs.ROOT):
        shutil.rmtree(place, ignore_errors=True)
    unreachable = sweep.unreachable(repo)
    doomed = sweep.reached_from(repo, tips) | set(_stray_blobs(workspace, unreachable.blobs))
    doomed |= sweep.held_by(repo, [oid for oid in unreachable.commits if _is_cairns(workspace, oid)])
    # What a commit of the user's shares with cairn stays, be that commit reachable or not.
    doomed -= sweep.held_by(repo, set(unreachable.commits).difference(doomed))
    if not sweep.delete_unreachable(repo, doomed):
        workspace.warn("packed copies stay until `git gc --prune=now`, which passes over a pack with a .keep file")


def _is_cairns(workspace: Workspace, commit: str) -> bool:
    try:
        return records.is_cairns(workspace.repo.objects.commit(commit))
    except CairnError:
        return False


def _stray_blobs(workspace: Workspace, blobs: set[str]) -> Iterator[str]:
    """Those that never got into a commit: batches of a write that failed, and memory files that were only looked at."""
    objects = workspace.repo.objects
    for memory in workspace.memories():
        for path in memory.scan().files:
            yield from blobs & {records.blob_id((memory.directory / path).read_bytes())}
    for oid in blobs:
        if objects.size(oid) <= limits.BATCH_BYTES and _BATCH.match(objects.blob(oid)):
            yield oid


def _delete_queue(workspace: Workspace, folder: Path) -> None:
    if folder.is_symlink() or not folder.is_dir():
        return
    for path in folder.iterdir():
        is_ours = path.suffix in (".jsonl", ".damaged") or path.name == ".gitignore"
        if is_ours and not worktree.is_tracked(workspace.repo, path):
            path.unlink()
    if not any(folder.iterdir()):
        folder.rmdir()
