"""The user's notes that a teammate has hidden, retired or reworded."""

from collections.abc import Iterable
from typing import NamedTuple

from cairn.base import text
from cairn.base.people import email_of, is_someone_else, name_of
from cairn.context import forms, kinds
from cairn.context.events import Event
from cairn.workspace import Workspace

_CHARACTERS = 80


class Removal(NamedTuple):
    note: Event
    by: Event
    can_be_undone: bool

    @property
    def notice(self) -> str:
        verb = "hid" if self.by.kind == "forget" else "retired"
        who, short = text.clip(name_of(self.by.author), 40), self.note.short_id
        words = text.clip(text.one_line(self.note.text or self.note.key or ""), _CHARACTERS)
        undo = f"`cairn forget --undo {short}` brings it back" if self.can_be_undone else "it cannot be brought back"
        return text.one_line(f'{who} {verb} your {self.note.kind} note {short}, "{words}"; {undo}')


def among(workspace: Workspace, arrived: Iterable[Event]) -> list[Removal]:
    """Without those that were undone since, or that the user has agreed to by doing the same."""
    log, me = workspace.log, workspace.repo.author
    found: dict[str, Removal] = {}
    for event in arrived:
        if event.kind not in kinds.REMOVALS or not is_someone_else(event.author, me):
            continue
        for target in log.with_hidden(event.replaces):
            if not _is_removed_by(target, event) or email_of(target.author) != email_of(me):
                continue
            note = forms.latest(log, target)
            is_ended_by_it = any(ending.id == event.id for ending in log.ending(note.id))
            if is_ended_by_it and not _has_agreed(workspace, note):
                found[note.id] = Removal(note, event, _can_be_undone(workspace, note))
    return list(found.values())


def _is_removed_by(note: Event, removal: Event) -> bool:
    """Closing a task or a message is ordinary work."""
    if not forms.is_written(note) or note.kind in kinds.CLOSINGS:
        return False
    return removal.kind == "forget" or note.kind in kinds.KNOWLEDGE


def _has_agreed(workspace: Workspace, note: Event) -> bool:
    own = [event for event in workspace.log.ending(note.id) if not is_someone_else(event.author, workspace.repo.author)]
    return any(event.kind in kinds.REMOVALS and _is_removed_by(note, event) for event in own)


def _can_be_undone(workspace: Workspace, note: Event) -> bool:
    from cairn.notes import revising  # a session's start seldom needs it

    return revising.obstacle(workspace, note) is None


def rewordings(workspace: Workspace, arrived_after: int, written_after: int) -> list[str]:
    """A notice for each of the user's notes that stands in a teammate's words."""
    log, me = workspace.log, workspace.repo.author
    notices = []
    for form in log.reworded():
        is_recent = (form.received or 0) > arrived_after and form.marks.reworded > written_after
        if not is_recent or not is_someone_else(form.author, me) or not log.is_live(form):
            continue
        own = [earlier for earlier in forms.of(log, form) if email_of(earlier.author) == email_of(me)]
        if own and own[-1].time < form.time:
            who = text.clip(name_of(form.author), 40)
            old, new = (text.clip(text.one_line(note.text), _CHARACTERS) for note in (own[-1], form))
            notices.append(
                text.one_line(f'{who} reworded your {form.kind} note {form.short_id} from "{old}" to "{new}"')
            )
    return notices
