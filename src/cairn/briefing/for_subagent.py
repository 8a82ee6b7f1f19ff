"""A subagent's briefing: only the knowledge that bears on the work, since its task comes from its parent."""

import itertools
from collections.abc import Sequence

from cairn.base import framing, text
from cairn.base.people import name_of
from cairn.briefing import relevance
from cairn.briefing.item import Item
from cairn.briefing.relevance import Relevance
from cairn.briefing.sections import knowledge
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.index import findings
from cairn.context.index.findings import Wanted
from cairn.knowledge.excerpts import CANDIDATE, QUOTED

MOST_BYTES = 2000
_OPENING = f"<cairn-briefing>\n{framing.OTHERS_NOTES} `{{cairn}} show ID` opens one.\n"
_CLOSING = "</cairn-briefing>"
_OF_EACH_KIND = 15
_COMMAND_BYTES = 200
_NAME_BYTES = 80
_WORDS_BYTES = 240
_REMARK_BYTES = 120
_FLAG_WORDS = {"pinned": "pinned", QUOTED: "quoted", CANDIDATE: "unconfirmed"}


def compose(view: Viewpoint, offered: Sequence[Item], command: str) -> str:
    """Empty if there is nothing to tell. `offered` is what its task and its parent's prompts brought to mind."""
    standing = _in_turns(*knowledge.standing(view, _OF_EACH_KIND).values())
    pinned = [item for item in standing if "pinned" in item.flags] + list(knowledge.pinned_notes(view, None).items)
    # The standing form of an item says what has become of its files.
    checked = {item.id: item for item in (*standing, *pinned)}
    offered = [checked.get(item.id, item) for item in offered]
    is_short = len(command.encode(errors="replace")) < _COMMAND_BYTES
    opening = _OPENING.format(cairn=command if is_short else "cairn")
    room = MOST_BYTES - len((opening + _CLOSING).encode(errors="replace"))
    lines = _fitted([pinned, offered, _about_the_work(view, standing)], room)
    return opening + framing.defused("".join(lines)) + _CLOSING if lines else ""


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
        line = _line(item)
        size = len(line.encode(errors="replace"))
        if item.id not in lines and size <= room:
            lines[item.id] = line
            room -= size
    in_order = dict.fromkeys(item.id for group in groups for item in group)
    return [lines[name] for name in in_order if name in lines]


def _in_turns(*groups: Sequence[Item]) -> list[Item]:
    return [item for rank in itertools.zip_longest(*groups) for item in rank if item is not None]


def _line(item: Item) -> str:
    name = _clipped(item.id or "", _NAME_BYTES) if item.kind == "session" else item.short_id
    facts = [word for flag, word in _FLAG_WORDS.items() if flag in item.flags]
    if item.private:
        facts.append("private")
    if item.author and not item.quote:  # whose remark names its speaker
        facts.append(name_of(item.author))
    if item.time:
        facts.append(item.time.date().isoformat())
    remark = _clipped("; ".join([", ".join(facts), *item.remarks]), _REMARK_BYTES)
    return f"- {name} {item.kind}: {_clipped(item.with_reason, _WORDS_BYTES)} ({remark})\n"


def _clipped(words: str, size: int) -> str:
    return text.clip_bytes(text.one_line(words), size)
