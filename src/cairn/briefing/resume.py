"""The briefing from end to end."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from cairn.base import framing, text, values
from cairn.briefing import ages, fit, memory_index, render, select
from cairn.briefing.item import Item
from cairn.briefing.model import Draft, Notice
from cairn.briefing.session_summary import SessionSummary
from cairn.briefing.viewpoint import Viewpoint

_INJECTED_BYTES = 9500
_OPENING = f"<cairn-briefing>\n{framing.OTHERS_NOTES}\n"
_BEHIND = "The latest activity may be missing: cairn is still catching up.\n"
# The `recall` forms, since the permission rules that version 0.1 wrote do not allow the short ones.
_CLOSING = """
Requests, edits and test runs are recorded for you. Record what the code will not show, as it happens:
  {cairn} capture decision "..." --why "..."   (likewise `rejected` for a failed approach, `lesson` for a cause or trap)
  {cairn} capture todo "..."   (likewise `goal`, `next`, `milestone`; `done ID` closes a task)
Before you debug, or undo what looks deliberate, see what is already known:
  {cairn} recall search "words"; {cairn} recall why PATH:LINE; {cairn} show ID
</cairn-briefing>"""


class Injected(NamedTuple):
    pieces: list[str | int]  # for `clock.with_ages`
    shown: list[str]  # the ids of the notes and sessions that it tells of


class Briefing:
    """One selection, so that every format holds the same. With no budget, nothing is left out or shortened."""

    __slots__ = ("_budget", "_draft")

    def __init__(self, view: Viewpoint, budget: int | None, memories: Sequence[str] = ()) -> None:
        self._draft = draft(view, budget, memories)
        self._budget = budget

    @property
    def branch(self) -> str | None:
        return self._draft.branch

    @property
    def at(self) -> str | None:
        return self._draft.at

    @property
    def goal(self) -> Item | None:
        return self._draft.goals[0] if self._draft.goals else None

    @property
    def concurrent_goals(self) -> tuple[Item, ...]:
        return tuple(self._draft.goals[1:])

    @property
    def last_session(self) -> SessionSummary | None:
        return cast("SessionSummary | None", self._draft.details.get("last_session"))

    @property
    def parallel_sessions(self) -> tuple[SessionSummary, ...]:
        return cast("tuple[SessionSummary, ...]", self._draft.details.get("parallel_sessions", ()))

    @property
    def next(self) -> Item | None:
        return self._draft.next

    @property
    def lists(self) -> Mapping[str, tuple[Item, ...]]:
        """By their keys in the JSON: open, done, decisions and so on."""
        return values.frozen(self._draft.lists)

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return tuple(self._draft.warnings)

    @property
    def omitted(self) -> Mapping[str, int]:
        return values.frozen(self._draft.omitted)

    @property
    def title(self) -> str:
        return render.title(self._draft)

    def rows(self) -> tuple[render.Row, ...]:
        return tuple(render.rows(self._draft))

    def as_text(self) -> str:
        return _within(render.as_text(self._draft), self._budget)

    def as_markdown(self) -> str:
        return _within(render.as_markdown(self._draft), self._budget)

    def to_json(self) -> dict[str, Any]:
        return render.as_json(self._draft)

    def __repr__(self) -> str:
        return f"<{self.title}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Briefing) and self.to_json() == other.to_json()


def draft(
    view: Viewpoint, budget: int | None, memories: Sequence[str] = (), cap: int | None = None, command: str = "cairn"
) -> Draft:
    """With the indexes of these agents' `memories`, which alone may go past the budget, up to `cap`."""
    if not memories:
        return _fitted(view, budget, command)
    section = memory_index.section(memories)
    index = section.select(view, None)
    if budget is None:
        whole = _fitted(view, None, command)
        return whole._replace(parts={**whole.parts, section: index}, warnings=[*index.warnings, *whole.warnings])
    cap = cap or budget
    others = _fitted(view, min(budget, cap - fit.room_for(section, index, cap)), command)
    return fit.filled(others, section, index, cap, partial(memory_index.ranked, view))


def _fitted(view: Viewpoint, budget: int | None, command: str) -> Draft:
    if budget is None:
        return select.select(view, None)._replace(command=command)
    return fit.fit(select.select(view, fit.most_lines(budget))._replace(command=command), budget)


def for_agent(view: Viewpoint, command: str, behind: bool = False, agent: str | None = None) -> Injected:
    """The briefing as a host injects it: marked as other people's notes, and within every host's cap.

    It has the index of each memory that `agent` does not load.
    """
    opening = _OPENING + _BEHIND if behind else _OPENING
    closing = _CLOSING.format(cairn=command)
    room = max(fit.SMALLEST_BUDGET, _INJECTED_BYTES - len((opening + closing).encode(errors="replace")))
    budget = max(fit.SMALLEST_BUDGET, min(view.workspace.config["budget"], room))
    with ages.Blanks() as blanks:
        fitted = draft(view, budget, memory_index.not_loaded_by(view, agent), cap=room, command=command)
        body = framing.defused(_within(render.as_text(fitted), room))
    shown = [item.id for part in fitted.parts.values() for item in part.items if item.id]
    shown += [session.id for session in _sessions(fitted) if session]
    return Injected(blanks.pieces(opening + body + closing), shown)


def _sessions(fitted: Draft) -> tuple[SessionSummary | None, ...]:
    details = fitted.details
    parallel = cast("tuple[SessionSummary, ...]", details.get("parallel_sessions", ()))
    return cast("SessionSummary | None", details.get("last_session")), *parallel


def _within(document: str, budget: int | None) -> str:
    """Only a budget that is too small for the goal and the next step can be exceeded."""
    if budget is None or len(document.encode()) <= budget:
        return document
    return text.clip_bytes(document, budget - 1) + "\n"
