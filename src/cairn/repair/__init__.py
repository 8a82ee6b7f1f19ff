"""Make damaged refs whole: first get the very objects back, and only then rebuild from what is readable.

Every step can be repeated, and a journal names the refs until the last step is done, so a killed repair is finished by
the next one. Nothing here writes to a remote.
"""

import json
import shutil
from collections.abc import Collection

from cairn import backup, catchup
from cairn.base import clock
from cairn.base.errors import CairnError
from cairn.base.locks import Lock
from cairn.base.statefile import replace_file
from cairn.clone import exchanges
from cairn.git import refs, soundness, store
from cairn.git.objects import Objects
from cairn.git.repo import Repo
from cairn.git.soundness import Remains
from cairn.memory.store import Memory
from cairn.purge import purging
from cairn.repair import log, purges, sources, survey
from cairn.repair import memory as memory_repair
from cairn.repair.journal import Journal
from cairn.repair.report import Report
from cairn.repair.sources import Fetched
from cairn.workspace import Workspace


def run(workspace: Workspace) -> Report:
    if not workspace.writable:
        raise CairnError(".git is read-only here, so nothing can be repaired", "run this where it can be written")
    report = Report()
    workspace.log.index.warns_of_losses = False
    exchange = Lock(workspace.repo.state_dir / "exchange.lock", "a push, pull or repair is running in this clone")
    with exchange.held(300):
        seen: dict[str, str] = {}
        # A ref that has been mended can be the only witness of what another has lost.
        while _mend(workspace, seen, report):
            pass
    return Report(list(dict.fromkeys(report.mended)), list(dict.fromkeys(report.shortfalls)))


def _mend(workspace: Workspace, seen: dict[str, str], report: Report) -> bool:
    """Returns whether that has revealed more damage. `seen` gains each damaged ref, with its first fault."""
    journal = Journal(workspace)
    with sources.scratch_directory(workspace) as scratch:
        with workspace.locked():
            damaged = {ref: seen.setdefault(ref, cause) for ref, cause in survey.examine(workspace).damaged.items()}
            _begin(workspace, damaged, report)
            lacking = _restore_objects(workspace, damaged, sources.backups(workspace))
        # The clone's lock is never held across the network.
        needs_remotes = lacking or any(ref.startswith((refs.CONTEXT, refs.MEMORY)) for ref in journal.rebuilding())
        fetched = sources.fetch_remotes(workspace, scratch, report) if needs_remotes else []
        with workspace.locked():
            if fetched:
                donors = [*sources.backups(workspace), *(copy.repo.objects for copy in fetched)]
                lacking = _restore_objects(workspace, damaged, donors)
            for ref in lacking:
                journal.note_rebuilding(ref)
            _rebuild(workspace, damaged, fetched, report)
            for ref in damaged:
                refs.forget_reflog(workspace.repo, ref)  # moving the ref has noted its damaged commit again
            _snapshot_mended(workspace, damaged)
            if survey.examine(workspace).damaged.keys() - seen.keys():
                return True
            _finish(workspace)
    return False


def renew_backup(workspace: Workspace) -> None:
    """Make the backup equal the refs. They must be whole, and hold all that can be read in it."""
    place = sources.own_backup(workspace)
    if place is None or not workspace.config["backup"]:
        return
    with workspace.locked():
        if not sources.is_whole(place):
            shutil.rmtree(place)
        backup.mirror(workspace, force=True)


def _begin(workspace: Workspace, damaged: dict[str, str], report: Report) -> None:
    repo = workspace.repo
    journal = Journal(workspace)
    stored = refs.stored(repo)
    for ref in damaged.keys() - set(journal.begun()):
        _keep_aside(workspace, ref, stored.get(ref), damaged[ref])
        # A ref that is gone, or whole but behind, cannot be mended by getting objects back.
        tip = stored.get(ref)
        is_code = not soundness.holds_cairn_history(ref)
        lacks_objects = tip and (is_code or Remains(repo.objects).add(tip).lost)
        if lacks_objects:
            journal.note_found(ref)
        else:
            journal.note_rebuilding(ref)
    for ref in damaged:
        refs.forget_reflog(repo, ref)
        if ref in stored and stored[ref] is None:
            refs.discard(repo, ref)  # git fetches, pushes and packs nothing while this is there
    store.drop_caches(repo)
    store.drop_damaged_strays(repo)
    report.mended += [f"{pack} was damaged; what could be read in it is kept" for pack in store.mend_packs(repo)]


