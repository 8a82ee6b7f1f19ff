"""Find the notes and the agent's turns that went into a commit."""

from collections.abc import Sequence
from typing import NamedTuple

from cairn.base import clock
from cairn.context import forms, kinds, links, payloads
from cairn.context.events import Event, by_time
from cairn.context.lineage import Lineage, is_temporary
from cairn.context.query import Query, Span
from cairn.context.state import State
from cairn.git import history, provenance
from cairn.git.records import Commit
from cairn.knowledge.attempts import LASTING, Attempt, Attempts
from cairn.recall.unrecorded import Unrecorded, Window
from cairn.workspace import Workspace

_MOST_EVENTS = 150
_MOST_EDITS = 20
_MOST_ASIDES = 6
_ENOUGH_WITHOUT_PROSE = 18


class Trace(NamedTuple):
    goal: Event | None
    events: list[Event]  # oldest first
    inferred: set[str]  # the ids of those that only inference ties to the commit
    set_aside: set[str]  # the ids of those from sessions that were set aside, which may be of any branch or time


class Tracer:
    def __init__(self, workspace: Workspace) -> None:
        self._log = workspace.log
        self._repo = workspace.repo
        self.lineage = Lineage(workspace.log)
        self.attempts = Attempts(workspace.log)
        self._unrecorded = Unrecorded(workspace, self.lineage)
        self._patches: dict[str, str] = {}
        self._origins: dict[str, list[Event]] = {}
        self._times: dict[str, int] = {}  # of each commit's parent
        self._authored: dict[str, int] = {}

    def prepare(self, commits: Sequence[Commit]) -> None:
        """Ask git about them all at once, since a process for each would take most of the time."""
        new = [commit for commit in commits if commit.oid not in self._origins]
        self._patches |= history.patch_ids(self._repo, [(commit.oid, None) for commit in new])
        for commit in new:
            origins = links.origins_with_patch(self._log, commit.oid, self._patches.get(commit.oid))
            self._origins[commit.oid] = self._without_discarded(commit, origins)
        unrecorded = [commit for commit in new if not self._origins[commit.oid]]
        parents = history.lookup(self._repo, [parent for commit in unrecorded for parent in commit.parents[:1]])
        self._times |= {oid: parent.time for oid, parent in parents.items()}
        self._authored |= provenance.authored_each(self._repo, [commit.oid for commit in unrecorded])

    def _without_discarded(self, commit: Commit, origins: list[Event]) -> list[Event]:
        """The squash of a branch is linked to all that was committed there, even if it was then set aside."""
        landed = [made for made in origins if not self.attempts.is_discarded(made)]
        if len(landed) == len(origins):
            return origins
        patches = {self._patches.get(commit.oid), *(made.payload(payloads.Commit).patch for made in landed)} - {None}
        same = [made for made in origins if made.commit == commit.oid or made.payload(payloads.Commit).patch in patches]
        sessions = [self.attempts.set_aside_with(made) for made in same]
        return [made for made in origins if made in landed or self.attempts.set_aside_with(made) in sessions]

    def origins(self, commit: Commit) -> list[Event]:
        self.prepare([commit])
        return self._origins[commit.oid]

    def trace(self, commit: Commit | None, paths: set[str]) -> Trace:
        """With no commit, of the uncommitted work."""
        guessed: list[Event] = []
        made = self.origins(commit) if commit else []
        whole = self._brought_whole(commit, made) if commit else []
        own = [*whole, *self._set_aside_with(commit, made)] if commit else []
        if commit is None:
            windows = [self.up_to(self._repo.branch(), clock.now())]
        elif made or whole:
            windows = [self.up_to(event.branch, event.time) for event in made]
            windows += [Window([Span(each.branch)], each.began, each.ending.time) for each in whole]
        else:
            windows = [self._by_time(commit)]
            likely = self._unrecorded.windows(commit, self._patches.get(commit.oid))
            guessed = [note for window in likely for note in self._notes(window)]
        found = [event for window in windows for event in (*self._notes(window), *self._turns(window, paths, own))]
        distinct = {event.id: event for event in (*found, *guessed) if self._may_explain(event, own)}
        distinct |= {note.id: note for event in made for note in self._learned_before(event)}
        goal = self._goal(windows[0])
        return Trace(
            goal if goal and self._may_explain(goal, own) else None,
            sorted(distinct.values(), key=by_time),
            {note.id for note in guessed},
            {event.id for event in distinct.values() if self.attempts.set_aside_with(event)},
        )

    def _may_explain(self, event: Event, own: list[Attempt]) -> bool:
        """What a session did before it was set aside explains only its own work."""
        attempt = self.attempts.set_aside_with(event)
        return attempt is None or attempt in own

    def _brought_whole(self, commit: Commit, made: list[Event]) -> list[Attempt]:
        """The sessions that were set aside, and whose work this commit is."""
        found = [attempt for attempt in self.attempts.set_aside if attempt.work == commit.oid]
        return found + [attempt for event in made for attempt in self.attempts.landed_by(event)]

    def _set_aside_with(self, commit: Commit, made: list[Event]) -> list[Attempt]:
        """The sessions that made the commit. One that stayed on the branch when a session went is a person's."""
        found = []
        for attempt in filter(None, map(self.attempts.set_aside_with, made)):
            left = None if is_temporary(attempt.branch) else attempt.ending.head
            if not (left and history.is_ancestor(self._repo, commit.oid, left)):
                found.append(attempt)
        return found

    def _learned_before(self, made: Event) -> list[Event]:
        """From the earlier tries at the same feature."""
        found: list[Event] = []
        for attempt in self.attempts.tries_before(made):
            found += filter(attempt.holds, self._log.select(attempt.during(*LASTING)._replace(captured=False)))
        return forms.without_earlier(self._log, found)

    def up_to(self, branch: str | None, end: int) -> Window:
        """The stretch of work since the branch's previous commit."""
        spans = self.lineage.spans(branch, end)
        previous = self._log.latest(Query(("commit",), spans, until=end - 1))
        # One that was set aside took nothing with it from before its session.
        while previous and (attempt := self.attempts.set_aside_with(previous)) and attempt.ending.time < end:
            previous = self._log.latest(Query(("commit",), spans, until=attempt.began - 1))
        return Window(spans, previous.time + 1 if previous else 0, end)

    def _by_time(self, commit: Commit) -> Window:
        """For a commit that was not recorded, turns are found by their time and by the files that they edited."""
        parent_time = self._times.get(commit.parents[0], 0) if commit.parents else 0
        authored = self._authored[commit.oid]
        return Window([], min(parent_time, authored - clock.HOUR), authored + clock.SECOND)

    def _goal(self, window: Window) -> Event | None:
        if not window.spans:
            return None
        goals = State(self._log, window.spans[0].branch, window.end).goals_as_worded_now()
        return next((goal for goal in goals if goal.text), None)

    def _notes(self, window: Window) -> list[Event]:
        if not window.spans:
            return []
        written = Query(kinds.REASONS, window.spans, since=window.start, until=window.end, captured=False)
        return forms.without_earlier(self._log, self._log.select(written, _MOST_EVENTS))

    def _turns(self, window: Window, paths: set[str], own: list[Attempt]) -> list[Event]:
        """The agent's turns that edited the paths."""
        acts = Query(("act",), window.spans or None, since=window.start, until=window.end, captured=True)
        edits = [act for act in self._log.select(acts, 2 * _MOST_EVENTS) if act.session and paths & act.files.keys()]
        edits = [act for act in edits if self._may_explain(act, own)]
        if window.spans and not edits:
            # The edits may have been made through the shell, or before the session moved to this branch.
            edits = self._log.select(acts._replace(kinds=("act", "request", "reply")), 1)
        found: list[Event] = []
        for edit in edits[:_MOST_EDITS]:
            found += self._turn_of(edit, window.start, with_prose=len(found) < _ENOUGH_WITHOUT_PROSE)
        return [event for event in found if event.text]

    def _turn_of(self, edit: Event, start: int, with_prose: bool) -> list[Event]:
        """The request, what the person added to it, the prose before the edit, and the reply."""
        log = self._log
        requests = Query(("request",), session=edit.session, until=edit.time, within_turns=False)
        request = log.select(requests, 1)
        # "Yes, do it" explains nothing without the request that set the session's intent.
        earliest = log.select(requests, 30, oldest_first=True)
        opening = [event for event in earliest if event.payload(payloads.Intent).intent][:1]
        reply = log.select(Query(("reply",), session=edit.session, since=edit.time), 1, oldest_first=True)
        turn = requests._replace(since=request[0].time if request else start, captured=True)
        added = log.select(turn._replace(within_turns=True), _MOST_ASIDES)
        prose = log.select(turn._replace(kinds=("think",)), 2) if with_prose else []
        return [*opening, *request, *added, *reply, *prose]
