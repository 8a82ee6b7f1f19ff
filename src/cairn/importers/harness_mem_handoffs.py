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
    headings, bodies = parts[::2], parts[1::2]
    names = (heading.strip().lower().replace(" ", "_") for heading in headings)
    sections = dict(zip(names, bodies, strict=True)) or {"overview": opening}
    return Handoff(*(_bullets(sections.get(name, "")) for name in Handoff._fields))


def _bullets(section: str) -> list[str]:
    return _items([line.removeprefix("- ") for line in section.split("\n") if not line.startswith("#")])


def _items(value: object) -> list[str]:
    given = value if isinstance(value, list) else [value]
    # Joined first, because a private span can run from one item into the next.
    joined = "\0".join(item for item in given if isinstance(item, str))
    kept = (item.strip() for item in private_spans.cut(joined).split("\0"))
    return [item for item in kept if item and not _FILLER.fullmatch(item)]