def _keep_aside(workspace: Workspace, ref: str, tip: str | None, cause: str) -> None:
    """Ids only. A ref to the damaged history would break git, and all that it still reaches goes into the new one."""
    now = clock.now()
    record = {"ref": ref, "commit": tip, "damage": cause, "time": clock.rfc3339(now)}
    name = f"{ref.removeprefix(refs.ROOT).replace('/', '-')}-{now}.json"
    replace_file(workspace.repo.state_dir / "damaged" / name, json.dumps(record, indent=2).encode() + b"\n")


def _restore_objects(workspace: Workspace, damaged: Collection[str], donors: list[Objects]) -> list[str]:
    """Returns the refs that still lack objects."""
    repo = workspace.repo
    tips = {ref: tip for ref, tip in refs.stored(repo).items() if tip and ref in damaged}
    while True:
        store.reopen(repo)
        for memory in workspace.memories():
            if memory.ref in damaged or refs.PENDING + memory.agent in damaged:
                sources.store_live_files(memory)
        lost = {ref: _lost_objects(repo, ref, tip, donors) for ref, tip in tips.items()}
        if not store.drop_damaged_loose(repo, {oid for oids in lost.values() for oid in oids}):
            return [ref for ref, oids in lost.items() if oids]


def _lost_objects(repo: Repo, ref: str, tip: str, donors: list[Objects]) -> Collection[str]:
    """Those that remain so after taking what the donors have. Of the code's history, only the tip is looked at."""
    if soundness.holds_cairn_history(ref):
        return Remains(repo.objects, donors).add(tip).lost
    return () if repo.objects.raw(tip) else (tip,)


def _rebuild(workspace: Workspace, damaged: dict[str, str], fetched: list[Fetched], report: Report) -> None:
    repo = workspace.repo
    rebuilding = Journal(workspace).rebuilding()
    outcomes = dict.fromkeys(damaged, "every object is back")
    memories = {memory.ref: memory for memory in workspace.memories()}
    knows_purges = purges.rebuild(workspace, report) if refs.TOMBSTONES in damaged else True
    for ref in sorted(rebuilding):
        outcomes[ref] = "rebuilt" if survey.is_own(ref) else _drop(repo, ref, memories, report)
    for ref in sorted(memories.keys() & damaged.keys()):
        memory_repair.Rebuild(workspace, memories[ref], fetched if knows_purges else [], report).run()
    if rebuilding:
        # Only now, because it tells which of a remote's snapshots this clone had.
        for remote_file in exchanges.with_every_remote(repo):
            remote_file.forget_progress()
    if refs.CONTEXT in damaged:
        searches_widely = refs.CONTEXT in rebuilding and knows_purges
        outcomes[refs.CONTEXT] += _rebuild_log(workspace, fetched, searches_widely, report)
    report.mended += [f"{ref} {cause}: {outcomes[ref]}" for ref, cause in damaged.items()]
    if rebuilding:
        report.mended.append(f"what the damaged refs held is noted in {repo.state_dir / 'damaged'}")


def _drop(repo: Repo, ref: str, memories: dict[str, Memory], report: Report) -> str:
    """For a ref that is not one of the clone's histories. Returns the outcome in words."""
    if ref.startswith(refs.RESCUE):
        report.fall_short(f"could not recover the code in {ref}")
    if ref.startswith(refs.PENDING) and (memory := memories.get(refs.MEMORY + ref.removeprefix(refs.PENDING))):
        memory_repair.abandon_update(memory, report)
    refs.discard(repo, ref)
    return "dropped, to be fetched again" if ref.startswith(refs.REMOTES) else "dropped"


def _rebuild_log(workspace: Workspace, fetched: list[Fetched], searches_widely: bool, report: Report) -> str:
    """Returns where events came from, in words."""
    log.rebuild(workspace, report)
    taken = {"its lost commits": log.take_lost(workspace), "the backup": log.take_from_backup(workspace)}
    if searches_widely:
        taken["this clone's stray objects"] = log.take_unreferenced(workspace)
        taken["a remote"] = log.take_from_remotes(workspace, fetched, report)
    log.give_up_lost(workspace, report)
    return log.describe(taken)


def _snapshot_mended(workspace: Workspace, damaged: Collection[str]) -> None:
    for memory in workspace.memories():
        if memory.ref in damaged and memory.has_directory() and memory.latest():
            with catchup.tolerated(workspace, f"{memory.agent}'s memory was not snapshotted"):
                memory.capture("auto")


def _finish(workspace: Workspace) -> None:
    tips = [tip for ref, tip in refs.stored(workspace.repo).items() if tip and survey.is_own(ref)]
    if not soundness.is_whole(workspace.repo.common_dir, workspace.repo.objects, tips):
        return  # the backup may hold what is still missing, so it stays as it is
    if workspace.purged():
        # A ref that fell back to an older commit can name purged content, and a source may have had it.
        purging.begin(workspace, {})
    renew_backup(workspace)
    Journal(workspace).close()
