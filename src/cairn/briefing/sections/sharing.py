"""Warnings about notes that were not pushed, and about a pull that was long ago."""

from cairn.base import clock, text
from cairn.briefing.model import Notice, Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.git import history


def select(view: Viewpoint, limit: int | None) -> Part:
    if not view.is_own_present or not (view.exchanges.remotes or history.remote_names(view.repo)):
        return Part()
    last, warnings = view.exchanges, []
    if unpushed := view.log.count_written_since(last.pushed_at, view.repo.author, last.pushed_trees):
        warnings.append(Notice("unpushed-notes", f"{text.count(unpushed, 'note')} not pushed; run `cairn push`"))
    if last.pulled_at and clock.now() - last.pulled_at > clock.DAY:
        warnings.append(Notice("last-pull", f"the last pull was {clock.age(last.pulled_at)}; run `cairn pull`"))
    return Part(warnings=warnings)
