"""How the things that several commands print look."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from cairn.base import clock, hints, text
from cairn.base.people import is_someone_else, name_of
from cairn.cli import output
from cairn.cli.output import FAINT, ID, Cell, Span

if TYPE_CHECKING:
    from cairn.results import Briefing, FileChange, Item, Lookalike

_LABEL_STYLES = {
    "Goal": "bold cyan",
    "Next": "bold green",
    "Message": "bold magenta",
    "Rejected": "bold red",
    "Warning": "bold yellow",
    "Omitted": FAINT,
}
_KIND_STYLES = {"goal": "cyan", "next": "green", "milestone": "green", "rejected": "red", "decision": "magenta"}
_STATUS_STYLES = {"added": "green", "deleted": "red", "modified": "yellow"}
_PATCH_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_ABOUT_A_COMMIT = ("commit", "rewrite", "merged")
LONGEST_TEXT = 400


def briefing(shown: "Briefing") -> None:
    if not output.on_terminal():
        document(shown.as_text())
        return
    output.heading(shown.title)
    table: list[list[Cell]] = []
    for label, group in itertools.groupby(shown.rows(), key=lambda row: row.label):
        rows = list(group)
        bullet = ("·" if len(rows) > 1 else " ", FAINT)
        for number, row in enumerate(rows):
            name = f"{label}:" if number == 0 else ""
            body: list[Span] = [(row.text, "bold" if label == "Goal" else "")]
            if row.remark:
                body.append((f" ({row.remark})", "yellow" if row.doubtful else FAINT))
            table.append([[(name.ljust(10), _LABEL_STYLES.get(label, "bold")), bullet], body])
    output.table(table, indent=2, gap=1)


def document(body: str) -> None:
    sys.stdout.write(body)
    sys.stdout.flush()


def item_cells(item: "Item", reader: str, with_branch: bool = False, width: int | None = None) -> list[Span]:
    body = text.one_line(item.with_reason)
    remarks = [item.commit[:7]] if item.commit and item.kind in _ABOUT_A_COMMIT else []
    remarks += [*item.flags, *item.remarks]
    if not body and item.kind in ("request", "plan", "reply"):
        remarks.append("its words are held back")  # as the team gets most of them
    remarks += [path for path in item.files[:3] if path not in body]
    if item.private:
        remarks.append("private")
    if with_branch and item.branch:
        remarks.append(f"on {item.branch}")
    if is_someone_else(item.author, reader) and not item.quote:  # whose remark names its speaker
        remarks.append(name_of(item.author))
    return [text.clip(body, width) if width else body, output.aside(*remarks)]


def kind_cell(kind: str) -> Span:
    return text.clip(kind, 12), _KIND_STYLES.get(kind, "blue")


def item_table(items: Iterable["Item"], reader: str) -> None:
    width = LONGEST_TEXT if output.on_terminal() else None
    output.table([[(item.short_id, ID), kind_cell(item.kind), item_cells(item, reader, width=width)] for item in items])


def item_log(items: Iterable["Item"], reader: str, with_branch: bool = False) -> None:
    """Under a heading for each day on a terminal, which leaves the width to the text."""

    def row(item: "Item", layout: str, width: int | None) -> list[Cell]:
        when = clock.local(item.time or 0, layout)
        return [(item.short_id, ID), (when, FAINT), kind_cell(item.kind), item_cells(item, reader, with_branch, width)]

    if not output.on_terminal():
        output.table([row(item, clock.DAY_AND_TIME, None) for item in items])
        return
    by_day: dict[str, list[list[Cell]]] = {}
    for item in items:
        by_day.setdefault(clock.local(item.time or 0, clock.DATE), []).append(row(item, "%H:%M", LONGEST_TEXT))
    for day, rows in by_day.items():
        output.say((day, "bold"))
        output.table(rows, indent=2)


def change_list(changes: Iterable["FileChange"], remarks: Mapping[str, str] | None = None) -> None:
    by_path = remarks or {}
    rows: list[list[Cell]] = [
        [status_cell(change.status), [change.path, output.aside(by_path.get(change.path))]] for change in changes
    ]
    output.table(rows, indent=2)


def patches(changes: Iterable["FileChange"]) -> Iterator[Cell]:
    for change in changes:
        yield ""
        yield [status_cell(change.status), (f" {change.path}", "bold")]
        if change.patch is None:
            yield "(binary, or too long to compare)", FAINT
        for line in change.patch or ():
            yield line, _PATCH_STYLES.get(line[:1], "")


def status_cell(status: str) -> Span:
    return status, _STATUS_STYLES.get(status, "")


def lookalikes(files: Iterable["Lookalike"]) -> None:
    for file in files:
        purge = hints.purge(file.path, file.agent)
        if file.held:
            state = f"It is held back: `{purge}` removes it, and `{hints.release(file.path, file.agent)}` publishes it."
        elif file.published:
            state = f"The team has it: if it holds the same text, run `{purge}`."
        else:
            state = f"It is only in this clone's history: `{purge}` removes it."
        output.say(("Kept", "bold yellow"), f" {file.path}, which {file.likeness}. {state}")
