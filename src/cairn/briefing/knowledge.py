"""Decisions, patterns and rejected approaches, checked against the code that they are about."""

from cairn.briefing.model import Item
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.git import history, worktree


def checked(view: Viewpoint, notes: list[Event]) -> list[Item]:
    lineage, default = view.state.lineage, view.workspace.default_branch[0]
    settled = [*view.state.spans, *view.state.inherited, *lineage.spans(default), *lineage.inherited(default)]
    foreign = {note.id for note in notes if note.branch and not covers(settled, note)}
    paths = {path for note in notes for path, blob in note.files.items() if blob}
    blobs = _blobs_now(view, paths) if paths else None
    heads = [note.head for note in notes if note.id in foreign and note.files and note.head]
    apart = history.outside(view.repo, heads, *view.code_tips) if view.code_tips else set(heads)
    found = []
    for note in notes:
        item = Item.of(note)
        if note.id in foreign:
            item = item.flagged("not-on-branch", f"from the unmerged branch {note.branch}")
        if blobs is not None:
            changed = [
                path
                for path, blob in note.files.items()
                if blob
                and blobs.get(path) != blob
                and (note.id not in foreign or (path in blobs and note.head not in apart))
            ]
            if changed:
                subject = f"{changed[0]} has" if len(changed) == 1 else f"{changed[0]} and {len(changed) - 1} more have"
                item = item.flagged("files-changed", f"{subject} changed since")
        found.append(item)
    return found


def _blobs_now(view: Viewpoint, paths: set[str]) -> dict[str, str] | None:
    """None when this clone does not have the code to compare with."""
    committed = history.blobs_at(view.repo, view.code_tips[0], paths) if view.code_tips else None
    if not view.is_checked_out or view.repo.work_tree is None:
        return committed
    if committed and committed.keys() >= paths and paths.isdisjoint(view.uncommitted):
        return committed
    # A file that is not on disk and not changed is outside a sparse checkout.
    deleted = set(view.uncommitted)
    return {path: blob for path, blob in (committed or {}).items() if path not in deleted} | worktree.blob_ids(
        view.repo, sorted(paths)
    )
