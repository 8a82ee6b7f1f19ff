"""Make this clone agree with its tombstones. It is idempotent, so catch-up finishes a purge that was killed."""

import contextlib
import posixpath
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cairn import backup, hosts
from cairn.base import limits, text
from cairn.base.errors import CairnError, DamagedError
from cairn.base.statefile import StateFile
from cairn.clone import tombstones
from cairn.clone.tombstones import Purged
from cairn.git import history, packing, refs, sweep
from cairn.git.records import Files, split_trailers
from cairn.git.repo import Repo
from cairn.memory import notation, scrub, snapshots
from cairn.purge import log_scrub, pending, purging_memory
from cairn.purge.purging_memory import Outcome
from cairn.workspace import Workspace

_TRACKING_BRANCH = r"refs/remotes/.+/cairn/(shared|personal)/(context|tombstones|memory/[^/]+)"
# In a batch's text: the id of an event that is not a stub, or of the one that it is a copy of.
_EVENT_ID = r'^\{"id": ?"(\w{32})", ?"kind": ?"(?!stub)|"copy": ?"(\w{32})"'


class _Move(NamedTuple):
    """How a tracking ref was rewritten here."""

    from_: str
    to: str


def _moves_file(workspace: Workspace) -> StateFile[dict[str, _Move]]:
    return workspace.state("scrubbed", dict[str, _Move])


def begin(workspace: Workspace, stones: Files, replaced_tips: Iterable[str] = ()) -> Outcome:
    """Add tombstones and enforce them. `replaced_tips` are what a fetch has just moved the tracking refs from."""
    with workspace.locked():
        for memory in workspace.memories():
            # So that a version which the purge does not list is in a snapshot before its index line goes.
            with contextlib.suppress(CairnError, OSError):
                if memory.latest():
                    memory.capture("auto")
        known = tombstones.local_stones(workspace.repo)
        _note_progress(workspace, compared=stones, unheard=stones.keys() - known.keys(), tips=replaced_tips)
        tombstones.add(workspace.repo, stones)
        return enforce(workspace)


def enforce(workspace: Workspace) -> Outcome:
    repo = workspace.repo
    with workspace.locked():
        for memory in workspace.memories():
            memory.recover()
        own = repo.refs(refs.ROOT)
        branches = tracking_branches(repo)
        progress = _note_progress(workspace, tips=[*own.values(), *branches.values()])
        outcome, unmasked = purging_memory.settle(workspace, own, _stones(repo, progress.compared))
        unheard = _stones(repo, progress.unheard)
        for memory in workspace.memories():
            outcome.removed.extend(purging_memory.clean_directory(memory, unheard, unmasked))
        _rewrite(workspace, own, tombstones.read(repo, unheard).joined(unmasked))
        for ref in branches:
            refs.delete(repo, ref)
            (repo.common_dir / "logs" / ref).unlink(missing_ok=True)
        _clear_caches(workspace)
        _delete_objects(workspace, progress.tips)
        _replace_backup(workspace, progress.unheard)
        pending.file(workspace).delete()
        return outcome


def _delete_objects(workspace: Workspace, old_tips: Iterable[str]) -> None:
    repo = workspace.repo
    doomed = sweep.reached_from(repo, old_tips) | set(_strays(repo, workspace.purged()))
    if not sweep.delete_unreachable(repo, doomed - _in_use(repo)):
        workspace.warn(
            "packed copies of the purged content stay on this disk until `git gc --prune=now`, "
            "which passes over a pack with a .keep file"
        )


def _in_use(repo: Repo) -> set[str]:
    return sweep.reached_from(repo, repo.refs(refs.ROOT).values())


def _replace_backup(workspace: Workspace, unheard: Collection[str]) -> None:
    backup.replace(workspace)
    for earlier in backup.lacking(workspace, unheard):
        workspace.warn(
            f"the backup {earlier.path} of an earlier clone may still hold what was purged; "
            f"`cairn import backup {earlier.path.stem}` takes the rest of it in and deletes it"
        )


def scrub_fetched(workspace: Workspace, tracking: str, arrived: set[Path]) -> Outcome:
    """A fetch brought back what was purged here. The rest of the clone is clean, so only what `arrived` has to go."""
    repo = workspace.repo
    with workspace.locked():
        if pending.due(workspace):
            return enforce(workspace)
        fetched = repo.refs(tracking)
        _note_progress(workspace, tips=fetched.values())
        outcome, _ = purging_memory.settle(workspace, fetched, {})
        _rewrite(workspace, fetched, Purged())
        doomed = sweep.reached_from(repo, fetched.values()) - _in_use(repo)
        shutil.rmtree(repo.common_dir / "logs" / tracking, ignore_errors=True)
        if not repo.uses_reftable and sweep.delete_from(repo, arrived, doomed):
            pending.file(workspace).delete()
        else:
            enforce(workspace)
        return outcome


def unscrubbed_tips(workspace: Workspace, tips: dict[str, str]) -> dict[str, str]:
    """Tracking refs as their remote has them: a purge that is not pushed yet has rewritten only this side."""
    moves = _moves_file(workspace).read()
    return {ref: _before_move(moves.get(ref), tip) for ref, tip in tips.items()}


def _before_move(move: _Move | None, tip: str) -> str:
    return move.from_ if move and move.to == tip else tip


def forget_unscrubbed_tips(workspace: Workspace, tracking: str) -> None:
    state = _moves_file(workspace)
    if any(ref.startswith(tracking) for ref in state.read()):
        with workspace.locked():
            state.write({ref: move for ref, move in state.read().items() if not ref.startswith(tracking)})


