"""Recall at a prompt. The person waits for this, so each step loads only what it needs, and most prompts stop early."""

from cairn.base import commonplace
from cairn.clone import offers, spool
from cairn.git.locate import LOG_REF, Location
from cairn.sessions import wrappers


def pointers(location: Location, agent: str, session: str, prompt: str, branch: str | None) -> str:
    """Empty if nothing is clearly relevant, or if finding out would mean waiting."""
    said = wrappers.typed(prompt)
    if not said or spool.is_distilling():
        return ""
    given = offers.given(location.state_dir, agent, session)
    is_first = offers.FIRST_PROMPT not in given
    if not commonplace.is_worth_a_search(said, is_first):
        return ""
    command = offers.command_if_on(location.state_dir)
    tip = _log_tip(location) if command else None
    if not command or not tip:
        return ""
    from cairn.context.index.cues import Glance
    from cairn.recall import related

    with Glance(location.state_dir, tip) as cues:
        if cues is None:
            return ""
        asked = related.Prompt(said, branch=branch, root=location.work_tree)
        found = related.select(cues, asked, is_first, known=given, own_session=session)
    if found or is_first:
        offers.note_prompt(location.state_dir, agent, session, [offer["id"] for offer in found])
    if not found:
        return ""
    from cairn.recall import pointers

    return pointers.render(found, command)


def _log_tip(location: Location) -> str | None:
    if not location.has_reftable():
        return location.stored_tip(LOG_REF)
    from pathlib import Path

    from cairn.git.repo import Repo

    return Repo(Path(location.work_tree or location.git_dir)).tip(LOG_REF)
