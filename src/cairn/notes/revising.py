"""Edit, assign and reopen notes.

Each writes a whole new form of the note, since that is all that version 0.1 needs to show it. The form is dated just
after the one before, which keeps its place in the lists and in its branch's life. Its id comes from what was done, so
two people who do the same write one event.
"""

from collections.abc import Sequence

from cairn import hosts
from cairn.base import clock, masking
from cairn.base.errors import CairnError, UsageError
from cairn.context import events, forms, kinds, payloads
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.context.state import State
from cairn.knowledge import standing
from cairn.notes import addressing, writing
from cairn.workspace import Workspace

_CLOSABLE = (*kinds.TASKS, "message")
_OF_REWORDING = ("reworded", "reworded_with", "reworded_in")


def edit(workspace: Workspace, name: str, body: str | None, to: str | None, unassign: bool) -> Event:
    old = _editable(workspace, name)
    changed = old
    if body is not None:
        changed = changed._replace(text=writing.required(body))
    if to or unassign:
        if old.kind not in _CLOSABLE:
            raise UsageError(f"a {old.kind} note has no addressee", "name a task or a message")
        changed = addressing.addressed(workspace, changed, to)
    rivals = [form for form in forms.standing(workspace.log, old) if form.id != old.id]
    if changed == old and not rivals:
        return old
    if changed.text != old.text:
        agent, session = hosts.caller()
        marks = payloads.Marks(reworded=clock.now(), reworded_with=agent, reworded_in=session)
        changed = _worded(changed, changed.text, workspace.repo.author, marks)
    change = f"edit\0{changed.addressee or ''}\0{masking.clean(changed.text)}"
    continued = (name for form in (old, *rivals) for name in (*form.edit_of, form.id))
    note = next_form(workspace, changed, change, rivals)
    note = note.with_payload(payloads.Marks(edit_of=tuple(dict.fromkeys(continued))))
    return store(workspace, note, _pins_of_goal(workspace, old, note))


def _worded(note: Event, words: str, author: str | None, marks: payloads.Marks) -> Event:
    """Nobody is credited with another's words, and no session either."""
    return note._replace(text=words, author=author).without(*_OF_REWORDING).with_payload(marks)


def with_words_of(workspace: Workspace, last: Event, source: Event, edit_of: Sequence[str]) -> list[Event]:
    """A new form with an earlier one's words, and what has to be stored with it. If it was closed, it stays so."""
    was = source.marks
    marks = payloads.Marks(reworded=was.reworded, reworded_with=was.reworded_with, reworded_in=was.reworded_in)
    form = next_form(workspace, _worded(last, source.text, source.author, marks), f"words of\0{source.id}")
    if edit_of:
        # `edit_of` counts only if it has the first of the forms that are replaced.
        form = form._replace(replaces=tuple(dict.fromkeys((edit_of[-1], last.id))))
        form = form.with_payload(payloads.Marks(edit_of=tuple(edit_of)))
    written = [form, *_pins_of_goal(workspace, last, form)]
    for closing in closings_of(workspace, last):
        name = events.derived_id(form.id, closing.id, closing.kind)
        written.append(closing._replace(id=name, replaces=(form.id,), agent=None, session=None, data={}, received=None))
    return written


def _editable(workspace: Workspace, name: str) -> Event:
    state = State(workspace.log, workspace.repo.branch())
    note = workspace.log.latest(state.tasks("checkpoint")._replace(key=name)) or standing.find(workspace, name)
    short = note.short_id
    if note.grade:
        raise CairnError(f"{short} was found, not written", f"run `cairn review keep {short} --text TEXT`")
    if not forms.is_written(note) or note.kind in kinds.CLOSINGS:
        raise CairnError(f"{short} is a {note.kind}, not a written note", "write one with `cairn capture`")
    if not workspace.log.is_live(note):
        hint = f"`cairn capture reopen {short}` opens it" if note.kind in _CLOSABLE else f"see `cairn show {short}`"
        raise CairnError(f"{short} is closed or replaced", hint)
    return note


def _pins_of_goal(workspace: Workspace, old: Event, note: Event) -> list[Event]:
    """Any other note's pin passes on by itself."""
    pins = standing.pinned(workspace).get(old.id) if old.kind == "goal" else None
    if not pins:
        return []
    # The old pins go, since a clone that never gets the old form cannot tell that they were a goal's.
    pin = workspace.event("pin")._replace(key=note.id, replaces=tuple(each.id for each in pins))
    return [pin._replace(private=all(each.private for each in pins))]


