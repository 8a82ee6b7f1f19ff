"""Notes that a person or an agent writes on purpose."""

import contextlib
import os
from collections.abc import Sequence

from cairn import hosts
from cairn.base import clock, limits, masking, private_spans, text
from cairn.base.errors import CairnError, NotFoundError
from cairn.clone import pauses, spool
from cairn.context import causality, events, forms, kinds, payloads, queue
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.query import Query, Span
from cairn.context.state import State
from cairn.git import history, worktree
from cairn.knowledge import excerpts, standing
from cairn.notes import addressing, wording
from cairn.workspace import Workspace


def write(
    workspace: Workspace,
    kind: str,
    body: str,
    *,
    why: str | None = None,
    files: Sequence[str] = (),
    replaces: str | None = None,
    to: str | None = None,
    private: bool = False,
    is_private: wording.IsPrivate | None = None,
) -> Event:
    paths = [workspace.repo.relative(path) for path in files]
    note = drafted(workspace, kind, body, why, paths, private)
    for given, path in zip(files, paths, strict=True):
        if not os.path.lexists(workspace.repo.root / path):
            workspace.warn(f"there is no file {given}; the note names it all the same")
    if to:
        note = addressing.addressed(workspace, note, to)
    pins: list[Event] = []
    if replaces:
        old = standing.find(workspace, replaces)
        require_knowledge(old)
        words = wording.of_successor(note, old)
        note = replacing(workspace, note.with_payload(words.marks), [old])
        if not private and is_private and any(map(is_private, words.taken_from)):
            undo = f"to keep them home, run `cairn forget {note.short_id}` first"
            workspace.warn(f"the note has the words of a private turn, and the next push shares it; {undo}")
        pins = pin_for_the_team(workspace, note, [old])
    if kind == "goal":
        note = replacing(workspace, note, State(workspace.log, note.branch).goals())
    if kind == "milestone" and _awaits_commit(workspace, note):
        note = note.with_payload(payloads.Milestone(uncommitted=True))
    stored = store(workspace, [causality.with_predecessors(workspace.log, note), *pins])[0]
    # A reminder that still waits would now say, wrongly, that no note was left.
    spool.withdraw_messages(str(workspace.repo.state_dir), note.session)
    return stored


def drafted(workspace: Workspace, kind: str, body: str, why: str | None, paths: Sequence[str], private: bool) -> Event:
    """A checked note that is not stored yet. The paths are from the top of the work tree."""
    note = _note(workspace, kind, required(body), private)
    blobs = worktree.blob_ids(workspace.repo, paths)
    files = {text.well_formed(path): blobs.get(path) for path in paths}
    return note._replace(why=_checked(why or "") or None, files=files)


def require_knowledge(event: Event) -> None:
    if event.kind not in kinds.KNOWLEDGE:
        hint = "name a decision, pattern, lesson or rejected approach"
        raise CairnError(f"{event.short_id} is a {event.kind} note", hint)


def clear_goal(workspace: Workspace, private: bool = False) -> Event:
    note = _note(workspace, "goal", "", private)
    return store(workspace, [replacing(workspace, note, State(workspace.log, note.branch).goals())])[0]


def checkpoint(workspace: Workspace, key: str, status: str, body: str | None = None, private: bool = False) -> Event:
    """Set the state of the task that has the user's own key."""
    key = masking.clean(required(key))
    note = _note(workspace, "checkpoint", _checked(body or ""), private)._replace(key=key)
    note = note.with_payload(payloads.TaskState(status))
    state = State(workspace.log, note.branch)
    earlier = workspace.log.select(state.tasks("checkpoint", "done")._replace(key=key))
    # The state that stands is the last one, even where a wrong clock has dated another after it.
    states = [event for event in earlier if event.kind == "checkpoint"]
    last = states[0] if states else workspace.log.latest(state.tasks("checkpoint")._replace(key=key, live=False))
    if last and not note.text:
        note = note._replace(text=last.text, private=private or last.private)
        note = note.with_payload(payloads.Marks(copy=last.marks.copy or last.id))
    if last and last.assignee:
        note = note.with_payload(payloads.Assignment(last.assignee))
    note = replacing(workspace, note, earlier)
    closing = [_closing(note, note, "done")._replace(id=events.random_id())] if status == "completed" else []
    return store(workspace, [note, *closing])[0]


def close(workspace: Workspace, names: Sequence[str], dropped: bool = False, private: bool = False) -> list[Event]:
    """Close all or none of some tasks and messages, given ids or checkpoint keys. Each result has its task's text."""
    state = State(workspace.log, workspace.repo.branch())
    named = (_open_task(workspace.log, state, text.well_formed(name)) for name in names)
    tasks = list({task.id: task for task in named}.values())
    stored = store(workspace, [_closing_of(workspace, state, task, dropped, private) for task in tasks])
    return [closing._replace(text=task.text) for closing, task in zip(stored, tasks, strict=True)]


def _open_task(log: Log, state: State, name: str) -> Event:
    task = _named(log, state, name)
    is_inferred = task.captured and task.kind in ("task", "request", "reply", "think", "summary")
    if task.kind not in (*kinds.TASKS, "message") and not is_inferred:
        raise CairnError(
            f"{task.short_id} is a {task.kind} note, not a task", f"hide it with `cairn forget {task.short_id}`"
        )
    if not log.is_live(task):
        raise CairnError(f"{task.short_id} is already closed", "`cairn recall resume` lists the open tasks")
    return task


def _closing_of(workspace: Workspace, state: State, task: Event, dropped: bool, private: bool) -> Event:
    kind = "done" if task.kind in (*kinds.TASKS, "task") and not dropped else "dropped"
    note = _closing(_note(workspace, kind, "", private), task, kind)
    if not any(span.branch == (task.branch or "") for span in (*state.spans, *state.inherited)):
        note = note._replace(branch=task.branch)
    # Edits that were made at once are still one task.
    rivals = forms.standing(workspace.log, task) if task.marks.revised else []
    return replacing(workspace, note, [task, *rivals])


