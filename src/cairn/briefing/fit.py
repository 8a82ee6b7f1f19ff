"""Fit a briefing into its budget. The goal and next step lead; the other sections then take turns, a line each."""

import bisect
import itertools
from collections import Counter
from collections.abc import Callable, Sequence

from cairn.base import text
from cairn.briefing import render
from cairn.briefing.item import Item
from cairn.briefing.model import LONGEST_LINE, Draft, Part, Section

SMALLEST_BUDGET = 300
_SHORTEST_LINE = 36
_SHORTEST_LEAD = 20
_LINE_OVERHEAD = 14  # the label's padding, and Markdown's escapes
# The queues that are no section's, under the names by which the briefing counts what it omitted.
_GOALS, _FACTS, _WARNINGS = "goals", "details", "warnings"


def most_lines(budget: int) -> int:
    """More lines than this cannot fit."""
    return budget // _SHORTEST_LINE + 1


def fit(whole: Draft, budget: int) -> Draft:
    """One selection that is within the budget both as text and as Markdown, so that every format holds the same."""
    lead = max(40, budget // 6)
    uncut = _with_short_lines(whole, max(60, budget // 10))
    draft = _with_short_lead(uncut, lead)
    turns = _turns(draft)

    def size_after(taken: int) -> int:
        return _size(_taking(draft, Counter(turns[:taken])))

    # Size grows with each turn that is taken, except that the last one makes the Omitted line go.
    if len(turns) <= most_lines(budget) and size_after(len(turns)) <= budget:
        # What room is left goes to the lead.
        complete = _taking(draft, Counter(turns))
        spare = budget - _size(complete)
        longer = _taking(_with_short_lead(uncut, lead + spare // (len(whole.goals) + 1)), Counter(turns))
        return longer if _size(longer) <= budget else complete
    taken = bisect.bisect_right(range(1, len(turns) + 1), budget, key=size_after)
    fitted = _taking(draft, Counter(turns[:taken]))
    while _size(fitted) > budget and lead > _SHORTEST_LEAD:
        lead = lead * 3 // 4
        fitted = _with_short_lead(fitted, lead, keep_remarks=False)
    return fitted


def room_for(section: Section, part: Part, budget: int) -> int:
    """What to keep free for a part that is added after fitting: at most a third."""
    lines = [line.text for line in part.facts] + [line.text for line in part.items]
    lines += [notice.text for notice in part.warnings]
    return min(budget // 3, sum(len(line.encode()) + len(section.label) + _LINE_OVERHEAD for line in lines))


def filled(
    draft: Draft, section: Section, part: Part, budget: int, ranked: Callable[[Sequence[Item]], Sequence[Item]]
) -> Draft:
    """With as many of a further part's items as there is still room for. They are `ranked` only if some must go."""
    line = min(max(60, budget // 10), section.longest_line)
    draft = draft._replace(warnings=[*part.warnings, *draft.warnings])

    def shortened(items: Sequence[Item]) -> list[Item]:
        return [_shortened(item, line) for item in items[: budget // _LINE_OVERHEAD]]

    def taking(items: Sequence[Item]) -> Draft:
        added = part._replace(items=items, facts=part.facts if items else ())
        omitted = {section.key: len(part.items) - len(items)} if len(items) < len(part.items) else {}
        return draft._replace(parts={**draft.parts, section: added}, omitted={**draft.omitted, **omitted})

    whole = taking(shortened(part.items))
    if not part.items or _size(whole) <= budget:
        return whole
    best = shortened(ranked(part.items))
    count = bisect.bisect_right(range(1, len(best)), budget, key=lambda count: _size(taking(best[:count])))
    return taking(best[:count])


def _turns(draft: Draft) -> list[str]:
    """The order in which lines are admitted, as the name of each one's queue. Pinned ones lead theirs."""
    lengths = {_FACTS: sum(len(part.facts) for part in draft.parts.values()), _GOALS: len(draft.goals[1:])}
    for section in sorted(draft.parts, key=lambda section: section.rank):
        if section.label:
            lengths[section.key] = len(_waiting(draft, section))
    lengths[_WARNINGS] = len(draft.warnings)
    pinned = [section.key for section in draft.parts for item in _waiting(draft, section) if "pinned" in item.flags]
    queues = [itertools.repeat(name, length - pinned.count(name)) for name, length in lengths.items()]
    return _by_tier(draft, pinned + [name for lap in itertools.zip_longest(*queues) for name in lap if name])


def _by_tier(draft: Draft, turns: list[str]) -> list[str]:
    """The turns of the sections that have tiers, dealt out again among them."""
    tiers = {section.key: iter(part.tiers) for section, part in draft.parts.items() if part.tiers}
    claims = [(next(tiers[name]), place, name) for place, name in enumerate(turns) if name in tiers]
    winners = (name for _, _, name in sorted(claims))
    return [next(winners) if name in tiers else name for name in turns]


def _waiting(draft: Draft, section: Section) -> list[Item]:
    return [item for item in draft.parts[section].items if not draft.repeats_next_step(section, item)]


def _taking(draft: Draft, turns: Counter[str]) -> Draft:
    """With only as many lines of each queue as it had turns."""
    parts: dict[Section, Part] = {}
    omitted: dict[str, int] = {}
    facts_left, facts_omitted = turns[_FACTS], 0
    for section, part in draft.parts.items():
        waiting = _waiting(draft, section)
        leading = [draft.next] if draft.next and len(waiting) < len(part.items) else []
        items, facts = [*leading, *waiting[: turns[section.key]]], part.facts[:facts_left]
        parts[section] = part._replace(items=items, facts=facts)
        omitted[section.key] = max(part.total, len(part.items)) - len(items)
        facts_left -= len(facts)
        facts_omitted += len(part.facts) - len(facts)
    goals, warnings = draft.goals[: 1 + turns[_GOALS]], draft.warnings[: turns[_WARNINGS]]
    for section, part in draft.parts.items():
        if section.yields and part.items:
            items = _with_told(part.items, draft._replace(goals=goals, parts=parts).told, turns[section.key])
            parts[section] = parts[section]._replace(items=items)
            omitted[section.key] = max(part.total, len(part.items)) - len(items)
    omitted[_GOALS] = len(draft.goals) - len(goals)
    omitted[_FACTS] = facts_omitted
    omitted[_WARNINGS] = len(draft.warnings) - len(warnings)
    counts = {name: number for name, number in omitted.items() if number}
    return draft._replace(goals=goals, parts=parts, warnings=warnings, omitted=counts)


def _with_told(items: Sequence[Item], told: set[str], turns: int) -> list[Item]:
    """What is told elsewhere needs no turn, and is not omitted."""
    untold = [item.id for item in items if item.id not in told]
    taken = told.union(filter(None, untold[:turns]))
    return [item for item in items if item.id in taken]


def _size(draft: Draft) -> int:
    return max(len(render.as_text(draft).encode()), len(render.as_markdown(draft).encode()))


def _with_short_lead(draft: Draft, size: int, keep_remarks: bool = True) -> Draft:
    def shortened(item: Item) -> Item:
        return _shortened(item if keep_remarks else item._replace(remarks=()), size)

    return draft._replace(goals=[*map(shortened, draft.goals)], next=shortened(draft.next) if draft.next else None)


def _with_short_lines(draft: Draft, share: int) -> Draft:
    line = min(share, LONGEST_LINE)
    parts = {}
    for section, part in draft.parts.items():
        items = [_shortened(item, min(share, section.longest_line)) for item in part.items]
        facts = [fact._replace(text=_clipped(fact.text, 2 * line)) for fact in part.facts]
        parts[section] = part._replace(items=items, facts=facts)
    warnings = [notice._replace(text=_clipped(notice.text, line)) for notice in draft.warnings]
    return draft._replace(parts=parts, warnings=warnings)


def _shortened(item: Item, size: int) -> Item:
    """The reason gets half of the room, and whatever the text does not need."""
    if not item.why:
        return item._replace(text=_clipped(item.text, size))
    why = _clipped(item.why, max(size // 2, size - len(item.text.encode())))
    return item._replace(text=_clipped(item.text, size - len(why.encode())), why=why)


def _clipped(body: str, size: int) -> str:
    """Measured as it will be shown, where an escaped character takes up to ten times the room."""
    clipped = text.clip_bytes(body, size)
    if len(clipped) * 10 < size:
        return clipped
    while len(clipped) > 8 and _shown_size(clipped) > size * 1.25 + 4:
        clipped = text.clip_bytes(body, len(clipped.encode()) * 3 // 4)
    return clipped


def _shown_size(body: str) -> int:
    return len(render.markdown_line(render.Row("", text.one_line(body))).encode())
