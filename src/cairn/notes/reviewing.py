"""A person's verdicts on knowledge: keep, drop, join and pin."""

from collections.abc import Callable, Sequence

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.context import kinds, payloads
from cairn.context.events import Event, by_time
from cairn.knowledge import excerpts, standing
from cairn.notes import writing
from cairn.workspace import Workspace

IsPrivate = Callable[[Event], bool]  # whether a finding holds words that must stay home


def named(workspace: Workspace, names: Sequence[str]) -> list[Event]:
    """All are looked up before anything is written, so one wrong id changes nothing."""
    found = {event.id: event for event in (standing.find(workspace, name) for name in names)}
    for event in found.values():
        writing.require_knowledge(event)
        if not workspace.log.is_live(event):
            raise CairnError(f"{event.id[:7]} was replaced or retired", "`cairn recall knowledge` lists what stands")
    return list(found.values())


def keep(workspace: Workspace, event: Event, wording: str | None, is_private: IsPrivate) -> Event:
    """A finding becomes a written note. A note stays, and `review` no longer asks about it."""
    if event.grade or wording is not None:
        return join(workspace, [event], wording, is_private)
    writing.store(workspace, [_verdict(workspace, "reviewed", private=True)._replace(key=event.id)])
    return event


def join(workspace: Workspace, joined: Sequence[Event], wording: str | None, is_private: IsPrivate) -> Event:
    """One note in place of them all. It has the words of the newest written one, or failing that the newest."""
    *others, model = sorted(joined, key=lambda event: (not event.grade, by_time(event)))
    written = [event for event in joined if not event.grade]
    private = any(event.private for event in written)
    quotes = None
    if wording is not None:
        # New words are often meant to leave something out, so a finding's reason does not come along.
        why = None if model.grade else model.why
    else:
        wording = model.text
        why = model.why or next((event.why for event in others if event.why and not event.grade), None)
        quotes = model.marks.quotes
        if model.grade and is_private(model):
            private = True
            workspace.warn(f"{model.id[:7]} is from a private turn, so its note is private; reword it to share it")
    note = writing.drafted(
        workspace, model.kind, wording, why, [path for each in joined for path in each.files], private
    )
    if model.session or not model.grade:
        note = note._replace(branch=model.branch, head=note.head if note.branch == model.branch else model.head)
    note = writing.replacing(workspace, note.with_payload(payloads.Marks(quotes=quotes)), list(joined))
    return writing.store(workspace, [note])[0]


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
            f"{event.id[:7]} is a {event.kind}, not a note", "write one with `cairn capture`, and pin that"
        )
    if not workspace.log.is_live(event):
        raise CairnError(f"{event.id[:7]} was replaced or closed", "`cairn recall knowledge` lists what stands")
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
        raise CairnError(f"{event.id[:7]} ({words}) is not pinned", "`cairn recall resume` shows what is")
    verdict = _verdict(workspace, "unpin", private=all(earlier.private for earlier in pins))
    writing.store(workspace, [verdict._replace(replaces=tuple(earlier.id for earlier in pins))])
    return event


def _verdict(workspace: Workspace, kind: str, private: bool) -> Event:
    return writing.by_caller(workspace, kind, "")._replace(private=private)
