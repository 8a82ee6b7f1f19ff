"""Warnings about the reader's notes that a teammate has hidden, retired or reworded."""

from cairn.base import clock, text
from cairn.briefing.model import Notice, Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds
from cairn.context.query import Query
from cairn.notes import removals

# Unlike news, it outlasts the reader's next step: a pull in the middle of a session is followed by one at once.
_SHOWN_FOR = 7 * clock.DAY
# All of the past arrives at once in a new clone.
_OLDEST = 30 * clock.DAY
_MOST = 3


def select(view: Viewpoint, limit: int | None) -> Part:
    if not view.is_own_present or not view.exchanges.remotes:
        return Part()
    last = view.log.last_made_here(kinds.WORK, view.repo.author)
    last_here = min(last.time, clock.now()) if last else clock.now()
    recent = view.log.select(Query(kinds.REMOVALS, since=last_here - _OLDEST))
    found = removals.among(
        view.workspace, [event for event in recent if (event.received or 0) > last_here - _SHOWN_FOR]
    )
    shown = found[:_MOST] if limit else found
    notices = [removal.notice for removal in shown]
    if rest := len(found) - len(shown):
        notices.append(f"teammates hid {text.count(rest, 'more note')} of yours, which `cairn resume --all` lists")
    warnings = [Notice("note-hidden", notice) for notice in notices]
    warnings += _rewordings(view, last_here, limit)
    if warnings and not last:
        clock.expire_at(last_here)  # they are counted back from the present
    return Part(warnings=warnings)


def _rewordings(view: Viewpoint, last_here: int, limit: int | None) -> list[Notice]:
    found = removals.rewordings(view.workspace, last_here - _SHOWN_FOR, last_here - _OLDEST)
    notices = found[:_MOST] if limit else found
    if rest := len(found) - len(notices):
        notices.append(f"teammates reworded {text.count(rest, 'more note')} of yours, which `cairn resume --all` lists")
    return [Notice("note-reworded", notice) for notice in notices]
