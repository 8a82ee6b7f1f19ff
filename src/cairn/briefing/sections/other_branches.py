"""What bears on a branch from others: the one that it was made from, and the default branch's open tasks."""

from cairn.base import text
from cairn.briefing import captured
from cairn.briefing.model import Fact, Part
from cairn.briefing.sections import goal, tasks
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds, links
from cairn.context.query import Query
from cairn.context.state import State
from cairn.git import history

_MOST_COMMITS = 100
_MOST_MOVES = 200
_MOST_TASKS = 3
_GOAL_CHARACTERS = 300
_TASK_CHARACTERS = 120


def select(view: Viewpoint, limit: int | None) -> Part:
    default = view.workspace.default_branch.name
    if view.is_default or default is None or not view.is_known:
        return Part()
    parent = _parent(view)
    part = _about_parent(view.of_branch(parent)) if parent else Part()
    count = view.log.count(State(view.log, default, view.state.at, view.state.with_private).tasks())
    if not count:
        return part
    fact = Fact("Elsewhere", f"{text.count(count, 'open task')} on {default}", (f"`cairn recall resume {default}`",))
    return Part(facts=[*part.facts, fact], details={**part.details, "open_on_default_branch": count})


def _about_parent(parent: Viewpoint) -> Part:
    # A goal without an id only repeats the branch's name.
    aim = next((item for item in goal.current(parent) if item.id), None)
    inferred = captured.open_tasks(parent)
    first = [*tasks.written(parent, _MOST_TASKS), *inferred][:_MOST_TASKS]
    count = tasks.total(parent) + len(inferred)
    clauses = [f"branch {parent.branch}"]
    if aim:
        clauses.append(f"goal: {text.clip(aim.text, _GOAL_CHARACTERS)}")
    if first:
        listed = "; ".join(text.clip(task.text, _TASK_CHARACTERS) for task in first)
        clauses.append(f"{text.count(count, 'open task')}: {listed}")
    details = {"branch": parent.branch, "goal": aim, "open": first, "open_count": count}
    return Part(facts=[Fact("Parent", " · ".join(clauses))], details={"parent": details})


def _parent(view: Viewpoint) -> str | None:
    """By where its commits were made, which every clone knows; else by this clone's reflog."""
    for commit in view.own_commits[:_MOST_COMMITS]:
        recorded = links.recorded(view.log, commit.oid)
        if recorded and recorded.branch and _could_be_parent(view, recorded.branch):
            return view.state.lineage.renamed_to(recorded.branch) or recorded.branch
    return _switched_from(view)


def _could_be_parent(view: Viewpoint, name: str) -> bool:
    """Not the branch itself under any name, nor one whose work has gone into it or anywhere else."""
    own = {span.branch for span in view.state.spans}
    if name in own or name == view.workspace.default_branch.name:
        return False
    return not view.state.lineage.merges(name)


def _switched_from(view: Viewpoint) -> str | None:
    """The branch that was worked on just before this one, if this one began at its tip by a switch from it."""
    if not view.is_checked_out:
        return None
    began = view.log.earliest(view.state.on_branch(*kinds.ACTIVITY))
    earlier = Query(kinds.ACTIVITY, with_private=view.state.with_private)
    previous = view.log.latest(earlier._replace(until=began.time - 1) if began else earlier)
    if previous is None or previous.branch is None or not _could_be_parent(view, previous.branch):
        return None
    tip = history.branch_tip(view.repo, previous.branch)
    if tip not in {view.tip, *(parent for commit in view.own_commits for parent in commit.parents)}:
        return None
    moves = [entry.action for entry in history.reflog(view.repo, "HEAD", _MOST_MOVES)]
    arrivals = [move for move in moves if move.startswith("checkout: ") and move.endswith(f" to {view.branch}")]
    return previous.branch if arrivals[-1:] == [f"checkout: moving from {previous.branch} to {view.branch}"] else None
