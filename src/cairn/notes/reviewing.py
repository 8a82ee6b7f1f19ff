"""A person's verdicts on knowledge: keep, drop, join and pin."""

from collections.abc import Sequence

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.context import kinds
from cairn.context.events import Event, by_time
from cairn.knowledge import excerpts, standing
from cairn.notes import wording, writing
from cairn.notes.wording import IsPrivate
from cairn.workspace import Workspace


def named(workspace: Workspace, names: Sequence[str]) -> list[Event]:
    """All are looked up before anything is written, so one wrong id changes nothing."""
    found = {event.id: event for event in (standing.find(workspace, name) for name in names)}
    for event in found.values():
        writing.require_knowledge(event)
        if not workspace.log.is_live(event):
            raise CairnError(f"{event.short_id} was replaced or retired", "`cairn recall knowledge` lists what stands")
    return list(found.values())


def keep(workspace: Workspace, event: Event, given: str | None, is_private: IsPrivate) -> Event:
    """A finding becomes a written note. A note stays, and `review` no longer asks about it."""
    if event.grade or given is not None:
        return join(workspace, [event], given, is_private)
    writing.store(workspace, [_verdict(workspace, "reviewed", private=True)._replace(key=event.id)])
    return event


def join(workspace: Workspace, joined: Sequence[Event], given: str | None, is_private: IsPrivate) -> Event:
    """One note in place of them all. It has the words of the newest written one, or failing that the newest."""
    *others, model = sorted(joined, key=lambda event: (not event.grade, by_time(event)))
    words = wording.of(model, others, given)
    private = [event for event in joined if event.private]
    private += [event for event in words.taken_from if event.grade and is_private(event)]
    if private:
        _refuse_shared(joined, private[0])
    paths = [path for event in joined for path in event.files]
    note = writing.drafted(workspace, model.kind, words.text, words.why, paths, bool(private))
    if model.session or not model.grade:
        note = note._replace(branch=model.branch, head=note.head if note.branch == model.branch else model.head)
    note = writing.replacing(workspace, note.with_payload(words.marks), list(joined))
    stored = writing.store(workspace, [note, *writing.pin_for_the_team(workspace, note, joined)])[0]
    if private and private[0].grade:
        workspace.warn(f"the note has the words of a private turn, so it is private; to share it, {_rewrite(stored)}")
    return stored


def _refuse_shared(joined: Sequence[Event], private: Event) -> None:
    """The team would never learn that a private note had replaced a shared one."""
    for event in joined:
        if not event.grade and not event.private:
            raise CairnError(
                f"{event.short_id} is shared and {private.short_id} is private, so they cannot be one note",
                f"run `cairn review drop {private.short_id}`; to share what it adds, {_rewrite(event)}",
            )


def _rewrite(note: Event) -> str:
    return f"run `cairn capture {note.kind} TEXT --replaces {note.short_id}`"


def drop(workspace: Workspace, event: Event) -> None:
    """Dropping a finding tells the team nothing. Retiring a note reaches whoever has the note."""
    if event.grade:
        verdict = _verdict(workspace, "reviewed", private=True)._replace(replaces=excerpts.names(event))
    else:
        verdict = writing.replacing(workspace, _verdict(workspace, "dropped", event.private), [event])
    writing.store(workspace, [verdict])


def pin(workspace: Workspace, name: str) -> Event:
    event = standing.find(workspace, name)
    if not event.grade and (event.captured or event.kind not in kinds.NOTES or event.kind in kinds.CLOSINGS):
        raise CairnError(
            f"{event.short_id} is a {event.kind}, not a note", "write one with `cairn capture`, and pin that"
        )
    if not workspace.log.is_live(event):
        raise CairnError(f"{event.short_id} was replaced or closed", "`cairn recall knowledge` lists what stands")
    private = event.private or bool(event.grade)
    pins = standing.pinned(workspace).get(event.id, [])
    if not any(private or not earlier.private for earlier in pins):
        writing.store(workspace, [_verdict(workspace, "pin", private)._replace(key=event.id)])
    return event


def unpin(workspace: Workspace, name: str) -> Event:
    event = standing.find(workspace, name)
    pins = standing.pinned(workspace).get(event.id)
    if not pins:
        words = text.clip(text.one_line(event.text), 40)
        raise CairnError(f"{event.short_id} ({words}) is not pinned", "`cairn recall resume` shows what is")
    verdict = _verdict(workspace, "unpin", private=all(earlier.private for earlier in pins))
    writing.store(workspace, [verdict._replace(key=event.id, replaces=tuple(earlier.id for earlier in pins))])
    return event


def _verdict(workspace: Workspace, kind: str, private: bool) -> Event:
    return writing.by_caller(workspace, kind, "")._replace(private=private)
