"""Which commits have been reverted on a branch.

Finding out means reading every message since the oldest commit in question, so a long search is remembered and only
extended.
"""

import contextlib
import re

from cairn.base import clock
from cairn.base.statefile import Untyped
from cairn.briefing.viewpoint import Viewpoint
from cairn.git import history

_WORTH_KEEPING = 7 * clock.DAY
_MOST_BRANCHES = 20


def reverted(view: Viewpoint, since: int) -> tuple[str, ...]:
    """Ids, perhaps abbreviated. Reverting a merge reverts what it brought; reverting a revert brings the work back."""
    found: list[str] = []
    for commit, targets in _reverts(view, max(0, since - clock.DAY)):
        if not commit.startswith(tuple(found)):
            found += targets
    for merge in (each for each in history.lookup(view.repo, found).values() if len(each.parents) > 1):
        found += [each.oid for each in history.commits(view.repo, merge.oid, without=merge.parents[:1])]
    return tuple(found)


def _reverts(view: Viewpoint, since: int) -> list[tuple[str, list[str]]]:
    """Each reverting commit with what it reverts, newest first."""
    state, tips, name = view.workspace.state("reverts", Untyped), view.code_tips, view.branch or ""
    known: list[tuple[str, list[str]]] = []
    stops: list[str] = []
    with contextlib.suppress(KeyError, TypeError, ValueError):
        saved = state.section(name)
        old_tips = [tip for tip in saved["tips"] if re.fullmatch(r"[0-9a-f]{40}", tip)]
        if (
            old_tips
            and saved["since"] <= since
            and (old_tips == tips or not history.outside(view.repo, old_tips, *tips))
        ):
            known = [(str(commit), [*map(str, targets)]) for commit, targets in saved["found"]]
            since, stops = saved["since"], old_tips
    if stops == tips:
        return known
    new = history.commits(view.repo, *tips, without=stops, since=since, saying=history.REVERTS, order="ancestry")
    found = [*((commit.oid, history.reverted_by(commit)) for commit in new), *known]
    if clock.now() - since > _WORTH_KEEPING and not view.at_commit and view.repo.state_dir.is_dir():
        others = [(key, value) for key, value in state.read().items() if key != name][-_MOST_BRANCHES:]
        with contextlib.suppress(OSError):
            state.write(dict([*others, (name, {"tips": tips, "since": since, "found": found})]))
    return found
