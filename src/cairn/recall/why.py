"""From commits, a file or some lines to the request, the reasoning and the decisions behind it."""

import os
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from cairn.base import clock, values
from cairn.base.errors import NotFoundError, UsageError
from cairn.briefing.item import Item, place_name, with_fate
from cairn.context import forms, kinds, payloads
from cairn.context.events import Event, by_time
from cairn.context.index.findings import Wanted
from cairn.context.lineage import covers
from cairn.context.query import Query
from cairn.git import history, provenance, ranges
from cairn.git.records import Commit
from cairn.knowledge import standing
from cairn.knowledge.attempts import Attempts
from cairn.knowledge.excerpts import QUOTED
from cairn.recall import outline, stretch
from cairn.recall.outline import Outline
from cairn.recall.stretch import Stretch
from cairn.recall.tracing import Trace, Tracer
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
    last_line: int | None = None  # of several
    range: str | None = None
    about_range: tuple[Reason, ...] = ()  # what belongs to none of its commits, such as notes after the last
    outline: Outline | None = None  # of a range
    omitted_commits: int = 0
    is_cut_off: bool = False  # a shallow clone lacks the start of the range

    def to_json(self) -> dict[str, Any]:
        told = {reason.item.id: reason for story in self.commits for reason in story.reasons}
        fields: dict[str, object] = {"path": self.path, "line": self.line, "commits": self.commits}
        if self.last_line is not None:
            fields["last_line"] = self.last_line
        if self.outline is not None:
            fields |= {"range": self.range, "omitted_commits": self.omitted_commits}
            fields |= values.fields_as_json(self.outline)
        whole = {name: values.as_json(value) for name, value in fields.items()}
        return whole | _grouped([*told.values(), *self.about_file, *self.about_range])


def explain(workspace: Workspace, target: str) -> Explanation:
    """`target` is a file if there is one of that name; else lines of one, commits, or a file that is gone."""
    repo = workspace.repo
    if not os.path.lexists(repo.start / target):
        if located := re.fullmatch(r"(.+):(\d{1,18})(?:-(\d{1,18}))?", target):
            first, last = int(located[2]), int(located[3] or located[2])
            if not 1 <= first <= last:
                raise UsageError(
                    f"{target} names no lines", "count from 1 and put the first line first, as in PATH:10-20"
                )
            return _of_file(workspace, target, repo.relative(located[1]), (first, last))
        if wanted := ranges.find(repo, target):
            return _of_range(workspace, wanted)
        if oid := repo.find_commit(target):
            return Explanation(None, None, (of_commit(workspace, history.lookup(repo, [oid])[oid]),), ())
    return _of_file(workspace, target, repo.relative(target), None)


def warn_if_cut_off(workspace: Workspace, explanation: Explanation) -> None:
    if explanation.is_cut_off:
        workspace.warn(f"this shallow clone may lack commits of {explanation.range}; `git fetch --unshallow` gets them")


def of_commit(workspace: Workspace, commit: Commit) -> Story:
    paths = set(provenance.changed_paths(workspace.repo, commit.oid))
    tracer = Tracer(workspace)
    return _story(workspace, tracer.attempts, tracer.trace(commit, paths), commit, paths)


def _of_range(workspace: Workspace, wanted: ranges.Range) -> Explanation:
    repo, tracer = workspace.repo, Tracer(workspace)
    work = stretch.of_range(workspace, tracer, wanted)
    commits = [commit for commit in work.commits if len(commit.parents) < 2]
    oids = [commit.oid for commit in commits]
    changed = provenance.changed_by(repo, oids)
    standing.catch_up(workspace, oids)
    stories = []
    for commit in commits:
        paths = set(changed[commit.oid])
        trace = _within(work, tracer.trace(commit, paths), is_recorded=bool(tracer.origins(commit)))
        story = _story(workspace, tracer.attempts, trace, commit, paths)
        stories.append(story._replace(reasons=tuple(reason for reason in story.reasons if reason.stands)))

    told = {reason.item.id for story in stories for reason in story.reasons}
    notes = outline.during(workspace, work, Query(kinds.REASONS, live=True))
    found = filter(work.holds, standing.found(workspace, Wanted(oids)))
    untold = [event for event in (*notes, *(each for each in found if each.session)) if event.id not in told]
    # Work that landed after all may have done so outside the range.
    untold = [event for event in untold if not tracer.attempts.set_aside_with(event)]
    is_cut_off = ranges.is_cut_off(repo, wanted)
    return Explanation(
        path=None,
        line=None,
        commits=tuple(stories),
        about_file=(),
        range=wanted.name,
        about_range=tuple(_reason(workspace, tracer.attempts, event) for event in sorted(untold, key=by_time)),
        outline=outline.of(workspace, work, [story.goal for story in stories if story.goal]),
        omitted_commits=0 if is_cut_off else ranges.size(repo, wanted) - len(commits),
        is_cut_off=is_cut_off,
    )


