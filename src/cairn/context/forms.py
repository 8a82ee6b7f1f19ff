"""The forms of one note. Events never change, so editing a note or bringing it back writes another that replaces it."""

from collections.abc import Sequence

from cairn.base.errors import NotFoundError
from cairn.context import kinds
from cairn.context.events import Event, by_time
from cairn.context.log import Log


def is_written(event: Event) -> bool:
    return not event.captured and event.kind in kinds.NOTES


def origin(note: Event) -> str:
    return note.marks.copy or note.id


def of(log: Log, note: Event) -> list[Event]:
    """Oldest first, hidden ones too."""
    related = {event.id: event for event in (note, *log.with_same_text(origin(note)))}
    same = [event for event in related.values() if event.kind == note.kind and origin(event) == origin(note)]
    return sorted(same, key=by_time)


def standing(log: Log, note: Event) -> list[Event]:
    """Several if people changed it in different ways at once."""
    return [form for form in of(log, note) if log.is_live(form)]


def latest(log: Log, note: Event) -> Event:
    """The one that stands or, if none does, the one that last did."""
    return (standing(log, note) or of(log, note))[-1]


def now(log: Log, event: Event) -> Event:
    """What its id leads to: itself, unless it was edited or brought back since."""
    if not is_written(event) or log.is_live(event):
        return event
    return latest(log, event) if any(form.marks.revised for form in of(log, event)) else event


def find(log: Log, abbreviation: str) -> Event:
    """As `Log.find`, but the id of an earlier form leads to the present one."""
    try:
        named = log.find(abbreviation)
    except NotFoundError:
        # A form that was reworded before its first push is only in its author's clone.
        edits = {origin(form): form for form in log.edits_of(abbreviation)}
        named = edits.popitem()[1] if len(edits) == 1 else log.find(abbreviation, with_forgotten=True)
    present = now(log, named)
    return present if log.get([present.id]) else log.find(abbreviation)


def without_earlier(log: Log, notes: Sequence[Event]) -> list[Event]:
    """For a list that has replaced notes too, in which an edited one would appear twice."""
    last: dict[tuple[str, str], int] = {}
    for note in notes:
        if note.data and note.marks.revised:
            name = (origin(note), note.kind)
            last[name] = max(note.time, last.get(name, 0))
    if not last:
        return list(notes)
    return [note for note in notes if note.time >= last.get((origin(note), note.kind), 0) or log.is_live(note)]


def with_replaced_words(log: Log) -> set[str]:
    """The ids of the forms whose words a shared edit has replaced."""
    found = set()
    for later in log.reworded():
        if not later.private:
            earlier = [form for form in of(log, later) if form.time < later.time and form.text != later.text]
            found |= {form.id for form in earlier if not log.is_live(form)}
    return found
