"""Rebuild the log. It is a set of events, so the new one is the union of all that can be read."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cairn.base import limits, text
from cairn.base.errors import CairnError, LocalDamageError
from cairn.clone import tombstones
from cairn.context import batches, events, log_size, losses
from cairn.context.events import Event
from cairn.context.index import salvage
from cairn.git import census, refs, soundness, store
from cairn.git.objects import Objects
from cairn.git.records import Entry, Files
from cairn.git.repo import Repo
from cairn.git.soundness import Remains
from cairn.repair import sources
from cairn.repair.report import Report, some
from cairn.repair.sources import Fetched
from cairn.sharing import log_sync
from cairn.sharing.remote import CONTEXT, TOMBSTONES
from cairn.workspace import Workspace

_START_OF_A_BATCH = b'{"id":"'


class _Copy(NamedTuple):
    """A remote's log, in a repository that has it under a tracking name."""

    repo: Repo
    tracking: str
    origin: str


def rebuild(workspace: Workspace, report: Report) -> None:
    """Make the ref whole with what it and the index hold. Both go into one commit, as the index follows the ref."""
    repo = workspace.repo
    tip = repo.tip(refs.CONTEXT)
    if tip:
        _report_holes(workspace, tip, report)

    def build(current: str | None) -> str | None:
        remains = Remains(repo.objects).add(current) if current else Remains(repo.objects)
        from_index, _ = batches.write(repo, _only_in_index(workspace, remains.files))
        if not remains.lost:
            return batches.commit_on(repo, current, from_index, refs.CONTEXT) if from_index else None
        return batches.commit_on(repo, None, remains.files | from_index, refs.CONTEXT)

    if refs.update(repo, refs.CONTEXT, build) != tip or salvage.tip(workspace) != tip:
        workspace.log.index.discard()


def _report_holes(workspace: Workspace, tip: str, report: Report) -> None:
    """Older commits are only copies, so only what the tip lacks can be a loss."""
    objects = workspace.repo.objects
    if objects.raw(tip):
        files, holes = soundness.readable_files(objects, objects.commit(tip).tree)
        holes += [path for path, entry in files.items() if not objects.raw(entry.oid)]
    else:
        holes = [""]
    if pictures := [path for path in holes if path and not path.startswith(f"{batches.FOLDER}/")]:
        report.fall_short(f"could not recover {some(pictures)} in the log")
    is_indexed = salvage.tip(workspace) == tip and salvage.is_whole(workspace)
    lost = [path or "its last commit" for path in holes if path not in pictures]
    if lost and not is_indexed:
        report.fall_short(f"could not read {some(lost)} in the log, so events that had no other copy are lost")


def _only_in_index(workspace: Workspace, files: Files) -> Iterator[Event]:
    """`Log.lacking` cannot be asked, because it answers from these very rows."""
    ranks = log_sync.best_ranks(_events_in(workspace.repo.objects, files))
    purged = workspace.purged().events
    for row in salvage.readable_events(workspace):
        event = row.stub() if row.is_among(purged) else row
        if event.rank > ranks.get(event.id, -1):
            yield event


def take_lost(workspace: Workspace) -> int:
    """From the commits that the ref fell back from, and the copies that the index left when it noticed."""
    objects = workspace.repo.objects
    taken = 0
    for loss in losses.recorded(workspace.repo):
        files = Remains(objects).add(loss.tip).files
        files |= {f"{batches.FOLDER}/{oid}.jsonl": Entry(oid) for oid in loss.batches if objects.raw(oid)}
        taken += _adopt(workspace, _events_in(objects, files), objects)
    return taken


def give_up_lost(workspace: Workspace, report: Report) -> None:
    """After every source has been tried."""
    if lost := sorted(workspace.log.index.lost_events() - workspace.purged().events):
        names = some([event_id[:7] for event_id in lost])
        report.fall_short(f"could not recover {text.count(len(lost), 'event')} that the log had lost ({names})")
    for loss in losses.recorded(workspace.repo):
        losses.forget(workspace.repo, loss)


