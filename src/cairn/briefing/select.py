"""Choose what a briefing could hold. An empty section beats a wrong one, and whatever is inferred says so."""

import re

from cairn.base.people import email_of
from cairn.briefing import backlog, checks, done, knowledge, news
from cairn.briefing.captured import Captured
from cairn.briefing.model import Briefing, Item, Notice, Section
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import causality, kinds, losses
from cairn.context.lineage import covers

KNOWLEDGE = {listed.key: kind for kind, listed in kinds.lists().items()}


def select(view: Viewpoint, limit: int | None) -> Briefing:
    """At most `limit` candidates for each section, with the full count of each."""
    briefing = Briefing(view.branch, view.repo.author, view.at_commit)
    known = bool(view.tip or view.is_checked_out or view.log.latest(view.state.on_branch(*kinds.ACTIVITY)))
    if not known:
        briefing.warnings.append(
            Notice("unknown-branch", "nothing is known of this branch; check the name, or `cairn pull`")
        )
    goals = view.state.goals()
    briefing.goals = [Item.of(goal) for goal in goals if goal.text]
    if len(briefing.goals) > 1:
        briefing.warnings.append(
            Notice("concurrent-goals", "goals were set concurrently; `cairn capture goal` settles it")
        )
    captured = Captured(view)
    totals = {name: view.log.count(view.state.in_project(kind)) for name, kind in KNOWLEDGE.items()}
    limit = limit and _fair_share(limit, [*totals.values(), view.log.count(view.state.tasks())])
    if not goals and known:
        briefing.goals = [goal] if (goal := captured.goal()) else _goal_from_name(view)

    written, (live, completed) = open_tasks(view, limit), captured.tasks
    briefing.sections["open"] = Section([*written.items, *live][:limit], written.total + len(live))
    feature = backlog.add(view, briefing)
    briefing.next = next_step([*written.items, *filter(None, [feature]), *live], captured)
    briefing.sections["messages"] = _messages(view, limit)
    briefing.sections["done"] = done.select(view, limit, completed)
    notes = {name: view.log.select(view.state.in_project(kind), limit) for name, kind in KNOWLEDGE.items()}
    checked = iter(knowledge.checked(view, [note for listed in notes.values() for note in listed]))
    for name in KNOWLEDGE:
        briefing.sections[name] = Section([next(checked) for _ in notes[name]], totals[name])

    captured.add_last(briefing)
    captured.add_tests(briefing)
    checks.add_memory(view, briefing)
    news.add(view, briefing, limit)
    briefing.warnings += [*checks.code_warnings(view, briefing), *checks.sharing_warnings(view)]
    if lost := view.log.index.lost_events():
        # First, because under a tight budget the later warnings are dropped.
        briefing.warnings.insert(0, Notice("notes-lost", losses.warning(len(lost))))
    return briefing


def _fair_share(lines: int, totals: list[int]) -> int:
    """Sections take turns, so the budget is spent before any of them gets more lines than this."""
    return next((share for share in range(1, lines) if sum(min(total, share) for total in totals) >= lines), lines) + 1


def next_step(tasks: list[Item], captured: Captured) -> Item | None:
    return next((item for item in tasks if "blocked" not in item.flags), None) or captured.next_step()


def _goal_from_name(view: Viewpoint) -> list[Item]:
    if view.branch is None or view.is_default:
        return []
    words = re.sub(r"[-_]+", " ", view.branch)
    return [Item(None, "goal", words, flags=("inferred",), remarks=("from the branch name",), branch=view.branch)]


def open_tasks(view: Viewpoint, limit: int | None) -> Section:
    """The newest `next` first, then work in progress, then the rest in the order written, and blocked tasks last."""
    log, state = view.log, view.state
    urgent = causality.newest_first(log.select(state.tasks("next")))
    queued = [*log.select(state.tasks("todo"), limit, oldest_first=True), *log.select(state.tasks("checkpoint"))]
    order = {"in-progress": 0, "blocked": 2}
    queued.sort(key=lambda task: (order.get(task.status or "", 1), task.time, task.id))
    listed = [
        Item.of(task).flagged(None, None if covers(state.spans, task) else f"from {task.branch}")
        for task in [*urgent, *queued][:limit]
    ]
    return Section(listed, log.count(state.tasks()))


def _messages(view: Viewpoint, limit: int | None) -> Section:
    """Handoff notes for everyone or for this reader, and those that the reader has sent."""
    me = email_of(view.repo.author)
    found = []
    for message in view.log.select(view.state.in_project("message")):
        if message.key in (None, me) or email_of(message.author) == me:
            item = Item.of(message).flagged(
                None, message.key and ("to you" if message.key == me else f"to {message.key}")
            )
            found.append(item if covers(view.state.spans, message) else item.flagged(None, f"on {message.branch}"))
    found.sort(key=lambda item: "to you" not in item.remarks)
    return Section(found[:limit], len(found))