def _named(log: Log, state: State, name: str) -> Event:
    """A name that was ever a checkpoint's key is never taken for the start of an id."""
    if task := log.latest(state.tasks("checkpoint")._replace(key=name)):
        return task
    if log.has_key("checkpoint", name):
        raise CairnError(
            f"{name} is already closed, or is another branch's", "`cairn recall resume` lists the open tasks"
        )
    return forms.find(log, name)


def finalize(workspace: Workspace, summary: str, session: str | None = None) -> Event:
    """Close a session by hand: the named one, the caller's, or this branch's latest."""
    limits.check_note(summary)
    agent, own_session = hosts.caller()
    session = session or own_session
    last = _last_sign_of(workspace, session)
    if last is None and session is None and not summary:
        raise NotFoundError("there is no session to finalize", "read one with `cairn capture session FILE`, or give -m")
    end = workspace.event("end", text.well_formed(summary).strip())._replace(agent=agent, session=session)
    if last:
        end = end._replace(agent=last.agent, branch=last.branch, session=session or last.session)
    end = end._replace(session=end.session or events.random_id()).with_payload(payloads.End("finalized"))
    return store(workspace, [end])[0]


def _last_sign_of(workspace: Workspace, session: str | None) -> Event | None:
    """Of that session; or else of any on this branch, or failing that on any other."""
    signs = Query(("start", "request", "reply"), session=session)
    here = signs._replace(spans=[Span(workspace.repo.branch() or "")])
    for query in (signs,) if session else (here, signs):
        if found := workspace.log.most_recent(query, 1):
            return found[0]
    return None


def by_caller(workspace: Workspace, kind: str, body: str) -> Event:
    """A new event, credited to the agent's session if this is one's shell."""
    agent, session = hosts.caller()
    return workspace.event(kind, body)._replace(agent=agent, session=session)


def store(workspace: Workspace, notes: list[Event]) -> list[Event]:
    if any(note.kind in (*kinds.NOTES, "end") for note in notes):
        pauses.require_recording(workspace.silence)
    for note in notes:
        for written in filter(None, (note.text, note.why)):
            if remark := private_spans.what_is_cut(written):
                workspace.warn(remark)
    if workspace.writable:
        stored = workspace.log.record(notes)
        if any(note.private for note in notes):
            from cairn.sessions import private_times

            private_times.remember(workspace)
        return stored
    cleaned = [events.cleaned(note) for note in notes]
    place = queue.add(workspace.repo, cleaned)
    workspace.log.index.close()
    workspace.warn(f".git is read-only, so the note is queued in {place}; the next cairn run that can write takes it")
    return cleaned


def _closing(note: Event, task: Event, kind: str) -> Event:
    """It holds no copy of the task's text, so that purging the task is enough."""
    key = task.key if task.kind == "checkpoint" else None
    return note._replace(
        kind=kind, text="", data={}, key=key, replaces=(task.id,), private=note.private or task.private
    )


def _note(workspace: Workspace, kind: str, body: str, private: bool) -> Event:
    note = by_caller(workspace, kind, body)._replace(private=private)
    if note.branch is None and kinds.of(kind).scope == "branch":
        workspace.warn("HEAD is detached, so this note belongs to no branch and shows only while it is")
    return note


def _checked(body: str) -> str:
    limits.check_note(body)
    return text.well_formed(body).replace("\r\n", "\n").strip()


def required(body: str) -> str:
    if not private_spans.cut(checked := _checked(body)).strip():
        raise CairnError("the note is empty", "give it some text outside any <private> span")
    return checked


def replacing(workspace: Workspace, note: Event, earlier: list[Event]) -> Event:
    """The team never sees a private note, so a shared one also names what its private predecessors replaced."""
    ids, frontier = [name for event in earlier for name in excerpts.names(event)], earlier
    while frontier and not note.private:
        behind = [old for event in frontier if event.private for old in event.replaces if old not in ids]
        ids += behind
        frontier = list(workspace.log.get(behind).values())
    return note._replace(replaces=tuple(dict.fromkeys(ids)))


def pin_for_the_team(workspace: Workspace, note: Event, earlier: Sequence[Event]) -> list[Event]:
    """The pin of a finding or a private note stays home, so a shared note that inherits it needs one of its own."""
    pinned = standing.pinned(workspace)
    inherited = [pin for event in earlier for pin in pinned.get(event.id, ())]
    if note.private or not inherited or not all(pin.private for pin in inherited):
        return []
    return [by_caller(workspace, "pin", "")._replace(key=note.id)]


def _awaits_commit(workspace: Workspace, note: Event) -> bool:
    """Whether the work that a milestone is about will be in the next commit, rather than in HEAD."""
    repo = workspace.repo
    if note.head is None:
        return True
    default, tips = workspace.default_branch
    if tips and note.branch != default and not history.outside(repo, [note.head], *tips):
        return True
    committed = history.lookup(repo, [note.head])[note.head].time
    with contextlib.suppress(OSError):
        # Git keeps whole seconds; the reflog's own time tells where in that second the commit fell.
        committed = min(os.stat(repo.git_dir / "logs" / "HEAD").st_mtime_ns // 1000, committed + clock.SECOND)
    for path in worktree.changed_paths(repo, each_untracked_file=True):
        # Clutter that was there before the last commit is not what the milestone is about.
        with contextlib.suppress(OSError):
            if os.lstat(repo.root / path).st_ctime_ns // 1000 < committed:
                continue
        return True
    return False
