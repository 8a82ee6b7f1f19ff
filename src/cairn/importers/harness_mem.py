"""Import this project's knowledge, checkpoints, sessions and work items from harness-mem."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base import clock, masking, private_spans, text
from cairn.context import events, payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.git.repo import Repo
from cairn.importers import harness_mem_db, harness_mem_handoffs, migration
from cairn.importers.harness_mem_db import Row, Rows, is_hidden, tags
from cairn.importers.harness_mem_handoffs import Handoff
from cairn.importers.migration import Report, label
from cairn.workspace import Workspace

_SOURCE = "harness-mem"
_IDS_PER_EVENT = 5000
_KNOWLEDGE = {"decision": "decision", "pattern": "pattern", "lesson": "pattern", "preference": "pattern"}
# As an event's type, a title or a tag.
_SPOKEN = frozenset({"user_prompt", "assistant_response", "task_complete", "session_summary"})
_NOISE = frozenset({"post-compact checkpoint", "workgraph_followup_suggestion"})
_STATUSES = {"open": "open", "in_progress": "in-progress", "blocked": "blocked", "closed": "completed"}


class _Finalize(NamedTuple):
    """Of a session's several, the greatest counts."""

    time: int
    is_whole: bool
    handoff: Handoff


class _SessionEnd(NamedTuple):
    event: Event
    handoff: Handoff | None


def load(
    workspace: Workspace,
    path: Path | None,
    projects: Sequence[str],
    dry_run: bool,
    progress: Callable[[int, int], None],
) -> Report:
    report = Report(_SOURCE, dry_run)
    names = _project_names(workspace.repo, projects)
    rows = harness_mem_db.read(path or harness_mem_db.default_path(), names, report)
    if not (rows.observations or rows.sessions or rows.work_items):
        workspace.warn(f"the database has nothing for {' or '.join(names)}; name the project with --project")
    reader = _Reader(workspace, rows, report)
    notes = list(reader.notes(progress))
    migration.land(workspace, [*notes, *reader.sessions(), *reader.tasks(), *reader.withdrawals()], report)
    if not dry_run:
        workspace.log.record(_releases(workspace, notes))
    return report


def _project_names(repo: Repo, given: Sequence[str]) -> list[str]:
    """harness-mem files a project under its path or under its folder's name."""
    if not given:
        main = repo.common_dir.parent if repo.common_dir.name == ".git" else repo.root
        given = [name for root in {repo.root, main} for name in (str(root), root.name)]
    names = [text.well_formed(name) for name in given]
    return names + [name.rstrip("/") for name in names if name.endswith("/")]


def _releases(workspace: Workspace, notes: list[Event]) -> Iterator[Event]:
    """cairn 0.1 could not tell replies from notes, so a push holds back what it imported until this names it."""
    log = workspace.log
    released = {name for event in log.select(Query(("vetted",))) for name in event.payload(payloads.Vetted).ids}
    stored = log.get(note.id for note in notes if not note.private and note.id not in released)
    ids = [event.id for event in stored.values() if not event.marks.vetted]
    for start in range(0, len(ids), _IDS_PER_EVENT):
        event = workspace.event("vetted", "imported notes that are neither prompts nor replies")
        batch = ids[start : start + _IDS_PER_EVENT]
        yield event._replace(private=True, branch=None).with_payload(payloads.Vetted(batch))


