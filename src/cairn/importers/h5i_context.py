"""Turn the commits of h5i's context refs into notes, milestones, goals and links to code commits."""

import contextlib
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from cairn.base import clock, masking, records
from cairn.base.errors import DamagedError
from cairn.context import events, payloads
from cairn.context.events import Event
from cairn.git import blobs, history
from cairn.importers import h5i_files, h5i_walk
from cairn.importers.h5i_files import Checkpoint, Note
from cairn.importers.h5i_walk import Step, Written
from cairn.importers.migration import Report, label
from cairn.workspace import Workspace

_TRACE = "h5i context trace"
_CHECKPOINT = "h5i context commit: "
_MIGRATED = "h5i context migrate: branch "
_KINDS = {"OBSERVE": "observe", "ACT": "act"}
_EDIT = re.compile(r"(?:edited|wrote|added|deleted) (\S*[./]\S+)")
# The bodies that h5i's hooks wrote. Its mined THINK sentences cannot be told from typed ones.
_GENERATED = {
    "OBSERVE": re.compile(r"(?:read|listed files under) \S+|searched .*"),
    "ACT": _EDIT,
    "NOTE": re.compile(r"(?:DEFERRAL|PLACEHOLDER|UNFULFILLED)(?: \(.*?\))?: .*", re.DOTALL),
}


class Link(NamedTuple):
    commit: str
    branch: str | None
    time: int
    author: str