def _within(work: Stretch, trace: Trace, is_recorded: bool) -> Trace:
    """Without what only a likeness of patches, files or times ties to another branch."""
    if is_recorded:
        # A session's opening request may be from before the stretch, and still explains its turns there.
        sessions = {event.session for event in trace.events if event.captured and work.holds(event)}
        events = [
            event for event in trace.events if work.holds(event) or (event.captured and event.session in sessions)
        ]
    else:
        events = [event for event in trace.events if not work.topic or covers(work.topic, event)]
    kept = trace.set_aside | {event.id for event in events}
    return trace._replace(events=[event for event in trace.events if event.id in kept])


def _of_file(workspace: Workspace, target: str, path: str, lines: tuple[int, int] | None) -> Explanation:
    repo = workspace.repo
    touched = provenance.file_history(repo, path, 100)
    names = {path, *(name for _, name in touched)}
    naming = {note.id: note for name in names for note in workspace.log.naming_file(name, 50)}
    if not touched and not naming and not os.path.lexists(repo.root / path):
        if lines is None:
            ranges.refuse_unknown_end(repo, target)
        raise NotFoundError(f"{target} is neither a revision nor a file", "give a commit, A..B, PATH or PATH:LINE")

    oids: list[str | None] = [None]  # which stands for the uncommitted work
    if touched and lines is None:
        oids = [oid for oid, _ in touched[:_COMMITS_OF_A_FILE]]
    elif touched and lines is not None:
        origins = provenance.blame(repo, path, *lines)
        oids = _newest_first({origin.commit for origin in origins}, [oid for oid, _ in touched])
        names.update(origin.path for origin in origins)
    known, tracer = history.lookup(repo, filter(None, oids)), Tracer(workspace)
    tracer.prepare(list(known.values()))
    commits = [known.get(oid or "") for oid in oids]
    stories = tuple(
        _story(workspace, tracer.attempts, tracer.trace(commit, names), commit, names) for commit in commits
    )

    told = {reason.item.id for story in stories for reason in story.reasons}
    quoted = standing.found(workspace, Wanted([oid for oid, _ in touched], (QUOTED,)))
    about = [finding for finding in quoted if finding.session is None or standing.is_about(finding, names)]
    naming |= {finding.id: finding for finding in about[:_QUOTED_ON_A_FILE]}
    present = forms.without_earlier(workspace.log, list(naming.values()))
    untold = [note for note in present if note.id not in told and note.kind in kinds.KNOWLEDGE]
    untold = [note for note in untold if not tracer.attempts.is_void(note)]
    about_file = tuple(_reason(workspace, tracer.attempts, note) for note in sorted(untold, key=by_time))
    first, last = lines or (None, None)
    return Explanation(path, first, stories, about_file, last_line=last if last != first else None)


def _newest_first(oids: set[str | None], of_the_file: list[str]) -> list[str | None]:
    """The uncommitted work, the file's own commits, and then those of lines that were moved here."""
    in_order = [oid for oid in (None, *of_the_file) if oid in oids]
    return [*in_order, *sorted(oids.difference(in_order), key=str)]


def _story(workspace: Workspace, attempts: Attempts, trace: Trace, commit: Commit | None, paths: set[str]) -> Story:
    goal = Item.of(trace.goal) if trace.goal else None
    told = sorted([*trace.events, *_findings(workspace, commit, trace.events, paths)], key=by_time)
    reasons = tuple(_reason(workspace, attempts, event, event.id in trace.inferred) for event in told)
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


def _reason(workspace: Workspace, attempts: Attempts, event: Event, is_inferred: bool = False) -> Reason:
    item = with_fate(Item.of(event), event, attempts)
    if is_inferred:
        item = item.flagged("inferred").remarked(f"from {place_name(event.branch)}")
    gist = replies.summary(event.text) if event.kind == "reply" else item.text
    return Reason(item, gist, workspace.log.is_live(event))


def _grouped(reasons: Iterable[Reason]) -> dict[str, Any]:
    return {
        name: [reason.to_json() for reason in reasons if reason.item.kind in group] for name, group in _GROUPS.items()
    }
