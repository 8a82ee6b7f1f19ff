"""`cairn harness status`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cairn.base import text
from cairn.cli import common, output, pager
from cairn.cli.common import Json
from cairn.cli.output import FAINT, Cell

if TYPE_CHECKING:
    from cairn.results import HarnessStatus, Need, Usage

_STYLES = {
    "running": "green",
    "complete": "green",
    "verified": "green",
    "waiting": "yellow",
    "stopped": "yellow",
    "held": "yellow",
    "dead": "red",
    "gave-up": "red",
    "regression": "red",
    "contaminated": "red",
}
_TEXT_CHARACTERS = 1000
_OUTPUT_LINES = 4
_OUTPUT_CHARACTERS = 200
_FEATURES = 30
_ID_CHARACTERS = 22


def status(as_json: Json = False) -> None:
    """Show whether a run is alive, what needs you, and what it cost.

    Questions, held work and features that were given up come first, each with the commands that show or settle it.
    It only reads, and exits 0 whatever it finds.

    \b
    Example:
      cairn harness status
    """
    pager.start()
    with common.project() as project:
        found = project.harness_status()
    if as_json:
        output.json(found)
        return
    output.say((found.summary, _STYLES.get(found.state, "")))
    for other in found.other_runs:
        building = f", on {', '.join(other.building)}" if other.building else ""
        output.say(f"Another run is {other.state} in {output.with_tilde(other.worktree)}{building}.")
    if found.state != "none" and not found.needs_you:
        output.say("Nothing needs you.")
    _needs(f"Needs you ({len(found.needs_you)})", found.needs_you)
    _needs("Worth a look", found.worth_a_look, FAINT)
    if found.by_feature:
        _usage(found)


def _needs(title: str, needs: Sequence["Need"], style: str = "") -> None:
    for position, need in enumerate(needs):
        output.say()
        if position == 0:
            output.heading(title)
        label = (need.kind, style or f"bold {_STYLES.get(need.kind, 'yellow')}")
        output.say(label, (f" {need.feature}" if need.feature else "", "bold"))
        output.table([[(text.clip(text.one_line(need.text), _TEXT_CHARACTERS), style)]], indent=2)
        said = [line.expandtabs() for line in need.output.splitlines() if line.strip()][-_OUTPUT_LINES:]
        output.table([[("│", FAINT), (text.clip(line, _OUTPUT_CHARACTERS), FAINT)] for line in said], indent=2, gap=1)
        # Not wrapped, so that each can be copied in one piece.
        output.lines([(f"  {purpose}: ", FAINT), (command, "cyan")] for purpose, command in need.commands)


def _usage(found: "HarnessStatus") -> None:
    output.say()
    output.heading("Cost and time by feature, over all runs")
    rows = [("feature", "outcome", "sessions", "time", "cost", "tokens in", "out")]
    for name, outcome, used in found.by_feature[:_FEATURES]:
        rows.append((text.clip(text.one_line(name or "(initializer)"), _ID_CHARACTERS), outcome, *_figures(used)))
    rows.append(("total", "", *_figures(found.total)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for position, (name, outcome, *figures) in enumerate(rows):
        style = {0: FAINT, len(rows) - 1: "bold"}.get(position, "")
        numbers = "  ".join(figure.rjust(width) for figure, width in zip(figures, widths[2:], strict=True))
        line: Cell = [
            (name.ljust(widths[0] + 1), style),
            (outcome.ljust(widths[1] + 1), style or _STYLES.get(outcome, "")),
            (numbers, style),
        ]
        output.lines([line])
    if (more := len(found.by_feature) - _FEATURES) > 0:
        output.say((f"The total includes {text.count(more, 'more feature')}, which --json lists.", FAINT))
    if found.total.partial:
        output.say(("A + marks a sum that lacks some session's figure.", FAINT))


def _figures(used: "Usage") -> tuple[str, str, str, str, str]:
    time, cost, tokens_in, tokens_out = used.in_words()
    return str(used.sessions), time, cost, tokens_in, tokens_out
