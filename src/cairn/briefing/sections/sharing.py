"""Warnings about notes that were not pushed, a pull that was long ago, and an automatic sync that failed."""

from collections.abc import Iterator

from cairn.base import clock, text
from cairn.briefing import ages
from cairn.briefing.model import Notice, Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.clone import errands
from cairn.git import history


def select(view: Viewpoint, limit: int | None) -> Part:
    if not view.is_own_present:
        return Part()
    return Part(warnings=[*_of_automatic_sync(view), *_reminders(view)])


def _of_automatic_sync(view: Viewpoint) -> Iterator[Notice]:
    if errands.is_fetching(view.workspace):
        behind = "this may be behind the team, since the pull has not finished; `cairn resume` has it once it has"
        yield Notice("sync-behind", behind, urgent=True)
    # A push begins with a pull, so one cause often stops both.
    by_cause = {failure.cause: (errand, failure) for errand, failure in errands.failures(view.workspace).items()}
    for errand, failure in by_cause.values():
        behind = ", so this may be behind the team" if errand.verb == "pull" else ""
        what_next = "it is being tried again" if errand in errands.waiting(view.workspace) else failure.hint
        yield Notice("sync-failed", f"{failure.explained(errand)}{behind}; {what_next}", urgent=True)


def _reminders(view: Viewpoint) -> list[Notice]:
    if not (view.exchanges.remotes or history.remote_names(view.repo)):
        return []
    last, warnings = view.exchanges, []
    will_be_pushed = errands.pushes_to_team(view.workspace) and not errands.failures(view.workspace)
    if will_be_pushed:
        return []
    if unpushed := view.log.count_written_since(last.pushed_at, view.repo.author, last.pushed_trees):
        warnings.append(Notice("unpushed-notes", f"{text.count(unpushed, 'note')} not pushed; run `cairn push`"))
    if last.pulled_at and clock.is_older(last.pulled_at, clock.DAY):
        warnings.append(Notice("last-pull", f"the last pull was {ages.of(last.pulled_at)}; run `cairn pull`"))
    return warnings
