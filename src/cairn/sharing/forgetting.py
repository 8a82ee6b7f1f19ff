"""Hide a note, or purge a note or a memory file from all history."""

from cairn import tombstones
from cairn.capture import purging
from cairn.context.events import Event
from cairn.context.log import Query
from cairn.errors import CairnError, NotFoundError
from cairn.git import refs
from cairn.git.records import Files
from cairn.memory import merge, notation, scrub
from cairn.memory.privacy import Privacy
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.tombstones import Purged
from cairn.workspace import Workspace


def with_copies(workspace: Workspace, note: Event) -> list[Event]:
    """The note, the notes that a restore or a checkpoint copied its text to or from, and what closed any of them."""
    log, root = workspace.log, note.word("copy") or note.id
    related = [*log.get([root]).values(), *log.tagged(f"copy:{root}")]
    if note.kind in ("request", "plan"):  # one record can give both
        related += log.select(
            Query(("request", "plan"), session=note.session, since=note.time - 2, until=note.time + 2)
        )
    found = {each.id: each for each in (note, *related)}
    closings = workspace.log.select(Query(("done", "dropped"), since=min(each.time for each in found.values())))
    return [*found.values(), *(each for each in closings if each.replaces[:1] and each.replaces[0] in found)]


def hide(workspace: Workspace, note: Event) -> None:
    targets = tuple(each.id for each in with_copies(workspace, note))
    workspace.log.record([workspace.event("forget")._replace(replaces=targets, private=note.private)])


def purge_note(workspace: Workspace, note: Event) -> None:
    doomed = with_copies(workspace, note)
    stones: Files = {}
    for private in (False, True):
        ids = frozenset(each.id for each in doomed if each.private == private)
        stones |= tombstones.carve(workspace.repo, Purged(events=ids), private)
    purging.begin(workspace, stones)


def versions_of(memory: Memory, path: str) -> list[tuple[Snapshot | None, Purged]]:
    """Every version of a file and of its index lines: live, in the history, and on each remote as last seen."""
    if notation.is_index(path):
        raise CairnError(f"{path} is the index of all the other files", "purge the file whose line should go")
    repo = memory.repo
    tips = [commit for ref, commit in repo.refs(refs.ROOT).items() if ref.endswith(f"/memory/{memory.agent}")]
    snapshots = {each.commit: each for tip in tips for each in History(repo, tip, memory.ref).by_commit.values()}
    trees = [(each, memory.files(each)) for each in snapshots.values()]
    names = _earlier_names(memory, snapshots, path)
    found: list[tuple[Snapshot | None, Purged]] = []
    for snapshot, files in [*trees, *([(None, memory.live_files())] if memory.has_directory() else [])]:
        doomed = {name: entry for name, entry in files.items() if names & {name, merge.original_of(name)}}
        if purged := scrub.describe(repo, files, doomed, names):
            found.append((snapshot, purged))
    if not any(purged.blobs for _, purged in found):
        raise NotFoundError(
            f"no snapshot has anything in a memory file {path}", "`cairn recall memory show ID` lists one's files"
        )
    return found


def _earlier_names(memory: Memory, snapshots: dict[str, Snapshot], path: str) -> set[str]:
    privacy, renames = Privacy(memory.project), set[tuple[str, str]]()
    for snapshot in (each for each in snapshots.values() if len(each.parents) == 1):
        changed = list(memory.repo.objects.diff(snapshots[snapshot.parents[0]].tree, snapshot.tree))
        gone = [(name, old) for name, old, new in changed if old and not new]
        came = [(name, new) for name, old, new in changed if new and not old]
        renames |= {
            (before, after) for before, old in gone[:50] for after, new in came[:50] if privacy.resembles(old, new)
        }
    names = {path}
    while earlier := {before for before, after in renames if after in names} - names:
        names |= earlier
    for name in sorted(names - {path}):
        memory.project.warn(f"{path} was once {name}, whose versions go too")
    return names


def purge_file(workspace: Workspace, versions: list[tuple[Snapshot | None, Purged]]) -> None:
    purging.begin(workspace, purging.bury(workspace, versions))
