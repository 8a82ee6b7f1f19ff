"""How the things that several commands print look."""

import sys
from collections.abc import Iterable, Iterator

from cairn.base import clock, text
from cairn.briefing import render
from cairn.briefing.model import Briefing, Item
from cairn.cli import output
from cairn.cli.output import FAINT, ID, Cell, Span
from cairn.git.records import email_of, name_of
from cairn.memory.changes import Change

_LABEL_STYLES = {
    "Goal": "bold cyan",
    "Next": "bold green",
    "Message": "bold magenta",
    "Rejected": "bold red",
    "Warning": "bold yellow",
    "Omitted": FAINT,
}
_KIND_STYLES = {"goal": "cyan", "next": "green", "milestone": "green", "rejected": "red", "decision": "magenta"}
STATUS_STYLES = {"added": "green", "deleted": "red", "modified": "yellow"}


def briefing(shown: Briefing, budget: int | None = None) -> None:
    if not output.on_terminal():
        document(render.as_text(shown), budget)
        return
    output.heading(render.title(shown))
    rows, table = render.rows(shown), []
    for number, row in enumerate(rows):
        in_list = sum(each.label == row.label for each in rows[max(0, number - 1) : number + 2]) > 1
        repeated = number and rows[number - 1].label == row.label
        body: list[Span] = [(row.text, "bold" if row.label == "Goal" else "")]
        if row.remark:
            body.append((f" ({row.remark})", "yellow" if row.doubtful else FAINT))
        label: list[Span] = [(("" if repeated else f"{row.label}:").ljust(10), _LABEL_STYLES.get(row.label, "bold"))]
        table.append(([*label, ("·" if in_list else " ", FAINT)], body))
    output.table(table, indent=2, gap=1)


def document(body: str, budget: int | None) -> None:
    sys.stdout.write(
        body if budget is None or len(body.encode()) <= budget else text.clip_bytes(body, budget - 1) + "\n"
    )
    sys.stdout.flush()


def item_cells(item: Item, reader: str, with_branch: bool = False, width: int | None = None) -> list[Span]:
    body = text.one_line(f"{item.text}: {item.why}" if item.why else item.text)
    remarks = [*item.flags, *item.remarks]
    if item.kind in ("commit", "rewrite", "merged") and item.commit:
        remarks.insert(0, item.commit[:7])
    remarks += [path for path in item.files[:3] if path not in body]
    if item.private:
        remarks.append("private")
    if with_branch and item.branch:
        remarks.append(f"on {item.branch}")
    if item.author and email_of(item.author) != email_of(reader):
        remarks.append(name_of(item.author))
    return [text.clip(body, width) if width else body, (f" ({', '.join(remarks)})" if remarks else "", FAINT)]


def kind_cell(kind: str) -> Span:
    return text.clip(kind, 12), _KIND_STYLES.get(kind, "blue")


def item_log(listed: Iterable[Item], reader: str, with_branch: bool = False) -> None:
    """Under a heading for each day on a terminal, which leaves the width to the text."""
    by_day: dict[str, list[list[Cell]]] = {}
    on_terminal = output.on_terminal()
    for item in listed:
        day, _, hour = clock.local(item.time or 0).partition(" ")
        when = hour if on_terminal else f"{day} {hour}"
        body = item_cells(item, reader, with_branch, 400 if on_terminal else None)
        row: list[Cell] = [((item.id or "")[:7], ID), (when, FAINT), kind_cell(item.kind), body]
        by_day.setdefault(day if on_terminal else "", []).append(row)
    for day, rows in by_day.items():
        if day:
            output.say((day, "bold"))
        output.table(rows, indent=2 if day else 0)


def change_list(changes: Iterable[Change], notes: dict[str, str] | None = None) -> None:
    rows: list[list[Cell]] = [
        [(each.status, STATUS_STYLES[each.status]), [each.path, (f" ({note})" if note else "", FAINT)]]
        for each in changes
        for note in [(notes or {}).get(each.path)]
    ]
    output.table(rows, indent=2)


def patches(changes: Iterable[Change]) -> Iterator[Cell]:
    styles = {"+": "green", "-": "red", "@": "cyan"}
    for change in changes:
        yield ""
        yield [(change.status, STATUS_STYLES[change.status]), (f" {change.path}", "bold")]
        if change.patch is None:
            yield ("(binary, or too long to compare)", FAINT)
        yield from ((line, styles.get(line[:1], "")) for line in change.patch or ())
