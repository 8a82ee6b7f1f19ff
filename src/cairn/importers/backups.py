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
from cairn.memory import merge, record
from cairn.memory.snapshots import History
from cairn.memory.store import Memory
from cairn.purge import purging
from cairn.workspace import Workspace

_FETCHED = f"{refs.REMOTES}backup.tmp/"


class Adopted(NamedTuple):
    events: int
    snapshots: int


def choose(workspace: Workspace, name: str | None) -> Backup:
    if name:
        found = [
            each
            for each in backup.everything()
            if each.path.stem.startswith(name) or each.path == Path(name).absolute()
        ]
    else:
        found = backup.matching(workspace)
        found = [
            each for each in found if not Path(each.clone).exists() or each.clone == str(workspace.repo.root)
        ] or found
    if not found and not name and (own := backup.find_own(workspace)):
        found = [own]
    if not found:
        raise NotFoundError(
            f"no backup matches {name or 'this project'}", "`cairn import backup --list` shows them all"
        )
    if len(found) > 1:
        listed = ", ".join(f"{each.path.stem} ({each.clone}, {clock.age(each.time)})" for each in found)
        raise CairnError(f"several backups match: {listed}", "name one of them")
    return found[0]


def adopt(workspace: Workspace, source: Backup) -> Adopted:
    repo = workspace.repo
    with workspace.locked():
        _take_settings(workspace, source.path)
        transport.fetch(repo, str(source.path), refs.ROOT, _FETCHED, trusted=True)
        try:
            theirs, ours = tombstones.stones(repo, repo.tip(_FETCHED + "tombstones")), tombstones.local_stones(repo)
            # What either side has purged and the other has not.
            if stones := {path: (theirs | ours)[path] for path in theirs.keys() ^ ours.keys()}:
                purging.begin(workspace, stones)
            tree = batches.tree_of(repo, repo.tip(_FETCHED + "context"), str(source.path))
            events = workspace.log.adopt(
                batches.read(repo, batches.all_in(repo, tree), lambda damage: workspace.warn(damage.cause))
            )
            snapshots = sum(
                _take_memory(memory, History(repo, repo.tip(f"{_FETCHED}memory/{memory.agent}"), str(source.path)))
                for memory in workspace.memories()
            )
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
        if kept := record.load(source / f"cairn-{record.copy_name(memory.agent)}"):
            with memory.keeper.editing() as own:
                if kept.id != own.id:
                    own.absorb(kept)


def _take_memory(memory: Memory, theirs: History) -> int:
    new = len({each.id for each in theirs.listing()} - memory.history().by_id.keys())
    if theirs.tip is None or not new:
        return 0
    placed = memory.has_directory()
    if not memory.latest():
        refs.point(memory.repo, memory.ref, theirs.tip.commit)
    else:
        captured = placed and memory.capture("auto")
        ours = memory.history()
        local = memory.files(ours.tip)
        # With no base nothing reads as deleted, and differing versions are both kept.
        files = merge.merge(memory.repo, {}, memory.files(theirs.tip), local).files
        draft = memory.draft("import")._replace(file_times=theirs.file_times(theirs.tip, files.keys() - local.keys()))
        if placed:
            memory.install(draft, local if captured else {}, files, theirs.tip)
        else:
            memory.append(draft, files, (theirs.tip.commit,))
    with catchup.tolerated(memory.project, "the memory directory was not filled"):
        if placed and not memory.fill():
            memory.capture("auto")
    return new
