"""Which knowledge matters here: what is pinned, what is about this work's files or its goal, and then the newest."""

import posixpath
from enum import IntEnum

from cairn.briefing import aging
from cairn.briefing.sections import goal
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context.events import Event
from cairn.context.index import closeness
from cairn.context.lineage import covers
from cairn.context.query import Query
from cairn.git import provenance
from cairn.knowledge import standing

_COMMITS_LOOKED_AT = 100
_MOST_PATHS = 500


class Relevance(IntEnum):
    PINNED = 0
    THIS_WORK = 1  # it names a file that the work changes, or was found in the course of it
    GOAL = 2
    OTHER = 3


def of(view: Viewpoint, event: Event) -> Relevance:
    if event.id in aging.pins(view):
        return Relevance.PINNED
    if event.grade and _was_found_here(view, event):
        return Relevance.THIS_WORK
    if event.files and standing.is_about(event, changed_paths(view)):
        return Relevance.THIS_WORK
    return Relevance.GOAL if event.id in close_to_goal(view) else Relevance.OTHER


def goal_text(view: Viewpoint) -> str:
    return "\n".join(item.text for item in goal.current(view))


@once
def close_to_goal(view: Viewpoint) -> dict[str, float]:
    """Scores by id, also of knowledge that this viewpoint does not see."""
    wording = goal_text(view)
    return closeness.to(view.log.index, wording, view.state.at) if wording else {}


def about_changed_paths(view: Viewpoint, query: Query) -> Query | None:
    """Narrowed to the notes that name one, a folder above one, or a file in a folder that is new as a whole."""
    named = set(changed_paths(view))
    if not named:
        return None
    for path in changed_paths(view):
        folder = path
        while folder := posixpath.dirname(folder):
            named.add(folder)
    return query._replace(files=[".", *sorted(named)], folders=sorted(changed_paths(view)))


@once
def changed_paths(view: Viewpoint) -> frozenset[str]:
    """The uncommitted ones, and those of the branch's own commits."""
    commits = [] if view.is_default else [commit.oid for commit in view.own_commits[:_COMMITS_LOOKED_AT]]
    committed = provenance.changed_by(view.repo, commits).values() if commits else ()
    paths = [*(path.rstrip("/") for path in view.uncommitted), *(path for paths in committed for path in paths)]
    return frozenset(list(dict.fromkeys(paths))[:_MOST_PATHS])


def _was_found_here(view: Viewpoint, finding: Event) -> bool:
    """Everything passes through the default branch, so there only the latest sessions and commits count."""
    if finding.session is None:
        return finding.head in _own_commits(view)
    is_recent = any(session.id == finding.session for session in view.sessions)
    return is_recent or (not view.is_default and covers(view.state.spans, finding))


@once
def _own_commits(view: Viewpoint) -> set[str]:
    return {commit.oid for commit in view.own_commits}
