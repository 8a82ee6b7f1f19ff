"""What a stretch of work comes to: its goal, what it settled, how it was tested, and what it leaves open."""

from typing import NamedTuple

from cairn.briefing import captured
from cairn.briefing.item import Item
from cairn.briefing.sections import goal, tasks
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds, payloads, sessions
from cairn.context.events import Event, by_time
from cairn.context.query import Query
from cairn.recall.stretch import Stretch
from cairn.sessions import suites
from cairn.workspace import Workspace

_MOST_RUNS = 200
_MOST_TESTS = 8


class TestResult(NamedTuple):
    command: str
    verdict: str
    failed: tuple[str, ...]
    edited_since: bool


class Outline(NamedTuple):
    goals: tuple[Item, ...]
    tests: tuple[TestResult, ...]
    open: tuple[Item, ...]


def of(workspace: Workspace, stretch: Stretch, commit_goals: list[Item]) -> Outline:
    """`commit_goals` are those under which the commits were made, the latest first."""
    goals: list[Item] = []
    still_open = [Item.of(task) for task in during(workspace, stretch, Query(kinds.TASKS, live=True))]
    if stretch.topic:
        at = None if stretch.reaches_tip else stretch.commits[0].oid
        view = Viewpoint(workspace, f"refs/heads/{stretch.branch}", at, with_private=not workspace.log.index.screen)
        # One without an id only repeats the branch's name.
        goals = [item for item in goal.current(view) if item.id]
        if not stretch.reaches_tip:
            goals = [Item.of(note) for note in view.state.goals_as_worded_now() if note.text] or goals
        if stretch.reaches_tip:
            still_open = [*tasks.written(view, None), *captured.open_tasks(view)]
    return Outline(tuple(goals or _latest_goals(commit_goals)), _tests(workspace, stretch), tuple(still_open))


def _latest_goals(newest_first: list[Item]) -> list[Item]:
    """One for each branch."""
    by_branch: dict[str | None, Item] = {}
    for item in newest_first:
        by_branch.setdefault(item.branch, item)
    return list(by_branch.values())


def during(workspace: Workspace, stretch: Stretch, query: Query, limit: int | None = None) -> list[Event]:
    """Oldest first. The limit is for each window, and keeps its latest."""
    found: dict[str, Event] = {}
    # A live query would go by the window's end, and miss the forms that notes were given after it.
    wanted = query._replace(live=False, captured=False) if query.live else query
    for window in stretch.windows:
        within = wanted._replace(spans=window.spans, since=max(window.start, query.since), until=window.end)
        found |= {event.id: event for event in workspace.log.select(within, limit)}
    listed = sorted((event for event in found.values() if not stretch.attempts.is_discarded(event)), key=by_time)
    return list(filter(workspace.log.is_live, listed)) if query.live else listed


def _tests(workspace: Workspace, stretch: Stretch) -> tuple[TestResult, ...]:
    """The latest verdict on each set of tests, the newest first."""
    telling: list[Event] = []
    for run in reversed(during(workspace, stretch, Query(("test",)), _MOST_RUNS)[-_MOST_RUNS:]):
        has_verdict = run.payload(payloads.TestRun).verdict in ("passed", "failed")
        if has_verdict and run.text and not any(_repeats(later, run) for later in telling):
            telling.append(run)
    if not telling:
        return ()
    acts = during(workspace, stretch, Query(("act",), since=telling[-1].time), _MOST_RUNS)
    last_edit = max((act.time for act in acts if any(map(sessions.is_code, act.files))), default=0)
    results = []
    for run in telling:
        result = run.payload(payloads.TestRun)
        results.append(TestResult(run.text, result.verdict, tuple(result.failed), last_edit > run.time))
    # A failure that nothing has answered must not be what the limit cuts.
    results.sort(key=lambda result: result.verdict != "failed")
    return tuple(results[:_MOST_TESTS])


def _repeats(later: Event, run: Event) -> bool:
    directories = later.payload(payloads.TestRun).directory, run.payload(payloads.TestRun).directory
    return suites.covers(later.text, run.text, *directories)
