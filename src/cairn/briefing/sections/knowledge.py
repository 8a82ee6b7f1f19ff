"""A section for each kind of knowledge, checked against the code that the notes are about."""

from collections.abc import Iterator
from functools import partial

from cairn.briefing.item import Item
from cairn.briefing.model import Part, Section
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.git import history, worktree


def sections() -> Iterator[Section]:
    for kind, listed in kinds.lists().items():
        yield Section(listed.key, partial(_select, kind), listed.label, listed.rank)


def _select(kind: str, view: Viewpoint, limit: int | None) -> Part:
    return Part(standing(view, limit)[kind], total(view, kind))


@once
def total(view: Viewpoint, kind: str) -> int:
    return view.log.count(view.state.in_project(kind))


@once
def standing(view: Viewpoint, limit: int | None) -> dict[str, list[Item]]:
    """By kind, the newest first. All kinds are checked together, so that git is asked once."""
    notes = [note for kind in kinds.lists() for note in view.log.select(view.state.in_project(kind), limit)]
    checked = _checked(view, notes)
    return {kind: [item for item in checked if item.kind == kind] for kind in kinds.lists()}


def _checked(view: Viewpoint, notes: list[Event]) -> list[Item]:
    unmerged = _from_unmerged_branches(view, notes)
    blobs = _blobs_now(view, {path for note in notes for path, blob in note.files.items() if blob})
    heads = [note.head for note in notes if note.id in unmerged and note.files and note.head]
    heads_elsewhere = history.outside(view.repo, heads, *view.code_tips) if view.code_tips else set(heads)
    found = []
    for note in notes:
        item = Item.of(note)
        changed = (
            [] if blobs is None else [path for path, blob in note.files.items() if blob and blobs.get(path) != blob]
        )
        if note.id in unmerged:
            item = item.flagged("not-on-branch").remarked(f"from the unmerged branch {note.branch}")
            # Its files may differ here only because that branch has changed or added them.
            changed = [path for path in changed if blobs and path in blobs and note.head not in heads_elsewhere]
        if changed:
            subject = f"{changed[0]} has" if len(changed) == 1 else f"{changed[0]} and {len(changed) - 1} more have"
            item = item.flagged("files-changed").remarked(f"{subject} changed since")
        found.append(item)
    return found


def _from_unmerged_branches(view: Viewpoint, notes: list[Event]) -> set[str]:
    lineage, default = view.state.lineage, view.workspace.default_branch.name
    settled = [*view.state.spans, *view.state.inherited, *lineage.spans(default), *lineage.inherited(default)]
    return {note.id for note in notes if note.branch and not covers(settled, note)}


def _blobs_now(view: Viewpoint, paths: set[str]) -> dict[str, str] | None:
    """None when there is nothing to compare, or this clone does not have the code to compare with."""
    if not paths:
        return None
    committed = history.blobs_at(view.repo, view.code_tips[0], paths) if view.code_tips else None
    if not view.is_checked_out or view.repo.work_tree is None:
        return committed
    uncommitted = set(view.uncommitted)
    if committed and committed.keys() >= paths and paths.isdisjoint(uncommitted):
        return committed
    # A file that is not on disk and not changed is outside a sparse checkout.
    unchanged = {path: blob for path, blob in (committed or {}).items() if path not in uncommitted}
    return unchanged | worktree.blob_ids(view.repo, sorted(paths))
