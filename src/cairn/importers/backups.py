"""Take a backup's notes and memory into this clone, beside whatever it has."""

from pathlib import Path
from typing import NamedTuple

from cairn import backup, catchup
from cairn.backup import Backup
from cairn.base import clock
from cairn.base.errors import CairnError, NotFoundError
from cairn.base.statefile import replace_file
from cairn.clone import config, tombstones
from cairn.context import batches
from cairn.git import refs, transport
from cairn.git.records import Files
from cairn.memory import merge, notation, record
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.purge import purging
from cairn.workspace import Workspace

_FETCHED = f"{refs.REMOTES}backup.tmp/"


class Adopted(NamedTuple):
    events: int
    snapshots: int


def choose(workspace: Workspace, name: str | None) -> Backup:
    candidates = _named(name) if name else _likeliest(workspace)
    if not candidates:
        raise NotFoundError(
            f"no backup matches {name or 'this project'}", "`cairn import backup --list` shows them all"
        )
    if len(candidates) > 1:
        listed = ", ".join(f"{source.path.stem} ({source.clone}, {clock.age(source.time)})" for source in candidates)
        raise CairnError(f"several backups match: {listed}", "name one of them")
    return candidates[0]


def _named(name: str) -> list[Backup]:
    """By the start of an id, or by a path."""
    path = Path(name).absolute()
    return [source for source in backup.everything() if source.path.stem.startswith(name) or source.path == path]


def _likeliest(workspace: Workspace) -> list[Backup]:
    """Those of this project's deleted clones; failing that of its other clones; failing that this clone's own."""
    if matching := backup.matching(workspace):
        return [source for source in matching if source.is_orphaned(workspace)] or matching
    own = backup.find_own(workspace)
    return [own] if own else []


def adopt(workspace: Workspace, source: Backup) -> Adopted:
    repo = workspace.repo
    with workspace.locked():
        _take_settings(workspace, source.path)
        transport.fetch(repo, str(source.path), refs.ROOT, _FETCHED, trusted=True)
        try:
            theirs = tombstones.stones(repo, repo.tip(_FETCHED + "tombstones"))
            ours = tombstones.local_stones(repo)
            for memory in workspace.memories():
                memory.keeper.expect_snapshots(purged_of=theirs)
            # What either side has purged and the other has not.
            if stones := {path: (theirs | ours)[path] for path in theirs.keys() ^ ours.keys()}:
                purging.begin(workspace, stones)
            events = _take_events(workspace, source)
            snapshots = sum(_take_memory(memory, source) for memory in workspace.memories())
        finally:
            for ref in repo.refs(_FETCHED):
                refs.delete(repo, ref)
        backup.note_adopted(workspace, source)
        # This clone now has all that the backup has, so its own may be overwritten.
        backup.mirror(workspace, force=source.path == backup.own(workspace))
        if ours.keys() - theirs.keys():
            backup.replace(workspace)  # which deletes the adopted one, with the purged content in it
    return Adopted(events, snapshots)


def _take_settings(workspace: Workspace, source: Path) -> None:
    state_dir = workspace.repo.state_dir
    for name in backup.SETTINGS_FILES:
        if (source / f"cairn-{name}").exists() and not (state_dir / name).exists():
            replace_file(state_dir / name, (source / f"cairn-{name}").read_bytes(), 0o600)
    for pattern in config.private_patterns_in(source / "cairn-config.yaml"):
        workspace.config.set("private", pattern)
    for memory in workspace.memories():
        if kept := _record_in(source, memory):
            with memory.keeper.editing() as own:
                if kept.id != own.id:
                    own.absorb(kept)
                if kept.directory and kept.directory != own.directory:
                    memory.steps.note_directory(Path(kept.directory))  # what is still there was not deleted


def _record_in(source: Path, memory: Memory) -> record.Record | None:
    return record.load(source / f"cairn-{record.copy_name(memory.agent)}")


def _take_events(workspace: Workspace, source: Backup) -> int:
    repo = workspace.repo
    files = batches.all_in(repo, batches.tree_of(repo, repo.tip(_FETCHED + "context"), str(source.path)))
    return workspace.log.adopt(batches.read(repo, files, lambda damage: workspace.warn(damage.cause)))


def _take_memory(memory: Memory, source: Backup) -> int:
    """Returns how many snapshots were new."""
    theirs = History(memory.repo, memory.repo.tip(f"{_FETCHED}memory/{memory.agent}"), str(source.path))
    new_ids = {snapshot.id for snapshot in theirs.listing()} - memory.history().by_id.keys()
    if theirs.tip is None or not new_ids:
        return 0
    if memory.latest():
        _join(memory, source, theirs, theirs.tip)
    else:
        refs.point(memory.repo, memory.ref, theirs.tip.commit)
    with catchup.tolerated(memory.project, "the memory directory was not filled"):
        if memory.has_directory() and not memory.fill():
            memory.capture("auto")
    return len(new_ids)


def _join(memory: Memory, source: Backup, theirs: History, their_tip: Snapshot) -> None:
    is_placed = memory.has_directory()
    has_live_files = is_placed and memory.capture("auto") is not None
    local = memory.files(memory.history().tip)
    _hold_what_comes_back(memory, source, their_tip, local if has_live_files else {})
    # With no base nothing reads as deleted, and differing versions are both kept.
    files = merge.merge(memory.repo, {}, memory.files(their_tip), local).files
    draft = memory.draft("import")._replace(file_times=theirs.file_times(their_tip, files.keys() - local.keys()))
    if is_placed:
        memory.install(draft, local if has_live_files else {}, files, their_tip)
    else:
        memory.append(draft, files, (their_tip.commit,))


def _hold_what_comes_back(memory: Memory, source: Backup, their_tip: Snapshot, live: Files) -> None:
    """The backup's version of a file that differs here may have text that was deleted since."""
    theirs = memory.files(their_tip)
    unchanged = {path: entry for path, entry in live.items() if path == notation.INDEX or theirs.get(path) == entry}
    kept = _record_in(source.path, memory)
    memory.keeper.hold_vanished(their_tip, unchanged, [Path(kept.directory)] if kept and kept.directory else [])
