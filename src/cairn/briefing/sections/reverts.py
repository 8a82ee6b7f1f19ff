"""Which commits have been reverted on a branch.

Finding out means reading every message since the oldest commit in question, so a long search is remembered and only
extended.
"""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from cairn.base import clock
from cairn.base.records import Oid
from cairn.briefing.viewpoint import Viewpoint
from cairn.git import history

_WORTH_KEEPING = 7 * clock.DAY
_MOST_BRANCHES = 20


class _Revert(NamedTuple):
    commit: Oid
    targets: Sequence[str]


class _Search(NamedTuple):
    tips: Sequence[Oid]
    since: int
    reverts: Sequence[_Revert]  # newest first


def reverted(view: Viewpoint, since: int) -> tuple[str, ...]:
    """Ids, perhaps abbreviated. Reverting a merge reverts what it brought; reverting a revert brings the work back."""
    undone: list[str] = []
    for revert in _reverts(view, max(0, since - clock.DAY)):
        if not revert.commit.startswith(tuple(undone)):
            undone += revert.targets
    for commit in history.lookup(view.repo, undone).values():
        if len(commit.parents) > 1:
            undone += [brought.oid for brought in history.commits(view.repo, commit.oid, without=commit.parents[:1])]
    return tuple(undone)


def _reverts(view: Viewpoint, since: int) -> list[_Revert]:
    """Newest first."""
    searches, branch, tips = view.workspace.state("reverts", dict[str, _Search]), view.branch or "", view.code_tips
    earlier = searches.read().get(branch)
    if earlier is None or not _can_extend(view, earlier, since):
        earlier = _Search((), since, ())
    known = list(earlier.reverts)
    if list(earlier.tips) == tips:
        return known
    new = history.commits(
        view.repo, *tips, without=earlier.tips, since=earlier.since, saying=history.REVERTS, order="ancestry"
    )
    found = [_Revert(commit.oid, history.reverted_by(commit)) for commit in new] + known
    if clock.now() - earlier.since > _WORTH_KEEPING and not view.at_commit and view.repo.state_dir.is_dir():
        others = [(name, search) for name, search in searches.read().items() if name != branch]
        with contextlib.suppress(OSError):
            searches.write(dict(others[-_MOST_BRANCHES:]) | {branch: _Search(tips, earlier.since, found)})
    return found


def _can_extend(view: Viewpoint, earlier: _Search, since: int) -> bool:
    if not earlier.tips or earlier.since > since:
        return False
    return list(earlier.tips) == view.code_tips or not history.outside(view.repo, earlier.tips, *view.code_tips)
