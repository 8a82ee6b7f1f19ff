"""What a purge means for a clone's memory: the listed versions go, and whatever is like them is kept and held back."""

from collections.abc import Iterator
from typing import NamedTuple

from cairn.base.errors import CairnError, describe
from cairn.base.statefile import replace_file
from cairn.clone import tombstones
from cairn.clone.tombstones import Purged
from cairn.git.records import Files
from cairn.memory import directory, notation, scrub
from cairn.memory.store import MAY_HOLD_PURGED_TEXT, Memory
from cairn.purge.survey import Lookalike, Survey
from cairn.workspace import Workspace


class Outcome(NamedTuple):
    removed: list[str]  # from the live directories
    lookalikes: list[Lookalike]


def settle(workspace: Workspace, tips: dict[str, str], stones: Files) -> tuple[Outcome, Purged]:
    """Before the refs are rewritten, while the purged versions can still be compared with the others.

    `stones` are what this clone has only now been told. An older purge holds nothing again, so that a release stands.
    Also returns the unmasked forms that were purged with them.
    """
    outcome = Outcome([], [])
    unmasked = Purged()
    new = tombstones.read(workspace.repo, stones)
    for memory, survey in _surveys(workspace, tips, new):
        if new.has_memory:
            versions, entries = survey.unmasked_forms(new)
            stone = tombstones.carve(workspace.repo, versions=versions, lines=entries, private=True)
            tombstones.add(workspace.repo, stone)
            unmasked = unmasked.joined(tombstones.read(workspace.repo, stone))
        _tell_the_team(workspace, survey)
        unsettled = _unsettled(memory, survey, stones)
        lookalikes = survey.lookalikes(workspace.purged(), unsettled.names)
        if unsettled.has_memory:
            _hold(memory, survey, lookalikes, workspace.purged(), unsettled)
            outcome.lookalikes.extend(lookalikes)
        else:
            outcome.lookalikes.extend(lookalike for lookalike in lookalikes if lookalike.is_published)
    return outcome, unmasked


def preview(workspace: Workspace, tips: dict[str, str], stones: Files) -> tuple[Outcome, Purged]:
    """What `settle` would do, and all that would then be purged. The workspace must be one that saves no holds."""
    new = tombstones.read(workspace.repo, stones)
    outcome = Outcome([], [])
    purged = workspace.purged().joined(new)
    if not new.has_memory:
        return outcome, purged
    for memory, survey in _surveys(workspace, tips, new):
        versions, entries = survey.unmasked_forms(new)
        stone = tombstones.carve(workspace.repo, versions=versions, lines=entries)
        purged = purged.joined(tombstones.read(workspace.repo, stone))
        unsettled = _unsettled(memory, survey, stones)
        lookalikes = survey.lookalikes(purged, unsettled.names) if unsettled.has_memory else []
        _hold(memory, survey, lookalikes, purged, unsettled)
        outcome.removed.extend(path for path, entry in survey.live.items() if purged.has_version(path, entry.oid))
        outcome.lookalikes.extend(lookalikes)
    return outcome, purged


def _unsettled(memory: Memory, survey: Survey, stones: Files) -> Purged:
    """A purge that another clone applied to the directory is over only for a clone that has nothing from before it."""
    earlier = memory.keeper.purges_before_snapshots()
    applied = {path: entry for path, entry in stones.items() if path in earlier}
    if survey.has_any_of(tombstones.read(memory.repo, applied)):
        return tombstones.read(memory.repo, stones)
    return tombstones.read(memory.repo, {path: entry for path, entry in stones.items() if path not in earlier})


def _tips_of(memory: Memory, tips: dict[str, str]) -> list[str]:
    return [tip for ref, tip in tips.items() if ref.endswith(f"/memory/{memory.agent}")]


def _surveys(workspace: Workspace, tips: dict[str, str], new: Purged) -> Iterator[tuple[Memory, Survey]]:
    for memory in workspace.memories():
        own = _tips_of(memory, tips)
        if new.has_memory:
            # A memory that spans projects is no business of this one until it has been snapshotted here.
            is_affected = bool(own) or (memory.has_directory() and not memory.host.memory_spans_projects)
        else:
            is_affected = any(scrub.holds_purged(workspace.repo, tip, workspace.purged(), Purged()) for tip in own)
        if is_affected:
            yield memory, Survey(memory, own)


