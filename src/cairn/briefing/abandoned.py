"""Which branches were given up. Where this clone cannot tell, a branch goes on."""

from collections.abc import Iterator, Sequence

from cairn.base import clock
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.query import Query, Span
from cairn.git import history, provenance

_SILENT = 60 * clock.DAY
# A branch that was never seen here may only be waiting for its author's push, or for our fetch.
_UNSEEN = 14 * clock.DAY
_MOST_COMMITS = 1000
_MOST_PATHS = 500

_Branch = tuple[Span, ...]  # one life, under each of its names


def among(view: Viewpoint, unmerged: Sequence[Event]) -> set[str]:
    """The ids of those that were written on such a branch."""
    if view.at_commit or not unmerged or not view.workspace.default_branch.tips:
        return set()
    lineage, verdicts = view.state.lineage, _verdicts(view)
    by_branch: dict[_Branch, list[Event]] = {}
    for event in unmerged:
        moment = lineage.moment_of(event)
        if not lineage.merges(event.branch, moment):
            by_branch.setdefault(tuple(lineage.spans(event.branch, moment)), []).append(event)
    verdicts.update(_judged(view, {branch: notes for branch, notes in by_branch.items() if branch not in verdicts}))
    return {event.id for branch, notes in by_branch.items() if verdicts[branch] for event in notes}


@once
def _verdicts(view: Viewpoint) -> dict[_Branch, bool]:
    return {}


def _judged(view: Viewpoint, notes: dict[_Branch, list[Event]]) -> dict[_Branch, bool]:
    """All at once, so that git is asked little, and nothing about branches that are plainly alive."""
    silent: dict[_Branch, list[str]] = {}
    missing: dict[_Branch, Event] = {}
    for branch, written in notes.items():
        tips = _tips(view, branch)
        if tips and not clock.is_older(written[0].time, _SILENT):
            continue
        last = view.log.latest(Query(kinds.ACTIVITY, branch)) or written[0]
        if not tips:
            missing[branch] = last
        elif clock.is_older(last.time, _SILENT):
            silent[branch] = tips
    given_up = {*_stalled(view, silent), *_gone(view, missing)}
    return {branch: branch in given_up for branch in notes}


def _stalled(view: Viewpoint, tips: dict[_Branch, list[str]]) -> Iterator[_Branch]:
    """Of branches that the log has long heard nothing of. Someone may work on one without cairn."""
    commits = history.lookup(view.repo, (oid for oids in tips.values() for oid in oids))
    # Cairn may have missed a merge, and this branch may be built on the other.
    unmerged = history.beyond(view.repo, commits, *view.workspace.default_branch.tips, *view.code_tips)
    for branch, oids in tips.items():
        if unmerged.intersection(oids) and all(
            clock.is_older(commits[oid].time, _SILENT) for oid in oids if oid in commits
        ):
            yield branch


def _gone(view: Viewpoint, last_signs: dict[_Branch, Event]) -> Iterator[_Branch]:
    """Of branches that have no ref here."""
    recorded = {branch: view.log.latest(Query(("commit",), branch)) for branch in last_signs}
    code = {branch: (recorded[branch] or last).commit or last.head for branch, last in last_signs.items()}
    present = history.lookup(view.repo, filter(None, code.values()))
    orphaned = history.beyond(view.repo, present, "--branches", "--remotes")
    for branch, last in last_signs.items():
        if recorded[branch] and code[branch] in present and code[branch] not in orphaned:
            continue  # its work is in another branch
        tip = code[branch] if code[branch] in orphaned else None
        sees_all = history.fetches_every_branch(view.repo)
        was_here = not last.received or tip is not None
        is_name_reused = all(span.end != clock.FOREVER for span in branch)
        is_silent = clock.is_older(last.time, _UNSEEN if sees_all and not was_here else _SILENT)
        if is_silent or (tip and (sees_all or is_name_reused) and not _may_have_landed(view, tip)):
            yield branch


def _may_have_landed(view: Viewpoint, tip: str) -> bool:
    """A squash that was changed on the way in leaves no other sign than a commit to the branch's files."""
    default_tips = view.workspace.default_branch.tips
    own = history.reached_ids(view.repo, [tip], _MOST_COMMITS, default_tips)
    paths = sorted({path for changed in provenance.changed_by(view.repo, own).values() for path in changed})
    # With no paths, or too many for a command line, any commit counts.
    wanted = paths if len(paths) <= _MOST_PATHS else []
    return bool(history.commits(view.repo, *default_tips, without=[tip], limit=1, paths=wanted))


def _tips(view: Viewpoint, branch: _Branch) -> list[str]:
    names = [span.branch for span in branch if span.end == clock.FOREVER]
    return [tip for name in names for tip in history.branch_tips(view.repo, name)]
