"""harness-mem's summary of a session, in its JSON and Markdown forms."""

import re
from typing import NamedTuple

from cairn.base import private_spans
from cairn.context import events

_FILLER = re.compile(r"No .* captured\.")


class Handoff(NamedTuple):
    """Its latest exchange and key points quote prompts and replies, and are left out."""

    overview: list[str]
    decisions: list[str]
    risks: list[str]
    next_actions: list[str]
    open_loops: list[str]

    @property
    def summary(self) -> str:
        labelled = (("Decisions", self.decisions), ("Risks", self.risks))
        return "\n".join([*self.overview, *(f"{name}: {'; '.join(items)}" for name, items in labelled if items)])


def from_json(content: str) -> Handoff | None:
    try:
        handoff = events.parse_json(content)["handoff"]
        return Handoff(*(_items(handoff.get(name)) for name in Handoff._fields))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def from_markdown(summary: str) -> Handoff:
    opening, *parts = re.split(r"^## +(.*)$", private_spans.cut(summary), flags=re.MULTILINE)
    names = (name.strip().lower().replace(" ", "_") for name in parts[::2])
    sections = dict(zip(names, parts[1::2], strict=True)) or {"overview": opening}
    lines = (sections.get(name, "").split("\n") for name in Handoff._fields)
    return Handoff(*(_items([line.removeprefix("- ") for line in each if not line.startswith("#")]) for each in lines))


def _items(value: object) -> list[str]:
    listed = value if isinstance(value, list) else [value]
    # Joined first, because a private span can run from one item into the next.
    kept = map(str.strip, private_spans.cut("\0".join(each for each in listed if isinstance(each, str))).split("\0"))
    return [each for each in kept if each and not _FILLER.fullmatch(each)]
