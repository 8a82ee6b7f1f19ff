"""From a commit, a file or a line to the request, the reasoning and the decisions behind it."""

import os
import re
from typing import Any, NamedTuple

from cairn.base import clock
from cairn.base.errors import NotFoundError
from cairn.briefing.model import Item
from cairn.context import kinds, links, payloads
from cairn.context.events import Event
from cairn.context.lineage import Lineage
from cairn.context.log import Query, Span
from cairn.context.state import State
from cairn.git import history, provenance
from cairn.git.records import Commit
from cairn.recall.unrecorded import Unrecorded, Window
from cairn.workspace import Workspace

_COMMITS_OF_A_FILE = 5
_MOST_EVENTS = 150
_MOST_PROSE = 6
_INFERRED = "inferred_for_commit"  # marks an event in an answer; never stored
_GROUPS = {
    "requests": ("request",),
    "reasoning": (*kinds.STEPS, "milestone", "reply"),
    "decisions": tuple(kind for kind, listed in kinds.lists().items() if listed.in_why == "decisions"),
    "rejected": tuple(kind for kind, listed in kinds.lists().items() if listed.in_why == "rejected"),
}


class Story(NamedTuple):
    """What lies behind one commit, or behind the uncommitted work."""

    commit: Commit | None
    goal: Item | None
    events: list[Event]


class Answer(NamedTuple):
    path: str | None
    line: int | None
    stories: list[Story]
    # Notes that name the file, whenever they were written.
    about_file: list[Event]


def explain(workspace: Workspace, target: str) -> Answer:
    repo = workspace.repo
    located = re.fullmatch(r"(.+):(\d+)", target) if not os.path.lexists(repo.start / target) else None
    if not located and not os.path.lexists(repo.start / target) and (oid := repo.find_commit(target)):
        commit = history.lookup(repo, [oid])[oid]
        return Answer(None, None, [Stories(workspace).of(commit, set(provenance.changed_paths(repo, oid)))], [])
    path, line = repo.relative(located[1] if located else target), int(located[2]) if located else None
    touched = provenance.file_history(repo, path, 100)
    names = {path, *(name for _, name in touched)}
    tagged = {event.id: event for name in names for event in workspace.log.tagged(f"file:{name}", 50)}
    if not touched and not tagged and not os.path.lexists(repo.root / path):
        raise NotFoundError(f"{target} is neither a revision nor a file", "give a commit, PATH or PATH:LINE")
    oids: list[str | None] = [oid for oid, _ in touched[:_COMMITS_OF_A_FILE]] or [None]
    if line is not None:
        origin, name = provenance.blame(repo, path, line) if touched else (None, path)
        oids, names = [origin], names | {name}
    commits, teller = history.lookup(repo, filter(None, oids)), Stories(workspace)
    stories = [teller.of(commits.get(oid or ""), names) for oid in oids]
    told = {event.id for story in stories for event in story.events}
    standing = [event for event in tagged.values() if event.id not in told and event.kind in kinds.KNOWLEDGE]
    return Answer(path, line, stories, sorted(standing, key=_time))


