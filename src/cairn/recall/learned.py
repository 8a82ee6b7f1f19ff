"""What a clone knows, in figures and a few examples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from cairn.base import values
from cairn.briefing.item import Item
from cairn.briefing.session_summary import summarize
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import sessions
from cairn.context.events import Event
from cairn.knowledge import standing
from cairn.recall import knowledge

_HIGHLIGHTS = 3
_CHECKED = 20  # of each kind, against the code
# What was tried and failed is the hardest to tell from the code.
_KINDS = ("rejected", "decision", "lesson", "pattern")
_READABLE_CHARACTERS = 200


class Learned(NamedTuple):
    sessions: int
    agents: tuple[str, ...]  # of those sessions, the most used first
    memory_files: int
    decisions: int
    rejected: int
    lessons: int
    patterns: int
    highlights: tuple[Item, ...]
    unreviewed: int

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def so_far(view: Viewpoint) -> Learned:
    workspace = view.workspace
    past = [summarize(session) for session in sessions.recent(workspace.log, None, None)]
    agents = Counter(session.agent for session in past if session.agent)
    snapshots = (memory.latest() for memory in workspace.memories())
    known = standing.everything(workspace)
    counts = Counter(event.kind for event in known)
    return Learned(
        sessions=len(past),
        agents=tuple(agent for agent, _ in agents.most_common()),
        memory_files=sum(snapshot.files for snapshot in snapshots if snapshot),
        decisions=counts["decision"],
        rejected=counts["rejected"],
        lessons=counts["lesson"],
        patterns=counts["pattern"],
        highlights=tuple(_best(view, known)),
        unreviewed=len(knowledge.unreviewed(view)),
    )


def _best(view: Viewpoint, known: Sequence[Event]) -> list[Item]:
    """One of each kind before a second of any. What still holds, is written, is short and has a reason goes first."""

    def rank(event: Event) -> tuple[bool, ...]:
        return bool(event.grade), len(event.text) + len(event.why or "") > _READABLE_CHARACTERS, not event.why

    ranked = sorted(known, key=rank)
    by_kind = []
    for kind in _KINDS:
        items = knowledge.checked(view, [event for event in ranked if event.kind == kind][:_CHECKED])
        by_kind.append(sorted(items, key=lambda item: bool(set(item.flags) - {"quoted", "pinned"})))
    in_turns = [items[turn] for turn in range(_HIGHLIGHTS) for items in by_kind if turn < len(items)]
    return in_turns[:_HIGHLIGHTS]
