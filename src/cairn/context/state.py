"""The fold: what the set of events says about one branch at one moment."""

from functools import cached_property

from cairn.base import clock
from cairn.context import forms, kinds, payloads
from cairn.context.events import Event, by_time
from cairn.context.lineage import Lineage
from cairn.context.log import Log
from cairn.context.query import Query, Span

_FEW = 8


class State:
    def __init__(self, log: Log, branch: str | None, at: int = clock.FOREVER, with_private: bool = True) -> None:
        self.log = log
        self.branch = branch
        self.at = at
        self.with_private = with_private
        # At a commit's moment, its event knows better than the times what stood, and which life its branch was in.
        commit = log.latest(Query(("commit",), since=at, until=at)) if at != clock.FOREVER else None
        self._stood = commit.payload(payloads.Commit).open if commit and commit.branch == branch else ()
        self.lineage = Lineage(log, max(at, commit.marks.placed if commit else 0))
        self.spans = self.lineage.spans(branch)

    @cached_property
    def inherited(self) -> list[Span]:
        return self.lineage.inherited(self.branch)

    def on_branch(self, *wanted: str) -> Query:
        return Query(wanted, self.spans, until=self.at, with_private=self.with_private)

    def in_project(self, *wanted: str) -> Query:
        """Notes from any branch that still stand."""
        return Query(wanted, until=self.at, live=True, with_private=self.with_private)

    def goals(self) -> list[Event]:
        """The goals that stand: several when they were set concurrently. One with no text means "cleared"."""
        return self.log.select(self.on_branch("goal")._replace(live=True, standing=self._stood))

    def goals_as_worded_now(self) -> list[Event]:
        """An edit mends a goal's words, so it counts for the past too."""
        stood = self.goals()
        if not stood:
            # The form that stood then may be hidden, or may never have left its author's clone.
            stood = [goal for goal in self.log.select(self.on_branch("goal"), 1) if goal.marks.revised]
        present = self.log.get(forms.now(self.log, goal).id for goal in stood)
        return sorted(present.values(), key=by_time, reverse=True)

    def tasks(self, *wanted: str) -> Query:
        """Open tasks, with those that merged branches left."""
        return self._with_inherited(wanted or kinds.TASKS)

    def milestones(self) -> Query:
        return self._with_inherited(("milestone",))

    def _with_inherited(self, wanted: tuple[str, ...]) -> Query:
        inherited = self.inherited
        if len(inherited) > _FEW and self.at == clock.FOREVER:
            # The default branch inherits from every branch there ever was, and few of them left anything.
            names = self.log.branches(wanted, only_live=True)
            inherited = [span for span in inherited if span.branch in names]
        spans = [*self.spans, *inherited]
        # The merge that brought a task may be dated after the commit too.
        others = {note.branch or "" for note in self.log.get(self._stood).values()} - {span.branch for span in spans}
        spans += [Span(name, end=0) for name in sorted(others)]
        return self.on_branch(*wanted)._replace(spans=spans, live=True, standing=self._stood)

    def completed(self) -> Query:
        return self.on_branch("done")._replace(live=True)

    def standing(self) -> list[Event]:
        """Every note that is part of the workspace, oldest first."""
        queries = (self.tasks(), self.milestones(), self.in_project(*kinds.PROJECT_WIDE))
        found = [goal for goal in self.goals() if goal.text]
        found += (event for query in queries for event in self.log.select(query))
        return sorted(found, key=by_time)
