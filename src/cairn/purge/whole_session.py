"""Hide or purge all of a session, and see that it records no more."""

from collections.abc import Sequence
from typing import NamedTuple

from cairn.base import text
from cairn.base.errors import CairnError, NotFoundError
from cairn.clone import spool
from cairn.context import forms, kinds
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.query import Query
from cairn.purge import authorship, forgetting
from cairn.sessions import bookmarks, unrecorded
from cairn.workspace import Workspace

_IDS_IN_ONE_EVENT = 2000  # well within an event's limit
_MOST_CHOICES = 4


class Mending(NamedTuple):
    """A note that needs a new form, because what was replaced stays so, even once its replacement is gone."""

    last: Event
    words: Event  # the form whose words are to stand
    edit_of: list[str]  # the forms that a teammate may have closed or hidden meanwhile


class Plan(NamedTuple):
    events: list[Event]  # all that goes
    surviving: set[str]  # the first forms of the notes that it only reworded or closed
    mendings: list[Mending]
    closed: list[Event]  # the tasks and messages that it closed, which stay closed
    doubtful: list[Event]  # notes that it may have written, which stay
    unmended: list[Event]  # notes that it reworded, whose earlier words this clone never got


def named(workspace: Workspace, abbreviation: str) -> str:
    """One that is hidden already counts, so that it can be purged."""
    abbreviation = text.well_formed(abbreviation).removesuffix("…")
    found = workspace.log.sessions_in_any_case(abbreviation) if abbreviation else []
    if abbreviation in found:
        return abbreviation
    if not found:
        raise NotFoundError(f"no session has the id {abbreviation}", "`cairn recall sessions` lists them")
    if len(found) > 1:
        choices = ", ".join(found[:_MOST_CHOICES])
        raise CairnError(f"the id {abbreviation} is ambiguous ({choices})", "give more of it")
    return found[0]


def plan(workspace: Workspace, session: str) -> Plan:
    log = workspace.log
    written = authorship.beyond_its_events(log, session)
    first_forms = [note for note in written.certain if not note.marks.reworded]
    found = _with_repeats(log, [*log.for_privacy.of_session(session), *first_forms])
    rewordings = [form for form in written.certain if form.id not in found]
    closings = [event for event in found.values() if event.kind in kinds.CLOSINGS]
    targets = log.get(name for closing in closings for name in closing.replaces[:1] if name not in found)
    closed = [note for note in targets.values() if forms.is_written(note)]
    for form in rewordings:
        found |= _with_repeats(log, _built_on(log, form))
    # What closed or reopened a note says nothing without it.
    for wanted in (kinds.CLOSINGS, ("reopened",)):
        found |= {
            event.id: event for event in log.select(Query(wanted)) if event.replaces and event.replaces[0] in found
        }

    touched = {forms.origin(note): note for note in (*rewordings, *closed)}
    lasts = {origin: forms.latest(log, note) for origin, note in touched.items()}
    lost = {origin: last for origin, last in lasts.items() if _is_lost(log, last, found, session)}
    mendings = {origin: mending for origin, last in lost.items() if (mending := _mending(log, last, found))}
    unmended = [last for origin, last in lost.items() if origin not in found and not _staying(log, last, found)]
    closed_origins = set(map(forms.origin, closed))
    still_closed = [mending.words for origin, mending in mendings.items() if origin in closed_origins]
    doubtful = [note for note in written.doubtful if note.text and note.id not in found and log.is_live(note)]
    return Plan(list(found.values()), set(touched), list(mendings.values()), still_closed, doubtful, unmended)


def _with_repeats(log: Log, events: Sequence[Event]) -> dict[str, Event]:
    """With the notes that hold their words, whichever session those are from."""
    found = {event.id: event for event in events}
    sources = list(found)
    while sources:
        copies = {event.id: event for event in log.for_privacy.repeating(sources) if event.id not in found}
        found |= copies
        sources = list(copies)
    return found


def _built_on(log: Log, rewording: Event) -> list[Event]:
    """With the later forms that may hold its words: all, until one goes back to words from before it."""
    every = forms.of(log, rewording)
    earlier_words = {form.text for form in every if form.time < rewording.time}
    taken = {rewording.id: rewording}
    for form in every:
        follows = form.text == rewording.text or not taken.keys().isdisjoint(form.replaces)
        if follows and form.text not in earlier_words:
            taken[form.id] = form
    return list(taken.values())


def _is_lost(log: Log, last: Event, going: dict[str, Event], session: str) -> bool:
    """Whether a note's last form, or what closed it, goes with the session. Another clone may have hidden it so."""
    key = unrecorded.session_key(session)
    endings = [event for event in log.ending(last.id) if (event.kind, event.key) != ("forget", key)]
    if any(event.kind not in kinds.CLOSINGS for event in endings):
        return False  # it is hidden for its own sake, or another note has replaced it
    return not going.keys().isdisjoint((last.id, *last.edit_of, *(event.id for event in endings)))


def _staying(log: Log, note: Event, going: dict[str, Event]) -> list[Event]:
    return [form for form in forms.of(log, note) if form.id not in going and log.get([form.id])]


def _mending(log: Log, last: Event, going: dict[str, Event]) -> Mending | None:
    staying = _staying(log, last, going)
    # An edit that goes on from one of the session's is hidden with it, even if it has none of its words.
    shown = [form for form in staying if going.keys().isdisjoint(form.edit_of)]
    if not staying or any(map(log.is_live, shown)):
        return None
    # Naming a form that the session's `forget` hides, or that is closed, would let that end the new one too.
    unclosed = {form.id for form in shown if not any(end.kind in kinds.CLOSINGS for end in log.ending(form.id))}
    return Mending(last, staying[-1], [name for name in last.edit_of if name in unclosed])


def stop_recording(workspace: Workspace, session: str) -> None:
    transcript = ""
    for bookmark in bookmarks.read_all(workspace.repo):
        if bookmark.context.get("session") == session and not bookmark.context.get("subagent"):
            transcript = bookmark.path
    workspace.silence.switch_off(session, transcript)
    spool.withdraw_messages(str(workspace.repo.state_dir), session)


def hide(workspace: Workspace, session: str, planned: Plan, mended: Sequence[Event]) -> None:
    """Every event is named, since that is all that version 0.1 understands. The key stops the user's other clones."""
    hidden = workspace.log.forgotten_ids()
    key = unrecorded.session_key(session)
    masks = []
    for private in (False, True):
        ids = [event.id for event in planned.events if event.private == private and event.id not in hidden]
        for start in range(0, len(ids), _IDS_IN_ONE_EVENT):
            targets = tuple(ids[start : start + _IDS_IN_ONE_EVENT])
            masks.append(workspace.event("forget")._replace(replaces=targets, private=private, key=key))
    workspace.log.record([*masks, *mended])


def purge(workspace: Workspace, session: str, planned: Plan, mended: Sequence[Event]) -> None:
    hide(workspace, session, planned, mended)
    forgetting.purge_notes(workspace, planned.events, planned.surviving)
