"""Recall at a prompt. The person waits for this, so each step loads only what it needs, and most prompts stop early."""

from cairn.base import commonplace
from cairn.clone import offers, spool
from cairn.git.locate import LOG_REF, Location
from cairn.sessions import wrappers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn.recall.related import Offer

_MOST_BYTES = 1500


def pointers(location: Location, agent: str, session: str, prompt: str, branch: str | None) -> str:
    """Empty if nothing is clearly relevant, or if finding out would mean waiting."""
    said = wrappers.typed(prompt)
    if not said or spool.is_distilling():
        return ""
    given = offers.given(location.state_dir, agent, session)
    is_first = offers.FIRST_PROMPT not in given
    if not commonplace.is_worth_a_search(said, is_first):
        return ""
    command = offers.command_if_on(location)
    tip = _log_tip(location) if command else None
    if not command or not tip:
        return ""
    from cairn.context.index.cues import Glance
    from cairn.recall import related

    with Glance(location.state_dir, tip) as cues:
        if cues is None:
            return ""
        asked = related.Prompt(said, branch=branch, root=location.work_tree)
        ranked = related.ranked(cues, asked, is_first, own_session=session)
    found = related.best(ranked, known=given)
    if ranked or is_first:
        # What the session has already is noted too, for its subagents, which do not.
        names = dict.fromkeys(offer["id"] for offer in (*related.best(ranked), *found))
        offers.note_prompt(location.state_dir, agent, session, list(names))
    return _rendered(found, command) if found else ""


def _rendered(found: "list[Offer]", command: str) -> str:
    from cairn.base import framing

    opening = f"<cairn-recall>\n{framing.OTHERS_NOTES} These may bear on this request; {framing.how_to_open(command)}\n"
    closing = "</cairn-recall>"
    room = (_MOST_BYTES - len((opening + closing).encode(errors="replace"))) // len(found)
    return opening + "".join(framing.pointer(offer, room) for offer in found) + closing


def _log_tip(location: Location) -> str | None:
    if not location.has_reftable():
        return location.stored_tip(LOG_REF)
    from pathlib import Path

    from cairn.git.repo import Repo

    return Repo(Path(location.work_tree or location.git_dir)).tip(LOG_REF)
