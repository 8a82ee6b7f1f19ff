"""A briefing as rows, and the rows as text, Markdown or JSON. A note is always one line, after a label of ours."""

import itertools
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from cairn.base import clock, text
from cairn.base.people import email_of, name_of
from cairn.briefing.model import Briefing, Fact, Item, Notice

LABELS = {
    "messages": "Message",
    "open": "Open",
    "done": "Done",
    "rejected": "Rejected",
    "decisions": "Decided",
    "patterns": "Pattern",
    "news": "New",
}
_FLAG_WORDS = {"in-progress": "in progress", "blocked": "blocked", "reverted": "reverted", "inferred": "inferred"}
_MARKUP = re.compile(r"[\\`*\[\]<>~|]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)|^[#+=-]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


class Row(NamedTuple):
    label: str
    text: str
    remark: str = ""
    doubtful: bool = False


def title(briefing: Briefing) -> str:
    place = f"branch {text.clip(text.one_line(briefing.branch), 80)}" if briefing.branch else "detached HEAD"
    return f"Resume briefing · {place}" + (f" · at {briefing.at[:7]}" if briefing.at else "")


def item_row(label: str, item: Item, reader: str) -> Row:
    return _item_row(label, item, reader, None if item.time is None else clock.age(item.time))


@lru_cache(maxsize=2048)
def _item_row(label: str, item: Item, reader: str, age: str | None) -> Row:
    cites_commit = label == "Done" and item.commit
    remarks = [f"commit {(item.commit or '')[:7]}"] if cites_commit else [item.id[:7]] if item.id else []
    remarks += [word for flag, word in _FLAG_WORDS.items() if flag in item.flags]
    if cites_commit and "not-on-branch" in item.flags:
        remarks.append("not on this branch")
    if item.private:
        remarks.append("private")
    if item.author and email_of(item.author) != email_of(reader):
        remarks.append(text.clip(name_of(item.author), 40))
    if age:
        remarks.append(age)
    remark = "; ".join(filter(None, (", ".join(remarks), *(text.clip(each, 120) for each in item.remarks))))
    body = f"{item.text}: {item.why}" if item.why else item.text
    doubtful = bool({"reverted", "files-changed", "not-on-branch", "blocked"} & set(item.flags))
    return Row(label, text.one_line(body), text.one_line(remark), doubtful)


def fact_row(fact: Fact) -> Row:
    return Row(fact.label, text.one_line(fact.text), text.one_line(", ".join(fact.remarks)))


def notice_row(notice: Notice) -> Row:
    return Row("Warning", text.one_line(notice.text))


def rows(briefing: Briefing) -> list[Row]:
    return list(_rows(briefing)) or [Row("Empty", "nothing is recorded yet; start with `cairn capture goal TEXT`")]


def _rows(briefing: Briefing) -> Iterator[Row]:
    yield from (item_row("Goal", goal, briefing.reader) for goal in briefing.goals)
    if briefing.next:
        yield item_row("Next", briefing.next, briefing.reader)
    listed = {name: briefing.sections[name].items if name in briefing.sections else [] for name in LABELS}
    news = listed.pop("news")
    for name, items in listed.items():
        for item in items:
            if not (name == "open" and briefing.next and item.id == briefing.next.id):
                yield item_row(LABELS[name], item, briefing.reader)
    yield from map(fact_row, briefing.facts)
    yield from (
        item_row(LABELS["news"], item._replace(text=f"[{item.kind}] {item.text}"), briefing.reader) for item in news
    )
    yield from map(notice_row, briefing.warnings)
    if omitted := briefing.omitted():
        counts = ", ".join(f"{number} {name}" for name, number in omitted.items())
        yield Row("Omitted", f"{counts}; see `cairn recall resume --all`")


def text_line(row: Row) -> str:
    start = "Since " if row.label == "Since" else f"{row.label + ':':<11}"
    return f"  {start}{row.text}" + (f" ({row.remark})" if row.remark else "") + "\n"


@lru_cache(maxsize=2048)  # fitting renders the same rows many times
def markdown_line(row: Row) -> str:
    body = row.text if row.label == "Omitted" else "Since " * (row.label == "Since") + _escaped(row.text)
    return f"- {body}" + (f" ({_escaped(row.remark)})" if row.remark else "") + "\n"


def as_text(briefing: Briefing) -> str:
    return title(briefing) + "\n" + "".join(map(text_line, rows(briefing)))


def as_markdown(briefing: Briefing) -> str:
    parts = [f"# {_escaped(title(briefing))}\n"]
    for label, group in itertools.groupby(rows(briefing), key=lambda row: row.label):
        parts += [f"\n## {label}\n", *map(markdown_line, group)]
    return "".join(parts)


def as_json(briefing: Briefing) -> dict[str, Any]:
    goals = [goal.to_json() for goal in briefing.goals]
    lists = {name: briefing.sections[name].items if name in briefing.sections else [] for name in LABELS}
    return {
        "format": 1,
        "branch": briefing.branch,
        "at": briefing.at,
        "goal": goals[0] if goals else None,
        "concurrent_goals": goals[1:],
        "next": briefing.next.to_json() if briefing.next else None,
        **{name: [item.to_json() for item in listed] for name, listed in lists.items()},
        **dict.fromkeys(("last_session", "tests", "memory", "features", "since")),
        **briefing.details,
        "warnings": [notice._asdict() for notice in briefing.warnings],
        "omitted": briefing.omitted(),
    }


def _escaped(line: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], line)
