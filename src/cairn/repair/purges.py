"""Rebuild the tombstones. They come first, because everything else that is recovered is checked against them."""

from cairn.base.errors import DamagedError
from cairn.clone import tombstones
from cairn.git import history, refs, soundness, store
from cairn.git.records import Files
from cairn.git.repo import Repo
from cairn.git.soundness import Remains
from cairn.repair import sources
from cairn.repair.report import Report
from cairn.workspace import Workspace


def rebuild(workspace: Workspace, report: Report) -> bool:
    """Returns whether every purge is known again."""
    repo = workspace.repo
    place = sources.own_backup(workspace)
    stored = refs.stored(repo)
    tip = stored.get(refs.TOMBSTONES)
    backed_up = sources.backup_tips(place).get(refs.TOMBSTONES)
    tracked = [oid for ref, oid in stored.items() if ref.startswith(refs.REMOTES) and ref.endswith("/tombstones")]
    remains = Remains(repo.objects, sources.backups(workspace))
    for commit in filter(None, (tip, backed_up, *tracked)):
        remains.add(commit)
    stones = remains.files
    if not backed_up:
        stones = _unreferenced(workspace) | stones
    complete = _misses_none(repo, remains, stones, tip, backed_up)
    is_whole = tip is not None and not Remains(repo.objects).add(tip).lost
    if rebuilt := tombstones.commit_on(repo, tip if is_whole else None, stones):
        refs.point(repo, refs.TOMBSTONES, rebuilt)
    elif not is_whole:
        refs.discard(repo, refs.TOMBSTONES)
    if not complete:
        report.fall_short(
            "the record of a purge may be lost, so no notes or snapshots were taken from a remote",
            "if a pull brings back something that you purged, purge it again",
        )
    return complete


def _misses_none(repo: Repo, remains: Remains, stones: Files, tip: str | None, backed_up: str | None) -> bool:
    if tip in remains.commits:
        at_tip, holes = soundness.readable_files(repo.objects, remains.commits[tip].tree)
        return not holes and at_tip.keys() <= stones.keys()
    # A purge ends by renewing the backup, so that one misses none.
    return backed_up in remains.commits and not remains.lost.keys() - {tip}


def _unreferenced(workspace: Workspace) -> Files:
    """What this user's own commits added. Others can be left from a fetch that was refused."""
    repo = workspace.repo
    stones: Files = {}
    for oid in store.unreferenced(repo, "commit"):
        try:
            commit = repo.objects.commit(oid)
            if history.subject(commit) != "Purge" or commit.author != repo.author:
                continue
            has_parent = commit.parents and repo.objects.raw(commit.parents[0])
            inherited = tombstones.stones(repo, commit.parents[0]) if has_parent else {}
            added = {path: entry for path, entry in tombstones.stones(repo, oid).items() if path not in inherited}
            tombstones.read(repo, added)
        except DamagedError:
            continue
        stones |= added
    return stones
