"""Hide or purge all of a session, and see that it records no more."""

from collections.abc import Sequence

from cairn.base import text
from cairn.base.errors import CairnError, NotFoundError
from cairn.clone import spool
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.purge import forgetting
from cairn.sessions import bookmarks, unrecorded
from cairn.workspace import Workspace

_IDS_IN_ONE_EVENT = 2000  # well within an event's limit
_MOST_CHOICES = 4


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


def events_of(workspace: Workspace, session: str) -> list[Event]:
    """With the notes that hold their words and what closed any of them, whichever session those are from."""
    log = workspace.log
    found = {event.id: event for event in log.for_privacy.of_session(session)}
    sources = list(found)
    while sources:
        copies = {event.id: event for event in log.for_privacy.repeating(sources) if event.id not in found}
        found |= copies
        sources = list(copies)
    closings = [event for event in log.select(Query(kinds.CLOSINGS)) if event.replaces and event.replaces[0] in found]
    return list((found | {event.id: event for event in closings}).values())


def stop_recording(workspace: Workspace, session: str) -> None:
    transcript = ""
    for bookmark in bookmarks.read_all(workspace.repo):
        if bookmark.context.get("session") == session and not bookmark.context.get("subagent"):
            transcript = bookmark.path
    workspace.silence.switch_off(session, transcript)
    spool.withdraw_messages(str(workspace.repo.state_dir), session)


def hide(workspace: Workspace, session: str, found: Sequence[Event]) -> None:
    """Every event is named, since that is all that version 0.1 understands. The key stops the user's other clones."""
    hidden = workspace.log.forgotten_ids()
    key = unrecorded.session_key(session)
    masks = []
    for private in (False, True):
        ids = [event.id for event in found if event.private == private and event.id not in hidden]
        for start in range(0, len(ids), _IDS_IN_ONE_EVENT):
            targets = tuple(ids[start : start + _IDS_IN_ONE_EVENT])
            masks.append(workspace.event("forget")._replace(replaces=targets, private=private, key=key))
    workspace.log.record(masks)


def purge(workspace: Workspace, session: str, found: Sequence[Event]) -> None:
    hide(workspace, session, found)
    forgetting.purge_notes(workspace, found)