class Context:
    def __init__(self, workspace: Workspace, report: Report) -> None:
        self._repo = workspace.repo
        self._report = report
        self._default = workspace.default_branch.name or "main"
        self._main = "main" if history.branch_tip(self._repo, "main") else self._default
        self._growth = h5i_files.Growth(self._repo)
        self._notes: set[Note] = set()
        self._actions: set[str] = set()
        self._checkpoints: dict[str, Event] = {}
        self.events: list[Event] = []
        # Each git branch's goals, oldest first.
        self.goals: dict[str, list[Event]] = {}
        self.links: dict[str, Link] = {}

    def read(self, progress: Callable[[int, int], None]) -> None:
        steps = h5i_walk.steps(self._repo, self._report)
        self._take_growing_files(steps, progress)
        # Forks carry stale copies of the project's files, which count only if `main` was never fetched.
        project = [step for step in steps if step.branch in ("main", None)] or steps
        for step in project:
            self._take_project_files(step)
        self._take_roadmap_goal(project)
        self._take_migrated([step for step in steps if step.commit.message.startswith(_MIGRATED)])
        for event in self._checkpoints.values():
            if not event.why and self._is_automatic(event.text):
                self._report.skipped["automatic checkpoints, which do not stand for finished work"] += 1
            else:
                self.events.append(event)
        self._report.skipped["scratch notes, which were meant to vanish"] += sum(
            step.commit.message == f"{_TRACE} (ephemeral)" for step in steps
        )

    def _take_growing_files(self, steps: list[Step], progress: Callable[[int, int], None]) -> None:
        growing = []
        for step in steps:
            if step.commit.message == _TRACE:
                growing.append((step, step.written("dag.json")))
            elif step.commit.message.startswith(_CHECKPOINT):
                growing.append((step, step.written("commit.md")))
        wanted = [written.new for _, written in growing if written]
        with contextlib.closing(blobs.stream(self._repo, wanted)) as contents:
            for done, (step, written) in enumerate(growing, 1):
                data = next(contents) if written else None
                if step.commit.message == _TRACE:
                    self._take_note(step, written, data)
                elif written:
                    self._take_checkpoint(step, written, data)
                progress(done, len(growing))

    def _take_note(self, step: Step, dag: Written | None, data: bytes | None) -> None:
        note = None
        branch = ""
        if dag and data is not None:
            note = self._note_in_dag(step, dag, data)
            branch = dag.branch
        if note is None and (trace := step.written("trace.md")):
            note = self._note_in_trace(trace, has_dag=dag is not None)
            branch = trace.branch
        if note is None or not note.content:
            self._report.damaged["note commits that hold no readable note"] += 1
            return
        self._remember(note)
        event = self._event(step, step.commit.oid, _KINDS.get(note.kind, "think"), note.content, self._named(branch))
        if note.kind in _GENERATED and _GENERATED[note.kind].fullmatch(note.content):
            event = event._replace(captured=True)
        if path := _edited_path(note):
            event = event._replace(files={path: None})
        self.events.append(event)

    def _note_in_dag(self, step: Step, dag: Written, data: bytes) -> Note | None:
        try:
            added = self._growth.notes(dag.old, dag.new, data)
            stamp = time.strftime("%H:%M:%S", time.gmtime(step.time // clock.SECOND))
        except ValueError:
            return None
        # A contended write also brings in the notes of the other writers.
        candidates = [note for note in added if note.time_of_day == stamp] or added
        return candidates[-1] if candidates else None

    def _note_in_trace(self, trace: Written, has_dag: bool) -> Note | None:
        try:
            # Histories from before dag.json come this way for every note, and cannot afford a process each.
            data = blobs.read(self._repo, trace.new) if has_dag else self._repo.objects.blob(trace.new)
            if trace.old:
                data = self._growth.appended(trace.old, trace.new, data or b"")
        except DamagedError:
            return None
        return h5i_files.traced(data or b"")

    def _remember(self, note: Note) -> None:
        self._notes.add(note)
        if note.kind == "ACT":
            self._actions.update(note.content.split("; "))

    def _take_checkpoint(self, step: Step, written: Written, data: bytes | None) -> None:
        entries = []
        if data is not None:
            added = self._growth.appended(written.old, written.new, data)
            entries = h5i_files.checkpoints(data if added is None else added, only_one=added is not None)
        if entries:
            summary = step.commit.message.removeprefix(_CHECKPOINT).strip()
            self._add_checkpoint(step, entries[-1], summary, written.branch)
        else:
            self._report.damaged["checkpoint commits that hold no readable entry"] += 1

    def _add_checkpoint(self, step: Step, checkpoint: Checkpoint, summary: str, branch: str) -> None:
        # Not keyed by commit, because a migration repeats the checkpoints of the history before it.
        event = self._event(step, f"{checkpoint.id} {summary}", "milestone", summary, self._named(branch))
        self._checkpoints.setdefault(event.id, event._replace(why=checkpoint.detail or None))

    def _is_automatic(self, summary: str) -> bool:
        if summary == "session ended (auto-checkpoint)":
            return True
        *whole, last = summary.split("; ")
        is_cut_short = last.endswith("…") and (bool(whole) or self._begins_an_action(last.removesuffix("…")))
        parts = whole if is_cut_short else [*whole, last]
        return all(part in self._actions or _EDIT.fullmatch(part) for part in parts)

    def _begins_an_action(self, words: str) -> bool:
        return any(action.startswith(words) for action in self._actions)

    def _take_migrated(self, roots: list[Step]) -> None:
        """A migration's root holds a branch's past. Its checkpoints state their dates, and its notes do not."""
        undated: set[Note] = set()
        for step in roots:
            undated |= self._migrated_notes(step)
            self._take_migrated_checkpoints(step)
        self._report.skipped["notes whose date is only in refs/h5i/context-legacy"] += len(undated - self._notes)
        for note in undated:
            self._remember(note)

    def _migrated_notes(self, root: Step) -> set[Note]:
        dag = self._text(root, "dag.json")
        if not dag:
            return set()
        try:
            return {note for note in h5i_files.notes(dag.encode()) if note.kind != "MERGE"}
        except ValueError:
            self._report.damaged["files that cannot be read"] += 1
            return set()

    def _take_migrated_checkpoints(self, root: Step) -> None:
        branch = root.commit.message.removeprefix(_MIGRATED)
        summaries = h5i_files.summaries(self._text(root, "trace.md"))
        dated = {event.time // clock.SECOND for event in self._checkpoints.values()}
        for checkpoint in h5i_files.checkpoints(self._text(root, "commit.md").encode(), only_one=False):
            if checkpoint.is_merge:
                continue
            if summaries.get(checkpoint.id):
                summary = summaries[checkpoint.id].pop(0)
                self._add_checkpoint(root._replace(time=checkpoint.time), checkpoint, summary, branch)
            elif checkpoint.time // clock.SECOND not in dated:
                self._report.skipped["checkpoints whose summary is only in refs/h5i/context-legacy"] += 1

    def _take_project_files(self, step: Step) -> None:
        for path in step.changes:
            if not path.endswith(".md"):
                continue
            if path.startswith("git-goals/"):
                self._take_goal(step, path)
            elif path.startswith("snapshots/") and (content := self._text(step, path)):
                self._take_link(step, content)

    def _take_goal(self, step: Step, path: str) -> None:
        branch = label(path.removeprefix("git-goals/").removesuffix(".md")) or "HEAD"
        goal = h5i_files.goal(self._text(step, path))
        earlier = self.goals.get(branch, [])
        if goal and not (earlier and earlier[-1].text == goal):
            self.goals[branch] = [*earlier, self._event(step, f"{step.commit.oid} {path}", "goal", goal, branch)]

    def _take_link(self, step: Step, content: str) -> None:
        commit = h5i_files.field(content, "Linked commit")
        try:
            minute = clock.parse(h5i_files.field(content, "Timestamp").removesuffix(" UTC"))
        except ValueError:
            minute = None
        if minute is None or not records.is_oid(commit):
            self._report.damaged["commit links with no commit or no date"] += 1
            return
        # The end of the second, or of the minute if that is all there is, so that notes made in it come before.
        is_exact = step.commit.message.startswith("h5i context snapshot: ")
        moment = (step.commit.time + clock.SECOND if is_exact else minute + clock.MINUTE) - 1
        branch = self._named(h5i_files.field(content, "Branch"))
        self.links.setdefault(commit, Link(commit, branch, moment, step.commit.author))

    def _take_roadmap_goal(self, project: list[Step]) -> None:
        """It is the first goal ever set, so it stands in only where the default branch has no other."""
        written = [step for step in project if "main.md" in step.changes]
        if not written or self._default in self.goals:
            return
        goal = h5i_files.roadmap_goal(self._text(written[-1], "main.md"))
        if goal and not any(event.text == goal for goals in self.goals.values() for event in goals):
            self.goals[self._default] = [self._event(written[0], f"roadmap {goal}", "goal", goal, self._default)]

    def _text(self, step: Step, path: str) -> str:
        try:
            data = self._repo.objects.blob(step.changes[path].new) if path in step.changes else b""
        except DamagedError:
            self._report.damaged["files that cannot be read"] += 1
            return ""
        return data.decode(errors="replace")

    def _named(self, context_branch: str) -> str | None:
        """The git branch that a context branch followed."""
        if re.fullmatch(r"env/[^/]+/[^/]+", context_branch):
            return label(f"h5i/{context_branch}")
        return {"main": self._main, "HEAD": None}.get(context_branch, label(context_branch))

    def _event(self, step: Step, record: str, kind: str, body: str, branch: str | None) -> Event:
        identity = events.derived_id("h5i", record, kind)
        event = Event(identity, kind, step.time, body, author=step.commit.author, branch=branch)
        return event.with_payload(payloads.Marks(source="h5i"))


def _edited_path(note: Note) -> str | None:
    edit = _EDIT.fullmatch(note.content) if note.kind == "ACT" else None
    if not edit:
        return None
    path = edit[1]
    return path if history.is_plain_path(path) and masking.clean(path) == path else None
