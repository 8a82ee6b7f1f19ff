"""What the feature list adds to a briefing."""

from cairn.base import text
from cairn.base.errors import CairnError, describe
from cairn.briefing.model import Briefing, Fact, Item, Notice
from cairn.briefing.viewpoint import Viewpoint
from cairn.features import listing, progress
from cairn.features.board import Board


def add(view: Viewpoint, briefing: Briefing) -> Item | None:
    """Returns the next feature. The list and the code are the work tree's, so other branches and times get none."""
    try:
        listed = listing.look_for(view.repo.work_tree) if view.is_checked_out else None
    except (CairnError, OSError) as error:
        briefing.warnings.append(Notice("features-unreadable", describe(error).cause))
        return None
    if listed is None:
        return None
    board = Board(view.workspace, listed)
    counts, feature, entry = board.counts(), board.next(view.own_session), progress.newest(view.repo)
    others = [f"{counts[state]} {state}" for state in ("failing", "claimed", "stale", "open") if counts[state]]
    summary = ", ".join([f"{counts['verified']} of {counts['total']} verified", *others])
    briefing.facts.append(Fact("Features", summary + (f"; next: {feature.id}" if feature else "")))
    if entry:
        briefing.facts.append(Fact("Progress", text.clip(entry, 300)))
    upcoming = feature and {"id": feature.id, "title": text.clip(feature.title, 300), "state": board.state(feature)}
    briefing.details["features"] = counts | {"next": upcoming, "progress": entry and text.clip(entry, 300)}
    return feature and Item(None, "feature", feature.title, remarks=(f"feature {feature.id}, {board.state(feature)}",))