def _tell_the_team(workspace: Workspace, survey: Survey) -> None:
    """What was purged as private may turn out to have been published, as from the user's other machine."""
    repo = workspace.repo
    purged = workspace.purged()
    told = tombstones.read(repo, tombstones.for_team(tombstones.local_stones(repo)))
    published = [version for version in survey.on_team if purged.has_version(version.path, version.blob)]
    versions = [version for version in published if not told.has_version(version.path, version.blob)]
    # An entry alone proves nothing: a teammate may have written the same line for a file of their own.
    paths = {version.path for version in versions}
    lines = list(_published_entries_for(paths, survey, purged)) if paths else []
    tombstones.add(repo, tombstones.carve(repo, versions=versions, lines=lines))


def _published_entries_for(paths: set[str], survey: Survey, purged: Purged) -> Iterator[str]:
    """The digests of those files' purged entries that the team has had."""
    for entry, is_on_team in survey.index_entries.items():
        if not is_on_team or not purged.has_entry(entry.index_path, entry.text):
            continue
        if any(notation.is_entry_for(entry.text, entry.index_path, path) for path in paths):
            yield entry.digest


def _hold(memory: Memory, survey: Survey, lookalikes: list[Lookalike], purged: Purged, new: Purged) -> None:
    named = {version.path for version in survey.files if tombstones.digest(version.path) in new.names}
    if not named and not lookalikes:
        return
    with memory.keeper.editing() as record, memory.keeper.holding() as holds:
        for path, hold in list(record.holds.items()):
            remaining = [blob for blob in hold.versions if not purged.has_version(path, blob)]
            record.holds[path] = hold._replace(versions=remaining)
            if hold.cause in ("purge", "unreadable") and path in named and not remaining:
                del record.holds[path]
        for lookalike in lookalikes:
            if lookalike.versions:
                holds.hold(lookalike.path, "purge", MAY_HOLD_PURGED_TEXT, lookalike.versions, by_name=lookalike.is_held)
        for path in named:
            # The purged text may also be in an index line that was edited offline, or in a file that cannot be read.
            is_unread = path in survey.unread or survey.has_illegible_index
            is_in_doubt = is_unread or any(survey.unpublished_mentions(path, purged))
            if is_in_doubt or path not in record.holds:
                holds.hold(path, "purge", MAY_HOLD_PURGED_TEXT, [], by_name=is_in_doubt)


def _not_cleaned_of(memory: Memory, stones: Files) -> Purged:
    cleaned_of = set(memory.keeper.records.read().cleaned_of)
    return tombstones.read(memory.repo, {path: entry for path, entry in stones.items() if path not in cleaned_of})


def clean_directory(memory: Memory, stones: Files, unmasked: Purged) -> list[str]:
    """Returns the files that it removed. An earlier clone may have done it, and what was written since then stays."""
    purged = tombstones.read(memory.repo, stones).joined(unmasked)
    if not purged.has_memory or not memory.has_directory():
        return []
    if memory.host.memory_spans_projects and not memory.latest():
        return []
    root = memory.directory
    try:
        scan = directory.scan(root)
    except (CairnError, OSError) as error:
        memory.project.warn(f"{root} was not purged, so delete the file there yourself: {describe(error)}")
        return []
    live = directory.store(memory.repo, root, scan)
    known = memory.stand_ins(scan) | live
    kept = scrub.without_purged(memory.repo, known, purged, _not_cleaned_of(memory, stones).joined(unmasked))
    affected = [path for path in known if known[path] != kept.get(path)]
    for path in affected:
        if path not in live:
            memory.project.warn(f"{root / path} {scan.why_unread(path)}, so it was not purged; see to it yourself")
        elif path in kept:
            replace_file(root / path, memory.repo.objects.blob(kept[path].oid))
        else:
            (root / path).unlink(missing_ok=True)
    with memory.keeper.editing() as record:
        record.cleaned_of = sorted({*record.cleaned_of, *stones})
    return [path for path in live if path not in kept]