def rewritten(repo: Repo, ref: str, tip: str, purged: Purged, unheard: Purged) -> str:
    """Only the refs that this version knows: nothing else on a remote has been validated."""
    if any(ref.endswith(f"/memory/{agent}") for agent in hosts.NAMES):
        return scrub.rewrite(repo, tip, purged, unheard, ref)
    if ref == refs.CONTEXT or (ref.startswith(refs.REMOTES) and ref.endswith("/context")):
        return log_scrub.rewrite(repo, tip, purged.events, ref)
    return tip


def _rewrite(workspace: Workspace, names: Iterable[str], unheard_here: Purged) -> None:
    for ref in names:
        if not ref.startswith(refs.RESCUE):
            refs.update(workspace.repo, ref, partial(_scrubbed_tip, workspace, ref, unheard_here))


def _scrubbed_tip(workspace: Workspace, ref: str, unheard: Purged, tip: str | None) -> str | None:
    if tip is None:
        return None
    if ref.startswith(refs.REMOTES) and "/memory/" in ref:
        unheard = _unheard_by_remote(workspace.repo, ref, tip)
    scrubbed = rewritten(workspace.repo, ref, tip, workspace.purged(), unheard)
    if scrubbed != tip and ref.startswith(refs.REMOTES):
        moves = _moves_file(workspace)
        moves.set(ref, _Move(from_=_before_move(moves.read().get(ref), tip), to=scrubbed))
    return scrubbed


def _unheard_by_remote(repo: Repo, ref: str, tip: str) -> Purged:
    if posixpath.basename(ref) not in hosts.NAMES:
        return Purged()
    tracking, _, _ = ref.rpartition("/memory/")
    theirs = tombstones.stones(repo, repo.tip(f"{tracking}/tombstones"))
    is_personal = snapshots.at(repo, tip, ref).published != "team"
    return tombstones.read(repo, tombstones.unsent(tombstones.local_stones(repo), theirs, is_personal))


def _note_progress(
    workspace: Workspace, compared: Iterable[str] = (), unheard: Iterable[str] = (), tips: Iterable[str] = ()
) -> pending.Progress:
    """Together with what a purge that was killed had noted."""
    state = pending.file(workspace)
    earlier = state.read()
    progress = pending.Progress((*compared, *earlier.compared), (*unheard, *earlier.unheard), (*tips, *earlier.tips))
    state.write(progress)
    return progress


def _stones(repo: Repo, paths: Collection[str]) -> Files:
    return {path: entry for path, entry in tombstones.local_stones(repo).items() if path in paths}


def tracking_branches(repo: Repo) -> dict[str, str]:
    """With the branch transport, git keeps copies of the old history. A code branch may have a like name."""
    named = {ref: tip for ref, tip in repo.refs("refs/remotes/").items() if re.fullmatch(_TRACKING_BRANCH, ref)}
    commits = history.lookup(repo, named.values())
    branches = {}
    for ref, tip in named.items():
        with contextlib.suppress(DamagedError):
            split_trailers(commits[tip].message, ref)
            branches[ref] = tip
    return branches


def _clear_caches(workspace: Workspace) -> None:
    repo = workspace.repo
    workspace.log.index.delete()
    # Reading the transcripts again adds nothing, and their saved state can hold a turn's last words.
    shutil.rmtree(repo.state_dir / "transcripts", ignore_errors=True)
    shutil.rmtree(repo.state_dir / "repair.tmp", ignore_errors=True)  # what a killed repair had fetched
    shutil.rmtree(repo.state_dir / packing.SCRATCH, ignore_errors=True)
    shutil.rmtree(repo.common_dir / "logs" / refs.ROOT, ignore_errors=True)
    if repo.uses_reftable:
        for ref in repo.refs(refs.ROOT):
            refs.forget_reflog(repo, ref)


def _strays(repo: Repo, purged: Purged) -> Iterator[str]:
    """Copies that no ref holds any more: from a dry run, a push that failed, or a remote's earlier history."""
    unreachable = sweep.unreachable(repo)
    for oid in unreachable.blobs:
        if oid in purged.contents or _has_purged_text(repo, oid, purged):
            yield oid
    if unreachable.blobs and purged.versions:
        yield from unreachable.blobs.intersection(_purged_in_stray_snapshots(repo, unreachable.commits, purged))


def _purged_in_stray_snapshots(repo: Repo, commits: list[str], purged: Purged) -> Iterator[str]:
    """A tombstone knows a short file only together with its path.

    A view's file goes by its name alone: a dry run may have masked it with a key that was not kept.
    """
    for commit in commits:
        with contextlib.suppress(CairnError):  # one of the user's, or one that an earlier purge left incomplete
            snapshot = snapshots.at(repo, commit, commit)
            for path, entry in repo.objects.files(snapshot.tree).items():
                is_named = snapshot.published and tombstones.digest(path) in purged.names
                if is_named or purged.has_version(path, entry.oid):
                    yield entry.oid


def _has_purged_text(repo: Repo, blob: str, purged: Purged) -> bool:
    if repo.objects.size(blob) > limits.BATCH_BYTES:
        return False
    content = text.as_text(repo.objects.blob(blob))
    if not content:
        return False
    ids = (own or copied for own, copied in re.findall(_EVENT_ID, content, re.MULTILINE))
    if not purged.events.isdisjoint(ids):
        return True
    return bool(purged.lines) and not purged.lines.isdisjoint(map(tombstones.digest, notation.entries(content)))
