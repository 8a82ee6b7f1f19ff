"""The last time that the person steered the work."""

from cairn.briefing import captured, loose_ends, session_summary, steering
from cairn.briefing.item import Item
from cairn.briefing.model import LONGEST_LINE, Part
from cairn.briefing.sections import goal
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context.lineage import covers
from cairn.sessions import misread


def select(view: Viewpoint, limit: int | None) -> Part:
    return Part(latest(view))


@once
def latest(view: Viewpoint) -> list[Item]:
    """One, or none. One that binds goes before a later one that does not."""
    session = view.main_session
    if session is None:
        return []
    passed_over = {item.id for item in (*goal.current(view), loose_ends.first(view)) if item}
    passed_over.update(misread.sent_by_hooks(view.repo.state_dir))
    for words, occasion, *_ in sorted(steering.of(session), key=lambda found: not found.binds):
        if words.id not in passed_over and covers(view.state.spans, words) and view.log.is_live(words):
            item = captured.inferred(words, "request", session_summary.asked(words, LONGEST_LINE))
            if proposal := steering.proposal_answered(session.turn_before(words), words):
                item = item._replace(why=f"in answer to: {proposal}")
            return [item.remarked(occasion) if occasion else item]
    return []