def reopen(workspace: Workspace, name: str) -> Event:
    """Takes the id of a task or a message, the id of what closed it, or a checkpoint's key."""
    task = _closed_task(workspace, name)
    closings = closings_of(workspace, task)
    if task.status == "completed":
        task = task.with_payload(payloads.TaskState("open"))
    return store(workspace, again(workspace, task), _ending(workspace, closings))


def _closed_task(workspace: Workspace, name: str) -> Event:
    log = workspace.log
    states = State(log, workspace.repo.branch()).tasks("checkpoint")._replace(key=name)
    named = log.latest(states) or log.latest(states._replace(live=False))
    if named is None and log.latest(Query(("checkpoint",), key=name)):
        raise CairnError(f"{name} is another branch's", "switch to that branch, or give the task's id")
    named = named or forms.find(log, name)
    if named.kind in kinds.CLOSINGS and named.replaces:
        named = forms.find(log, named.replaces[0])
    short = named.short_id
    if named.captured:
        raise CairnError(f"{short} was read from a session, not written", "open a task with `cairn capture todo TEXT`")
    if named.kind not in _CLOSABLE:
        hint = f"if it was retired, run `cairn forget --undo {short}`"
        raise CairnError(f"{short} is a {named.kind} note, not a task", hint)
    task = forms.latest(log, named)
    if log.is_live(task):
        raise CairnError(f"{task.short_id} is open already", "`cairn recall tasks` lists the open tasks")
    if error := obstacle(workspace, task):
        raise error
    return task


def _ending(workspace: Workspace, closings: Sequence[Event]) -> list[Event]:
    """An event of its own, since two people who reopen one task may each have closed it too."""
    if not closings:
        return []
    ending = writing.by_caller(workspace, "reopened", "")
    private = all(closing.private for closing in closings)
    return [ending._replace(replaces=tuple(closing.id for closing in closings), private=private)]


def closings_of(workspace: Workspace, note: Event) -> list[Event]:
    """Hidden ones too."""
    return [event for event in workspace.log.ending(note.id) if event.kind in kinds.CLOSINGS]


def obstacle(workspace: Workspace, note: Event) -> CairnError | None:
    """Why a note's last form cannot be brought back, if it cannot."""
    log, short, anew = workspace.log, note.short_id, "write a new note"
    endings, purged = log.ending(note.id), workspace.purged().events
    # Version 0.1 purges only the forms that it shows, so a hidden one may have outlived a later one.
    if note.is_among(purged) or any(event.id in purged for event in endings):
        return CairnError(f"{short} was purged, or what replaced it was", anew)
    if any(source.id not in log.get([source.id]) for source in log.with_hidden(note.marks.quoted)):
        return CairnError(f"{short} holds the words of a session's step that is hidden", anew)
    hidden_with_it = {name for event in endings if event.kind == "forget" for name in event.replaces}
    for event in endings:
        if event.kind == "stub" and event.id in hidden_with_it:
            continue  # a later form, which was hidden with it before it was pushed
        if event.kind == "stub":
            return CairnError(f"{short} was replaced by a note that was never shared", anew)
        if event.kind not in (*kinds.CLOSINGS, "forget"):
            return CairnError(f"{short} was replaced by {event.short_id}", f"use that one, or {anew}")
    return None


def again(workspace: Workspace, note: Event) -> Event:
    return next_form(workspace, note, "again")


def next_form(workspace: Workspace, note: Event, change: str, rivals: Sequence[Event] = ()) -> Event:
    """It is marked as a copy, so that all forms are hidden and purged together, and it keeps what the note quotes."""
    form = note._replace(
        id=events.derived_id(note.id, change, note.kind),
        time=note.time + 1,
        replaces=(note.id, *(rival.id for rival in rivals)),
        received=None,
    )
    marks = payloads.Marks(copy=forms.origin(note), revised=clock.now(), reviser=workspace.repo.author)
    return form.without("edit_of").with_payload(marks)


def store(workspace: Workspace, form: Event, others: Sequence[Event] = ()) -> Event:
    written = [form, *others]
    if form.private:
        # The turn that writes a private note is known by its time, which the form does not have.
        now = writing.by_caller(workspace, "stub", "")
        written.append(Event(now.id, "stub", now.time, session=now.session, private=True))
    stored = writing.store(workspace, written)
    return next((event for event in stored if event.id == form.id), form)
