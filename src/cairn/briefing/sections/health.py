"""Warnings about the log itself."""

from cairn.briefing.model import Notice, Part
from cairn.briefing.sections import goal
from cairn.briefing.viewpoint import Viewpoint
from cairn.clone import pauses
from cairn.context import losses


def select(view: Viewpoint, limit: int | None) -> Part:
    warnings = []
    if reason := pauses.reason(view.workspace.silence, view.own_session):
        warnings.append(Notice(reason.code, f"{reason.cause}; {reason.hint}", urgent=True))
    if lost := view.log.index.lost_events():
        warnings.append(Notice("notes-lost", losses.warning(len(lost)), urgent=True))
    if not view.is_known:
        warnings.append(Notice("unknown-branch", "nothing is known of this branch; check the name, or `cairn pull`"))
    if len(goal.current(view)) > 1:
        warnings.append(Notice("concurrent-goals", "goals were set concurrently; `cairn capture goal` settles it"))
    return Part(warnings=warnings)