class Stories:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._log = workspace.log
        self._repo = workspace.repo
        self._lineage = Lineage(workspace.log)
        self._unrecorded = Unrecorded(workspace, self._lineage)

    def of(self, commit: Commit | None, paths: set[str]) -> Story:
        found: dict[str, Event] = {}
        made = links.origins(self._log, self._repo, commit.oid) if commit else []
        windows = [self._by_time(commit)] if commit and not made else self._windows(made)
        for spans, start, end in windows:
            notes = self._notes(spans, start, end)
            found |= {event.id: event for event in (*notes, *self._turns(spans, start, end, paths))}
        for window in self._unrecorded.windows(commit) if commit and not made else ():
            found |= {note.id: note._replace(data={**note.data, _INFERRED: True}) for note in self._notes(*window)}
        spans, _, end = windows[0]
        goals = State(self._log, spans[0].branch, end).goals() if spans else []
        return Story(
            commit, next((Item.of(goal) for goal in goals if goal.text), None), sorted(found.values(), key=_time)
        )

    def _notes(self, spans: list[Span], start: int, end: int) -> list[Event]:
        written = Query(kinds.REASONS, spans, since=start, until=end, captured=False)
        return self._log.select(written, _MOST_EVENTS) if spans else []

    def _by_time(self, commit: Commit) -> Window:
        """For a commit that was not recorded, turns are found by their time and by the files that they edited."""
        parents = history.lookup(self._repo, commit.parents[:1]).values()
        authored = provenance.authored(self._repo, commit.oid)
        start = min(max((parent.time for parent in parents), default=0), authored - clock.HOUR)
        return [], start, authored + clock.SECOND

    def _windows(self, made: list[Event]) -> list[Window]:
        """Each stretch of work that went into the commit: from the branch's previous commit up to it."""
        ends = [(event.branch, event.time) for event in made] or [(self._repo.branch(), clock.now())]
        windows = []
        for branch, end in ends:
            spans = self._lineage.spans(branch, end)
            previous = self._log.latest(Query(("commit",), spans, until=end - 1))
            windows.append((spans, previous.time + 1 if previous else 0, end))
        return windows

    def _turns(self, spans: list[Span], start: int, end: int, paths: set[str]) -> list[Event]:
        """The agent's turns that edited the paths: each one's request, the prose before its edits, and its reply."""
        log = self._log
        acts = Query(("act",), spans or None, since=start, until=end, captured=True)
        edits = [act for act in log.select(acts, 2 * _MOST_EVENTS) if paths & act.files.keys() and act.session]
        if spans and not edits:
            # The edits may have been made through the shell, or before the session moved to this branch.
            edits = log.select(acts._replace(kinds=("act", "request", "reply")), 1)
        found: list[Event | None] = []
        for edit in edits[:20]:
            session = Query(("request",), session=edit.session)
            request = log.latest(session._replace(until=edit.time))
            turn = session._replace(since=request.time if request else start)
            prose = log.select(turn._replace(kinds=("think",), until=edit.time, captured=True), 2)
            reply = log.select(turn._replace(kinds=("reply",), since=edit.time), 1, oldest_first=True)
            # "Yes, do it" explains nothing without the request that set the session's intent.
            opening = next(
                (
                    each
                    for each in log.select(session._replace(until=edit.time), 30, True)
                    if each.payload(payloads.Intent).intent
                ),
                None,
            )
            found += [opening, request, *reply, *(prose if len(found) < 3 * _MOST_PROSE else ())]
        return [event for event in found if event and event.text]


def item(event: Event) -> Item:
    """One of an answer's events. A note says so if only inference ties it to the commit."""
    if not event.data.get(_INFERRED):
        return Item.of(event)
    return Item.of(event).flagged("inferred", f"from {event.branch or 'a detached HEAD'}")


def grouped(listed: list[Event]) -> dict[str, list[Item]]:
    return {name: [item(event) for event in listed if event.kind in group] for name, group in _GROUPS.items()}


def to_json(answer: Answer) -> dict[str, Any]:
    def lists(listed: list[Event]) -> dict[str, Any]:
        return {name: [each.to_json() for each in found] for name, found in grouped(listed).items()}

    everything = {event.id: event for story in answer.stories for event in story.events}
    commits = [
        {
            "commit": story.commit and story.commit.oid,
            "subject": story.commit and history.subject(story.commit),
            "goal": story.goal and story.goal.to_json(),
            **lists(story.events),
        }
        for story in answer.stories
    ]
    return {
        "path": answer.path,
        "line": answer.line,
        "commits": commits,
        **lists([*everything.values(), *answer.about_file]),
    }


def _time(event: Event) -> tuple[int, str]:
    return event.time, event.id