def take_from_backup(workspace: Workspace) -> int:
    place = sources.own_backup(workspace)
    objects = sources.open_backup(place)
    tip = sources.backup_tips(place).get(refs.CONTEXT)
    if objects is None or tip is None:
        return 0
    return _adopt(workspace, _events_in(objects, Remains(objects).add(tip).files), objects)


def take_unreferenced(workspace: Workspace) -> int:
    """Batches that lost the tree or the commit above them, and are still in the object store."""
    repo = workspace.repo
    tips = repo.refs(refs.ROOT).values()
    return workspace.log.adopt(
        event for oid in store.unreferenced(repo, "blob", tips) for event in _if_written_here(workspace, oid)
    )


def _if_written_here(workspace: Workspace, oid: str) -> list[Event]:
    """A stray batch can also come from a fetch that was refused, or be an export from another project."""
    repo = workspace.repo
    try:
        if repo.objects.size(oid) > limits.BATCH_BYTES:
            return []
        data = repo.objects.blob(oid)
        if not data.startswith(_START_OF_A_BATCH):
            return []
        batch = [events.from_line(line) for line in data.splitlines()]
    except (LocalDamageError, ValueError):
        return []
    heads = {event.head for event in batch if event.author == repo.author}
    return batch if any(head is None or repo.objects.raw(head) for head in heads) else []


def take_from_remotes(workspace: Workspace, fetched: list[Fetched], report: Report) -> int:
    """From each as it is now, and as it was last seen: it may be out of reach, or have lost something itself."""
    repo = workspace.repo
    tracked = (ref for ref in repo.refs(refs.REMOTES) if ref.endswith(f"/{CONTEXT}"))
    copies = [_Copy(repo, ref.removesuffix(CONTEXT), ref) for ref in tracked]
    copies += [_Copy(scratch, remote.tracking, f"the log on {remote.label}") for remote, scratch in fetched]
    taken = 0
    for source, tracking, origin in copies:
        try:
            tree = batches.tree_of(source, source.tip(tracking + CONTEXT), origin)
            log_size.measure(source, tree, log_size.UNMEASURED, origin)
            stones = source.tip(tracking + TOMBSTONES)
            census.check_tombstones(source.objects, stones, origin)
            purged = tombstones.read(source, tombstones.stones(source, stones, origin)).events
            files = batches.all_in(source, tree)
        except CairnError as error:
            report.fall_short(f"took no events from {origin}: {error.cause}", error.hint)
            continue
        incoming = log_sync.received(source, files, origin, workspace.warn)
        taken += _adopt(workspace, (event for event in incoming if not event.is_among(purged)), source.objects)
    return taken


def describe(counts: dict[str, int]) -> str:
    parts = [f"{text.count(count, 'event')} from {source}" for source, count in counts.items() if count]
    return f", with {' and '.join(parts)}" if parts else ""


def _adopt(workspace: Workspace, candidates: Iterable[Event], source: Objects) -> int:
    def with_attachments() -> Iterator[Event]:
        copied: set[str] = set()
        for event in workspace.log.lacking(candidates):
            for oid in set(event.attachments.values()) - copied:
                copied.add(oid)
                with contextlib.suppress(CairnError):
                    if source.size(oid) <= limits.ATTACHMENT_BYTES:
                        workspace.repo.objects.write_blob(source.blob(oid))
            yield event

    return workspace.log.adopt(with_attachments())


def _events_in(objects: Objects, files: Files) -> Iterator[Event]:
    for oid in dict.fromkeys(entry.oid for path, entry in files.items() if batches.is_batch(path)):
        for line in objects.blob(oid).split(b"\n"):
            with contextlib.suppress(ValueError):
                yield events.from_line(line)
