"""A subagent's briefing: only the knowledge that bears on the work, since its task comes from its parent."""

import itertools
from collections.abc import Sequence

from cairn.base import framing
from cairn.briefing import relevance
from cairn.briefing.item import Item
from cairn.briefing.relevance import Relevance
from cairn.briefing.sections import knowledge
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.index import findings
from cairn.context.index.findings import Wanted
from cairn.knowledge.excerpts import CANDIDATE, QUOTED

MOST_BYTES = 2000
_CLOSING = "</cairn-briefing>"
_OF_EACH_KIND = 15
_LINE_BYTES = 360


def compose(view: Viewpoint, offered: Sequence[Item], command: str) -> str:
    """Empty if there is nothing to tell. `offered` is what its task and its parent's prompts brought to mind."""
    standing = _in_turns(*knowledge.standing(view, _OF_EACH_KIND).values())
    pinned = [item for item in standing if "pinned" in item.flags] + list(knowledge.pinned_notes(view, None).items)
    # The standing form of an item says what has become of its files.
    checked = {item.id: item for item in (*standing, *pinned)}
    offered = [checked.get(item.id, item) for item in offered]
    opening = f"<cairn-briefing>\n{framing.OTHERS_NOTES} {framing.how_to_open(command)}\n"
    room = MOST_BYTES - len((opening + _CLOSING).encode(errors="replace"))
    lines = _fitted([pinned, offered, _about_the_work(view, standing)], room)
    return opening + "".join(lines) + _CLOSING if lines else ""


def _about_the_work(view: Viewpoint, standing: Sequence[Item]) -> list[Item]:
    sound = [item for item in standing if CANDIDATE not in item.flags and "files-gone" not in item.flags]
    events = view.log.get(item.id for item in sound if item.id)
    if quoted := [item for item in sound if QUOTED in item.flags]:
        commits = [item.commit for item in quoted if item.commit]
        sessions = [item.session for item in quoted if item.session]
        events |= {found.id: found for found in findings.select(view.log.index, Wanted(commits, sessions=sessions))}
    return [
        item
        for item in sound
        if item.id in events and Relevance.PINNED < relevance.of(view, events[item.id]) < Relevance.OTHER
    ]


def _fitted(groups: Sequence[Sequence[Item]], room: int) -> list[str]:
    """The groups take turns at the room, so that many pins do not crowd out the rest."""
    lines: dict[str | None, str] = {}
    for item in _in_turns(*groups):
        line = framing.pointer(item.to_json() | {"short_id": item.short_id}, _LINE_BYTES)
        size = len(line.encode(errors="replace"))
        if item.id not in lines and size <= room:
            lines[item.id] = line
            room -= size
    in_order = dict.fromkeys(item.id for group in groups for item in group)
    return [lines[name] for name in in_order if name in lines]


def _in_turns(*groups: Sequence[Item]) -> list[Item]:
    return [item for rank in itertools.zip_longest(*groups) for item in rank if item is not None]
