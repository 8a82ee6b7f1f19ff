"""From a commit, a file or a line to the request, the reasoning and the decisions behind it."""

import os
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, values
from cairn.base.errors import NotFoundError
from cairn.briefing.item import Item, place_name
from cairn.context import kinds, payloads
from cairn.context.events import Event, by_time
from cairn.context.index.findings import Wanted
from cairn.git import history, provenance
from cairn.git.records import Commit
from cairn.knowledge import standing
from cairn.knowledge.excerpts import QUOTED
from cairn.recall.tracing import Tracer
from cairn.sessions import replies
from cairn.workspace import Workspace

_COMMITS_OF_A_FILE = 5
_QUOTED_ON_A_FILE = 10
_GROUPS = {
    "requests": ("request",),
    "reasoning": (*kinds.STEPS, "milestone", "reply"),
    "decisions": tuple(kind for kind, listed in kinds.lists().items() if listed.in_why == "decisions"),
    "rejected": tuple(kind for kind, listed in kinds.lists().items() if listed.in_why == "rejected"),
    "lessons": tuple(kind for kind, listed in kinds.lists().items() if listed.in_why == "lessons"),
}


class Reason(NamedTuple):
    item: Item
    gist: str  # the text or, of a reply, its summary
    stands: bool  # False once it has been replaced

    def to_json(self) -> dict[str, Any]:
        return self.item.to_json()


class Story(NamedTuple):
    """What lies behind one commit or, with none, behind the uncommitted work."""

    commit: str | None
    subject: str | None
    author: str | None
    time: datetime | None
    goal: Item | None
    reasons: tuple[Reason, ...]

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self, without=("author", "time", "reasons")) | _grouped(self.reasons)


class Explanation(NamedTuple):
    path: str | None
    line: int | None
    commits: tuple[Story, ...]
    about_file: tuple[Reason, ...]  # knowledge that names the file, whenever it was written

    def to_json(self) -> dict[str, Any]:
        told = {reason.item.id: reason for story in self.commits for reason in story.reasons}
        return values.fields_as_json(self, without=("about_file",)) | _grouped([*told.values(), *self.about_file])


def explain(workspace: Workspace, target: str) -> Explanation:
    """`target` is a file if there is one of that name; else PATH:LINE, a revision, or a file that is gone."""
    repo = workspace.repo
    if not os.path.lexists(repo.start / target):
        if located := re.fullmatch(r"(.+):(\d+)", target):
            return _of_file(workspace, target, repo.relative(located[1]), int(located[2]))
        if oid := repo.find_commit(target):
            return Explanation(None, None, (of_commit(workspace, history.lookup(repo, [oid])[oid]),), ())
    return _of_file(workspace, target, repo.relative(target), None)


def of_commit(workspace: Workspace, commit: Commit) -> Story:
    return _story(workspace, Tracer(workspace), commit, set(provenance.changed_paths(workspace.repo, commit.oid)))


def _of_file(workspace: Workspace, target: str, path: str, line: int | None) -> Explanation:
    repo = workspace.repo
    touched = provenance.file_history(repo, path, 100)
    names = {path, *(name for _, name in touched)}
    naming = {note.id: note for name in names for note in workspace.log.naming_file(name, 50)}
    if not touched and not naming and not os.path.lexists(repo.root / path):
        raise NotFoundError(f"{target} is neither a revision nor a file", "give a commit, PATH or PATH:LINE")

    oids: list[str | None] = [None]  # which stands for the uncommitted work
    if touched and line is None:
        oids = [oid for oid, _ in touched[:_COMMITS_OF_A_FILE]]
    elif touched and line is not None:
        origin, name_then = provenance.blame(repo, path, line)
        oids = [origin]
        names.add(name_then)
    commits, tracer = history.lookup(repo, filter(None, oids)), Tracer(workspace)
    stories = tuple(_story(workspace, tracer, commits.get(oid or ""), names) for oid in oids)

    told = {reason.item.id for story in stories for reason in story.reasons}
    quoted = standing.found(workspace, Wanted([oid for oid, _ in touched], (QUOTED,)))
    about = [finding for finding in quoted if finding.session is None or standing.is_about(finding, names)]
    naming |= {finding.id: finding for finding in about[:_QUOTED_ON_A_FILE]}
    untold = [note for note in naming.values() if note.id not in told and note.kind in kinds.KNOWLEDGE]
    return Explanation(path, line, stories, tuple(_reason(workspace, note) for note in sorted(untold, key=by_time)))


def _story(workspace: Workspace, tracer: Tracer, commit: Commit | None, paths: set[str]) -> Story:
    trace = tracer.trace(commit, paths)
    goal = Item.of(trace.goal) if trace.goal else None
    told = sorted([*trace.events, *_findings(workspace, commit, trace.events, paths)], key=by_time)
    reasons = tuple(_reason(workspace, event, event.id in trace.inferred) for event in told)
    if commit is None:
        return Story(None, None, None, None, goal, reasons)
    subject = history.shown_subject(commit)
    return Story(commit.oid, subject, commit.author, clock.to_datetime(commit.time), goal, reasons)


def _findings(workspace: Workspace, commit: Commit | None, traced: list[Event], paths: set[str]) -> list[Event]:
    """The commit's own message, and what the sessions behind it had found about its files."""
    ends = {event.session: event.time for event in traced if event.session}
    found = standing.found(workspace, Wanted([commit.oid] if commit else [], sessions=list(ends)))
    traced_ids = {event.id for event in traced}

    def belongs(finding: Event) -> bool:
        if finding.session is None or finding.marks.quotes in traced_ids:
            return True
        is_another_commits = finding.payload(payloads.Finding).signal == "commit"
        is_earlier = finding.time <= ends[finding.session]
        return finding.grade == QUOTED and is_earlier and not is_another_commits and standing.is_about(finding, paths)

    return list(filter(belongs, found))


def _reason(workspace: Workspace, event: Event, is_inferred: bool = False) -> Reason:
    item = Item.of(event)
    if is_inferred:
        item = item.flagged("inferred").remarked(f"from {place_name(event.branch)}")
    gist = replies.summary(event.text) if event.kind == "reply" else item.text
    return Reason(item, gist, workspace.log.is_live(event))


def _grouped(reasons: Iterable[Reason]) -> dict[str, Any]:
    return {
        name: [reason.to_json() for reason in reasons if reason.item.kind in group] for name, group in _GROUPS.items()
    }
