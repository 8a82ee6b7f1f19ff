"""Fit a briefing into its budget. The goal and next step lead; the other sections then take turns, a line each."""

import itertools

from cairn.base import text
from cairn.briefing import render
from cairn.briefing.model import SECTIONS, Briefing, Item, Section

SMALLEST_BUDGET = 300
_SHORTEST_LINE = 36


def candidates_for(budget: int) -> int:
    """More lines than this of one section cannot fit."""
    return budget // _SHORTEST_LINE + 1


def fit(whole: Briefing, budget: int) -> Briefing:
    """One selection that is within the budget both as text and as Markdown, so that every format holds the same."""
    lead, line = max(40, budget // 6), max(60, min(400, budget // 10))
    briefing = whole.changed(
        goals=[_shortened(goal, lead) for goal in whole.goals],
        next=whole.next and _shortened(whole.next, lead),
        sections={
            name: Section(
                [_shortened(item, min(line, 120) if name == "news" else line) for item in section.items], section.total
            )
            for name, section in whole.sections.items()
        },
        facts=[fact._replace(text=_clipped(fact.text, 2 * line)) for fact in whole.facts],
        warnings=[notice._replace(text=_clipped(notice.text, line)) for notice in whole.warnings],
    )
    turns = _turns(briefing)
    # Size grows with each turn taken, apart from the Omitted line, so search for the most turns that fit.
    low, high = 0, len(turns)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if _size(_taking(briefing, turns[:middle])) <= budget else (low, middle - 1)
    if low < len(turns) and len(turns) <= candidates_for(budget) and _size(every := _taking(briefing, turns)) <= budget:
        return every
    fitted = _taking(briefing, turns[:low])
    while _size(fitted) > budget and lead > 20:
        lead = lead * 3 // 4
        fitted.goals = [_shortened(goal, lead)._replace(remarks=()) for goal in fitted.goals]
        fitted.next = fitted.next and _shortened(fitted.next, lead)._replace(remarks=())
    return fitted


def _turns(briefing: Briefing) -> list[str]:
    """The order in which lines are admitted, as the name of each one's section."""
    queues = [["facts"] * len(briefing.facts), ["goals"] * (len(briefing.goals) - 1)]
    queues += [[name] * len(_waiting(briefing, name)) for name in SECTIONS if name in briefing.sections]
    queues.append(["warnings"] * len(briefing.warnings))
    return [name for lap in itertools.zip_longest(*queues) for name in lap if name]


def _waiting(briefing: Briefing, name: str) -> list[Item]:
    leading = briefing.next.id if briefing.next and name == "open" else ""
    return [item for item in briefing.sections[name].items if item.id != leading]


def _taking(briefing: Briefing, turns: list[str]) -> Briefing:
    sections = {}
    for name, section in briefing.sections.items():
        waiting = _waiting(briefing, name)
        leading = [briefing.next] if briefing.next and len(waiting) < len(section.items) else []
        sections[name] = Section([*leading, *waiting[: turns.count(name)]], section.total)
    goals, facts, warnings = turns.count("goals") + 1, turns.count("facts"), turns.count("warnings")
    return briefing.changed(
        goals=briefing.goals[:goals],
        sections=sections,
        facts=briefing.facts[:facts],
        warnings=briefing.warnings[:warnings],
        dropped={
            "goals": len(briefing.goals[goals:]),
            "details": len(briefing.facts[facts:]),
            "warnings": len(briefing.warnings[warnings:]),
        },
    )


def _size(briefing: Briefing) -> int:
    return max(len(render.as_text(briefing).encode()), len(render.as_markdown(briefing).encode()))


def _shortened(item: Item, size: int) -> Item:
    why = item.why and _clipped(item.why, max(size // 2, size - len(item.text.encode())))
    return item._replace(text=_clipped(item.text, size - len((why or "").encode())), why=why)


def _clipped(body: str, size: int) -> str:
    """Measured as it will be shown, where an escaped character takes more room."""
    if len(clipped := text.clip_bytes(body, size)) * 10 < size:
        return clipped
    while (
        len(clipped) > 8
        and len(render.markdown_line(render.Row("", text.one_line(clipped))).encode()) > size * 1.25 + 4
    ):
        clipped = text.clip_bytes(body, len(clipped.encode()) * 3 // 4)
    return clipped