class _Reader:
    def __init__(self, workspace: Workspace, rows: Rows, report: Report) -> None:
        self._workspace = workspace
        self._rows = rows
        self._report = report
        self._default = workspace.default_branch.name or workspace.repo.branch()
        self._branches = {row["session_id"]: row["branch"] for row in rows.observations if row["branch"]}
        self._finalized: dict[str, _Finalize] = {}
        self._ends: list[_SessionEnd] = []
        self._withheld: list[str] = []

    def notes(self, progress: Callable[[int, int], None]) -> Iterator[Event]:
        ids = {row["id"]: _id(row["id"] or "", _kind(row) or "") for row in self._rows.observations}
        outdated = _superseded_by_skipped(self._rows.observations)
        for done, row in enumerate(self._rows.observations, 1):
            progress(done, len(self._rows.observations))
            moment = _time(row["created_at"])
            if reason := _reason_to_skip(row):
                self._report.skipped[reason] += 1
                self._withheld.append(ids[row["id"]])
            elif not row["id"] or moment is None:
                self._report.damaged["observations with no id or no date"] += 1
            elif row["id"] in outdated:
                self._report.skipped["observations superseded by one that is skipped"] += 1
            elif row["event_type"] == "session_end":
                self._take_finalize(row, moment)
            elif not (kind := _kind(row)):
                self._report.skipped["observations that are neither knowledge nor a checkpoint"] += 1
            elif not (body := _body(row)):
                self._report.skipped["observations with no text outside <private>"] += 1
            else:
                old = row["supersedes"]
                replaces = (ids[old],) if old in ids and old != row["id"] else ()
                note = self._event(row, row["id"], kind, moment, body)
                yield note._replace(private=_stays_private(row), replaces=replaces)

    def _take_finalize(self, row: Row, moment: int) -> None:
        if handoff := harness_mem_handoffs.from_json(row["content_redacted"] or ""):
            session = row["session_id"] or ""
            new = _Finalize(moment, "partial" not in _tags(row), handoff)
            self._finalized[session] = max(new, self._finalized.get(session, new))

    def sessions(self) -> Iterator[Event]:
        for row in self._rows.sessions:
            session = row["session_id"]
            started = _time(row["started_at"])
            if not session or started is None:
                self._report.damaged["sessions with no id or no date"] += 1
                continue
            yield self._event(row, session, "start", started, "")._replace(captured=True)
            yield from self._end(row, session, started)

    def _end(self, row: Row, session: str, started: int) -> Iterator[Event]:
        ended = _time(row["ended_at"])
        handoff = None
        if finalize := self._finalized.get(session):
            handoff = finalize.handoff
            ended = ended or finalize.time
        elif row["summary"]:
            handoff = harness_mem_handoffs.from_markdown(row["summary"])
        if handoff and not ended:
            ended = started
        if handoff and session in self._rows.sensitive_sessions:
            self._report.skipped["summaries of sessions that have a private observation"] += 1
            self._withheld.append(_id(f"{session} {ended}", "end"))
            handoff = None
        if ended:
            end = self._event(row, f"{session} {ended}", "end", ended, handoff.summary if handoff else "")
            self._ends.append(_SessionEnd(end, handoff))
            # A summary is made of lines from the session's rows, its prompts and replies among them.
            yield end._replace(private=bool(end.text)).with_payload(payloads.End("finalized"))

    def tasks(self) -> Iterator[Event]:
        for row in self._rows.work_items:
            yield from self._work_item(row)
        yield from self._open_loops()

    def _open_loops(self) -> Iterator[Event]:
        """They are never closed, so only the newest handoff's can still be open."""
        newest = max(self._ends, key=lambda end: end.event.time, default=None)
        bodies = []
        if newest and newest.handoff and not self._rows.work_items:
            bodies = [*newest.handoff.next_actions, *newest.handoff.open_loops]
        earlier = list(self._imported(Query(("todo",), live=True)))
        current = {masking.clean(body) for body in bodies}
        for todo in earlier:
            if todo.text not in current:
                identity = _id(todo.id, "dropped")
                yield todo._replace(id=identity, kind="dropped", text="", time=clock.now(), replaces=(todo.id,))
        if newest is None:
            return
        end = newest.event
        for position, body in enumerate(bodies):
            identity = _id(f"{end.session} {body}", "todo")
            is_repeat = any(todo.id != identity and todo.text == masking.clean(body) for todo in earlier)
            if not is_repeat:
                # Open loops are copies of prompts, and next actions are lines of replies.
                yield end._replace(id=identity, kind="todo", time=end.time + position, text=body, private=True)

    def _imported(self, query: Query) -> Iterator[Event]:
        return (event for event in self._workspace.log.select(query) if event.marks.source == _SOURCE)

    def withdrawals(self) -> Iterator[Event]:
        """Hide what an earlier import took and the source has since made private or retired."""
        for event in self._workspace.log.get(self._withheld).values():
            if event.text:
                self._workspace.warn(
                    f"{event.short_id} is withheld in harness-mem now, so it is hidden; purge it if it was pushed"
                )
                yield self._workspace.event("forget")._replace(id=_id(event.id, "forget"), replaces=(event.id,))

    def _work_item(self, row: Row) -> Iterator[Event]:
        key = label(row["work_id"])
        status = _STATUSES.get(row["status"] or "")
        closed = _time(row["closed_at"]) if status == "completed" else None
        moment = closed or _time(row["updated_at"]) or _time(row["created_at"])
        if not key or not status or moment is None or not row["title"]:
            self._report.damaged["work items with no id, title, date or known status"] += 1
            return
        record = f"{key} {status} {moment} {row['title']}"
        # The item may have moved on since an earlier import, even back to a state that it had before.
        last = next(self._imported(Query(("checkpoint",), key=key)), None)
        if last and last.id != _id(record, "checkpoint"):
            if last.status == status and last.text == masking.clean(row["title"]):
                return
            record = f"{record} {last.id}"
            moment = max(moment, last.time + 1)
        task = self._event(row, record, "checkpoint", moment, row["title"])
        earlier = self._imported(Query(("checkpoint", "done"), key=key, live=True))
        replaces = tuple(event.id for event in earlier if event.id != task.id)
        yield task._replace(key=key, why=row["description"], replaces=replaces).with_payload(payloads.TaskState(status))
        if status == "completed":
            done = self._event(row, record, "done", moment, "")
            yield done._replace(key=key, why=row["close_reason"], replaces=(task.id,))

    def _event(self, row: Row, record: str, kind: str, moment: int, body: str) -> Event:
        session = row.get("session_id")
        session_branch = self._branches.get(session) if session else None
        return Event(
            _id(record, kind),
            kind,
            moment,
            body,
            author=self._workspace.repo.author,
            agent=label(row.get("platform")),
            session=label(session),
            branch=label(row.get("branch") or session_branch) or self._default,
        ).with_payload(payloads.Marks(source=_SOURCE, vetted=True))


