"""The work behind a range of commits: on which branches it was done, and when.

The range's own branch counts as a whole, since what was learned on a commit that was later dropped or squashed by hand
still explains the rest. Of any other branch, only the work on the range's commits counts.
"""

from typing import NamedTuple

from cairn.base import clock
from cairn.context import kinds, links, payloads
from cairn.context.events import Event, by_time
from cairn.context.lineage import covers
from cairn.context.query import Query, Span
from cairn.git import history, ranges
from cairn.git.ranges import Range
from cairn.git.records import Commit
from cairn.knowledge.attempts import Attempts
from cairn.recall.tracing import Tracer
from cairn.recall.unrecorded import Window
from cairn.workspace import Workspace

_MOST_COMMITS = 1000
_RECENT_NOTES = 500


class Stretch(NamedTuple):
    attempts: Attempts
    commits: list[Commit]  # newest first, with merges
    windows: list[Window]
    topic: list[Span]  # the range's own branch, unless that is the default branch or a detached HEAD
    branch: str | None = None  # its name
    reaches_tip: bool = False

    def holds(self, event: Event) -> bool:
        return any(window.holds(event) for window in self.windows) and not self.attempts.is_discarded(event)


def of_commits(tracer: Tracer, commits: list[Commit]) -> Stretch:
    windows = [tracer.up_to(made.branch, made.time) for commit in commits for made in _records(tracer, commit)]
    return Stretch(tracer.attempts, commits, windows, [])


def of_range(workspace: Workspace, tracer: Tracer, wanted: Range) -> Stretch:
    repo = workspace.repo
    commits = history.commits(repo, wanted.tip, without=[wanted.base], limit=_MOST_COMMITS, order="ancestry")
    if not commits:
        return Stretch(tracer.attempts, [], [], [])
    tracer.prepare(commits)
    sign = None if wanted.branch else _sign_of_branch(workspace, tracer, commits)
    branch = sign.branch if sign else wanted.branch
    spans = tracer.lineage.spans(branch, tracer.lineage.moment_of(sign) if sign else None)
    is_topic = branch not in (None, workspace.default_branch.name)
    if is_topic and ranges.is_cut_off(repo, wanted):
        # Git cannot tell here which commits the base has too, so the records have to.
        own = [commit for commit in commits if any(covers(spans, made) for made in tracer.origins(commit))]
        commits = own or commits[:1]

    made_here = [made for commit in commits for made in _records(tracer, commit) if covers(spans, made)]
    first = min((made.time for made in made_here), default=commits[-1].time + clock.SECOND)
    last = max((made.time for made in made_here), default=commits[0].time + clock.SECOND)
    reaches_tip = _reaches_tip(workspace, tracer, commits, branch, Query(("commit",), spans, since=last + 1))
    windows = of_commits(tracer, commits).windows
    if not is_topic:
        if reaches_tip:
            # Everyone's work passes through here, so the last recorded commit may be long before the range.
            tail = tracer.up_to(branch, clock.FOREVER)
            windows.append(tail._replace(start=max(tail.start, commits[0].time)))
        return Stretch(tracer.attempts, commits, windows, [], branch, reaches_tip)
    start = _start(workspace, tracer, commits, spans, first)
    whole = Window(spans, start, clock.FOREVER if reaches_tip else last)
    others = [window for window in windows if window.spans != spans]
    return Stretch(tracer.attempts, commits, [whole, *others], spans, branch, reaches_tip)


def _records(tracer: Tracer, commit: Commit) -> list[Event]:
    """Its records and those of what it was made from, but not of the copies that other branches picked later."""
    home: dict[str, str | None] = {}
    records = []
    for made in tracer.origins(commit):
        first_branch = home.setdefault(made.payload(payloads.Commit).patch or made.id, made.branch)
        if made.branch == first_branch or made.commit == commit.oid:
            records.append(made)
    return records


def _sign_of_branch(workspace: Workspace, tracer: Tracer, commits: list[Commit]) -> Event | None:
    """An event of the branch that a range is of, when its tip is given as a hash or a detached HEAD."""
    log, tip = workspace.log, commits[0]
    if records := _records(tracer, tip):
        return next((made for made in records if made.commit == tip.oid), records[-1])
    # A forge tests a pull request as a merge of its own, whose second parent is the branch.
    merged = ranges.stated_parents(workspace.repo, tip.oid)[1:]
    records = [made for parent in merged for made in links.origins(log, workspace.repo, parent)]
    if records:
        return records[-1]
    notes = log.select(Query(kinds.NOTES, captured=False), _RECENT_NOTES)
    for commit in commits:
        written_on_it = [note for note in notes if note.head == commit.oid and note.branch]
        if signs := _records(tracer, commit) or written_on_it:
            return signs[-1]
    return None


def _reaches_tip(workspace: Workspace, tracer: Tracer, commits: list[Commit], branch: str | None, later: Query) -> bool:
    repo = workspace.repo
    tip = history.branch_tip(repo, branch) if branch else repo.head()
    if tip is None:  # as in CI, or once the branch is deleted
        return workspace.log.latest(later) is None
    forms = {commit.oid for commit in commits} | {made.commit for made in tracer.origins(commits[0])}
    return tip in forms


def _start(workspace: Workspace, tracer: Tracer, commits: list[Commit], spans: list[Span], first: int) -> int:
    """After the branch's work that the base has already."""
    parents = {parent for commit in commits for parent in commit.parents} - {commit.oid for commit in commits}
    built_on = [made for parent in parents for made in links.origins(workspace.log, workspace.repo, parent)]
    ends = [made for made in built_on if covers(spans, made)]
    ends += tracer.lineage.merges(spans[0].branch, spans[0].start)
    earlier = sorted((event for event in ends if event.time < first), key=by_time)
    return earlier[-1].time + 1 if earlier else 0
