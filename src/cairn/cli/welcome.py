"""What `cairn init` prints: what it did, what it learned, and the next step."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cairn.base import text
from cairn.cli import output
from cairn.cli.output import Cell

if TYPE_CHECKING:
    from cairn.results import Initialized, Item, Learned

# Their figures are among what was learned.
_SUMMED_UP = ("history", "memory")
_ITEM_CHARACTERS = 180


def show(result: "Initialized") -> None:
    output.table(list(_steps(result)))
    output.say("")
    output.heading("What cairn learned")
    output.table(list(_learned(result.learned, result.briefing.goal)), indent=2)
    output.say("")
    output.say(("Next: ", "bold green"), output.with_tilde(result.next_step.text))


def _steps(result: "Initialized") -> Iterator[list[Cell]]:
    """Steps with the same advice stand together, above it. The next step's is kept for the end."""
    steps = [step for step in result.steps if step.advice or step.subject not in _SUMMED_UP]
    next_step = result.next_step
    if next_step.about and next_step.about.outcome in next_step.text:
        steps.remove(next_step.about)
    while steps:
        advice = steps[0].advice
        group = [step for step in steps if step.advice == advice] if advice else steps[:1]
        for step in group:
            steps.remove(step)
            yield [(step.subject, "bold"), output.with_tilde(step.outcome)]
        if advice and advice != next_step.text:
            yield ["", (output.with_tilde(advice), "yellow")]


def _learned(learned: "Learned", goal: "Item | None") -> Iterator[list[Cell]]:
    read = _counted((learned.sessions, "past session", None), (learned.memory_files, "memory file", None))
    found = _counted(
        (learned.decisions, "decision", None),
        (learned.rejected, "rejected approach", "rejected approaches"),
        (learned.lessons, "lesson", None),
        (learned.patterns, "pattern", None),
    )
    yield [("Read:", "bold"), read or "no past sessions or memory files yet"]
    if read or found:
        yield [("Found:", "bold"), found or "no decisions, rejected approaches or lessons yet"]
    if goal and not goal.id:
        goal = None  # only the branch's name
    for item in filter(None, (*learned.highlights, goal)):
        body = text.clip(text.one_line(item.with_reason), _ITEM_CHARACTERS)
        label = "Goal" if item is goal else item.kind.capitalize()
        yield [(f"{label}:", "bold"), [body, output.aside(item.short_id, *item.flags)]]


def _counted(*figures: tuple[int, str, str | None]) -> str:
    return ", ".join(text.count(number, noun, plural) for number, noun, plural in figures if number)