def _superseded_by_skipped(observations: list[Row]) -> set[str | None]:
    """A successor that stays out cannot replace its predecessor in the log, so that stays out too."""
    outdated = {row["supersedes"] for row in observations if _reason_to_skip(row) or not _kind(row)}
    predecessors = {row["id"]: row["supersedes"] for row in observations}
    while older := {predecessors.get(name) for name in outdated} - outdated:
        outdated |= older
    return outdated


def _reason_to_skip(row: Row) -> str | None:
    if is_hidden(row["privacy_tags_json"]):
        return "observations tagged private, sensitive, secret or deleted"
    ends = (_time(row[name]) or 0 for name in ("expires_at", "valid_to") if row[name])
    if row["archived_at"] or row["invalidated_at"] or any(end <= clock.now() for end in ends):
        return "observations that are archived, expired or invalidated"
    # The type is guessed from keywords, so a prompt or a command can be typed as a decision too.
    names = {(row[name] or "").strip().lower() for name in ("event_type", "title")} | _tags(row)
    if names & _SPOKEN or row["role"] in ("user", "assistant"):
        return "prompts and replies, which were recorded for one machine"
    if names & _NOISE:
        return "checkpoints that harness-mem's own hooks wrote"
    if row["event_type"] == "tool_use":
        return "tool calls, which were recorded for one machine"
    if {"skill", "procedural"} <= _tags(row):
        return "suggested procedures"
    return None


def _tags(row: Row) -> set[str]:
    return tags(row["tags_json"]) or set()


def _stays_private(row: Row) -> bool:
    # A preference is about one person, like a `user` memory file. A handoff is what that person typed as a prompt.
    is_personal = row["observation_type"] == "preference" or row["title"] == "continuity_handoff"
    # With its event gone or unreadable, or a role that is new to us, there is no telling a note from a reply.
    return is_personal or bool(row["role"])


def _kind(row: Row) -> str | None:
    if row["event_type"] == "session_start":
        return None
    if row["title"] == "continuity_handoff":
        return "think"
    observation_type = row["observation_type"] or ""
    if observation_type in _KNOWLEDGE:
        return _KNOWLEDGE[observation_type]
    if observation_type == "action":
        return "act"
    return "observe" if row["event_type"] == "checkpoint" else None


def _body(row: Row) -> str:
    title = private_spans.cut(row["title"] or "").strip()
    content = private_spans.cut(row["content_redacted"] or "").strip()
    # harness-mem masks only the content of a row that is tagged for it.
    is_masked = bool({"redact", "mask"} & (tags(row["privacy_tags_json"]) or set()))
    if is_masked or title in ("", row["event_type"], "continuity_handoff") or content.startswith(title.rstrip(".…")):
        return content
    return f"{title}: {content}" if content else title


def _id(record: str, kind: str) -> str:
    return events.derived_id(_SOURCE, record, kind)


def _time(value: str | None) -> int | None:
    with contextlib.suppress(ValueError, OverflowError):
        return clock.parse(value or "")
    return None
