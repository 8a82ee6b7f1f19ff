"""Knowledge, checked against the code that it is about."""

import os
from collections.abc import Sequence

from cairn.base.streams import pages
from cairn.briefing import abandoned
from cairn.briefing.item import Item, with_fate
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import links
from cairn.context.events import Event
from cairn.context.lineage import covers, is_temporary
from cairn.context.query import Span
from cairn.git import history, worktree
from cairn.knowledge import standing

_PATHS_AT_ONCE = 1000
_MOST_COMMITS_OF_A_SESSION = 100


def checked(view: Viewpoint, knowledge: Sequence[Event]) -> list[Item]:
    """All at once, so that git is asked once."""
    unmerged = _unmerged(view, knowledge)
    blobs = _blobs_now(view, {path for event in knowledge for path, blob in event.files.items() if blob})
    heads = [event.head for event in knowledge if event.id in unmerged and event.files and event.head]
    heads_elsewhere = history.outside(view.repo, heads, *view.code_tips) if view.code_tips else set(heads)
    gone = whose_files_are_gone(view, knowledge)
    given_up = from_abandoned_branches(view, knowledge)
    found = []
    for event in knowledge:
        item = Item.of(event).flagged("pinned") if event.id in pins(view) else Item.of(event)
        changed = [path for path, blob in event.files.items() if blob and blobs is not None and blobs.get(path) != blob]
        if view.attempts.is_discarded(event):
            item = with_fate(item, event, view.attempts)
            changed = []  # it saw them with that session's changes
        elif event.id in unmerged:
            item = item.flagged("not-on-branch")
            item = (
                as_abandoned(item)
                if event.id in given_up
                else item.remarked(f"from the unmerged branch {_home(view, event)}")
            )
            # Its files may differ here only because that branch has changed or added them.
            changed = [path for path in changed if blobs and path in blobs and event.head not in heads_elsewhere]
        if changed:
            item = item.flagged("files-changed")
        if event.id in gone:
            item = item.flagged("files-gone").remarked(f"{_subject(list(event.files), 'is', 'are')} gone")
        elif changed:
            item = item.remarked(f"{_subject(changed, 'has', 'have')} changed since")
        found.append(item)
    return found


def whose_files_are_gone(view: Viewpoint, knowledge: Sequence[Event]) -> set[str]:
    """Ids. An unmerged branch's files may only have not arrived yet, and the next try may bring a discarded one's."""
    unmerged = _unmerged(view, knowledge)
    about_files = [event for event in knowledge if event.files and event.id not in unmerged]
    about_files = [event for event in about_files if not view.attempts.is_discarded(event)]
    missing = _missing(view, {path for event in about_files for path in _known_files(event)})
    return {event.id for event in about_files if missing.issuperset(event.files)}


def from_abandoned_branches(view: Viewpoint, knowledge: Sequence[Event]) -> set[str]:
    """Ids."""
    unmerged = _unmerged(view, knowledge)
    elsewhere = [event for event in knowledge if event.id in unmerged and not view.attempts.is_discarded(event)]
    return abandoned.among(view, elsewhere)


def as_abandoned(item: Item) -> Item:
    return item.flagged("abandoned").remarked(f"from the abandoned branch {item.branch}")


def _home(view: Viewpoint, event: Event) -> str | None:
    """Its branch or, for a session's own, the one where that landed."""
    merges = view.state.lineage.merges(event.branch) if is_temporary(event.branch) else []
    return merges[0].branch if merges else event.branch


def _unmerged(view: Viewpoint, knowledge: Sequence[Event]) -> set[str]:
    return {event.id for event in knowledge if event.branch and not covers(_settled(view), event)}


@once
def pins(view: Viewpoint) -> set[str]:
    return set(standing.pinned(view.workspace, view.state.at, view.state.with_private))


@once
def _settled(view: Viewpoint) -> list[Span]:
    lineage, default = view.state.lineage, view.workspace.default_branch.name
    settled = [*view.state.spans, *view.state.inherited, *lineage.spans(default), *lineage.inherited(default)]
    if (run := _branch_of_the_run(view)) and run != default:
        settled += [*lineage.spans(run), *lineage.inherited(run)]
    return settled


def _branch_of_the_run(view: Viewpoint) -> str | None:
    """The one that a session's own branch was made from."""
    if not is_temporary(view.branch) or not view.tip:
        return None
    for commit in history.commits(view.repo, view.tip, first_parent=True, limit=_MOST_COMMITS_OF_A_SESSION):
        made = links.recorded(view.log, commit.oid)
        if made and not is_temporary(made.branch):
            return made.branch
    return None


def _subject(paths: list[str], singular: str, plural: str) -> str:
    return f"{paths[0]} {singular}" if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more {plural}"


def _known_files(event: Event) -> list[str]:
    """A note may name a folder, or a file that is yet to be written. A finding names only files that were there."""
    return [path for path, blob in event.files.items() if blob or event.grade]


def _missing(view: Viewpoint, paths: set[str]) -> set[str]:
    """Nothing counts as missing where this clone does not have the code."""
    if not view.code_tips:
        return set()
    deleted: set[str] = set()
    if view.is_checked_out and view.repo.work_tree:
        view.consulted_paths.update(filter(history.is_plain_path, paths))
        paths = {path for path in paths if history.is_plain_path(path) and not os.path.lexists(view.repo.root / path)}
        deleted = paths.intersection(view.uncommitted) if paths else paths  # the rest may be outside a sparse checkout
    for page in pages(sorted(paths - deleted), _PATHS_AT_ONCE):
        deleted |= set(page) - history.blobs_at(view.repo, view.code_tips[0], page).keys()
    return deleted


def _blobs_now(view: Viewpoint, paths: set[str]) -> dict[str, str] | None:
    """None when there is nothing to compare, or this clone does not have the code to compare with."""
    if not paths:
        return None
    committed = history.blobs_at(view.repo, view.code_tips[0], paths) if view.code_tips else None
    if not view.is_checked_out or view.repo.work_tree is None:
        return committed
    view.consulted_paths.update(filter(history.is_plain_path, paths))
    uncommitted = set(view.uncommitted)
    if committed and committed.keys() >= paths and paths.isdisjoint(uncommitted):
        return committed
    # A file that is not on disk and not changed is outside a sparse checkout.
    unchanged = {path: blob for path, blob in (committed or {}).items() if path not in uncommitted}
    return unchanged | worktree.blob_ids(view.repo, sorted(paths))
