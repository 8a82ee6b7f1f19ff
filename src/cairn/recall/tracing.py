"""Find the notes and the agent's turns that went into a commit."""

from collections.abc import Sequence
from typing import NamedTuple

from cairn.base import clock
from cairn.context import forms, kinds, links, payloads
from cairn.context.events import Event, by_time
from cairn.context.lineage import Lineage
from cairn.context.query import Query
from cairn.context.state import State
from cairn.git import history, provenance
from cairn.git.records import Commit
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


class Tracer:
    def __init__(self, workspace: Workspace) -> None:
        self._log = workspace.log
        self._repo = workspace.repo
        self.lineage = Lineage(workspace.log)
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
            self._origins[commit.oid] = links.origins_with_patch(self._log, commit.oid, self._patches.get(commit.oid))
        unrecorded = [commit for commit in new if not self._origins[commit.oid]]
        parents = history.lookup(self._repo, [parent for commit in unrecorded for parent in commit.parents[:1]])
        self._times |= {oid: parent.time for oid, parent in parents.items()}
        self._authored |= provenance.authored_each(self._repo, [commit.oid for commit in unrecorded])

    def origins(self, commit: Commit) -> list[Event]:
        self.prepare([commit])
        return self._origins[commit.oid]

    def trace(self, commit: Commit | None, paths: set[str]) -> Trace:
        """With no commit, of the uncommitted work."""
        guessed: list[Event] = []
        if commit is None:
            windows = [self.up_to(self._repo.branch(), clock.now())]
        elif made := self.origins(commit):
            windows = [self.up_to(event.branch, event.time) for event in made]
        else:
            windows = [self._by_time(commit)]
            likely = self._unrecorded.windows(commit, self._patches.get(commit.oid))
            guessed = [note for window in likely for note in self._notes(window)]
        found = [event for window in windows for event in (*self._notes(window), *self._turns(window, paths))]
        distinct = {event.id: event for event in (*found, *guessed)}
        return Trace(self._goal(windows[0]), sorted(distinct.values(), key=by_time), {note.id for note in guessed})

    def up_to(self, branch: str | None, end: int) -> Window:
        """The stretch of work since the branch's previous commit."""
        spans = self.lineage.spans(branch, end)
        previous = self._log.latest(Query(("commit",), spans, until=end - 1))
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

    def _turns(self, window: Window, paths: set[str]) -> list[Event]:
        """The agent's turns that edited the paths."""
        acts = Query(("act",), window.spans or None, since=window.start, until=window.end, captured=True)
        edits = [act for act in self._log.select(acts, 2 * _MOST_EVENTS) if act.session and paths & act.files.keys()]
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
