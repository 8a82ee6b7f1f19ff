"""A briefing as rows, and the rows as text, Markdown or JSON. A note is always one line, after a label of ours."""

import itertools
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from cairn.base import markdown, text, values
from cairn.base.people import is_someone_else, name_of
from cairn.briefing import ages
from cairn.briefing.item import Item
from cairn.briefing.model import Draft, Fact

_FLAG_WORDS = {
    "new": "new",
    "sent": "sent by you",
    "pinned": "pinned",
    "quoted": "quoted",
    "candidate": "unconfirmed",
    "in-progress": "in progress",
    "blocked": "blocked",
    "reverted": "reverted",
    "files-rewritten": "its code was rewritten",
    "inferred": "inferred",
    "unverified": "unverified",
}
_DOUBTFUL = frozenset({"abandoned", "candidate", "files-gone", "reverted", "files-changed", "not-on-branch", "blocked"})
# In the JSON even when their section has nothing to say.
_ALWAYS = {
    "last_session": None,
    "tests": None,
    "memory": None,
    "features": None,
    "since": None,
    "parallel_sessions": (),
    "later_session": None,
    "failing_tests": None,
    "pull_request": None,
    "parent": None,
    "open_on_default_branch": 0,
}


class Row(NamedTuple):
    label: str
    text: str
    remark: str = ""
    doubtful: bool = False
    runs_on: bool = False  # the label is the first word of its sentence
    is_markdown: bool = False  # only text of our own can be


def title(draft: Draft) -> str:
    place = f"branch {text.clip(text.one_line(draft.branch), 80)}" if draft.branch else "detached HEAD"
    return f"Resume briefing · {place} · at {draft.at[:7]}" if draft.at else f"Resume briefing · {place}"


def rows(draft: Draft) -> list[Row]:
    empty = Row("Empty", "nothing is recorded yet; start with `cairn capture goal TEXT`")
    return list(_rows(draft)) or [_runnable(empty, draft)]


def _runnable(row: Row, draft: Draft) -> Row:
    """A row of our own, with its commands as the reader's shell can run them."""
    if draft.command == "cairn":
        return row
    start = f"`{draft.command} "
    return row._replace(text=row.text.replace("`cairn ", start), remark=row.remark.replace("`cairn ", start))


def _rows(draft: Draft) -> Iterator[Row]:
    def row(label: str, item: Item, cites_commit: bool = False) -> Row:
        return _item_row(label, item, draft.reader, ages.of(item.time) if item.time else None, cites_commit)

    for goal in draft.goals:
        yield row("Goal", goal)
    if draft.next:
        yield row("Next", draft.next)
    for section, part in draft.parts.items():
        yield from (_runnable(_fact_row(fact), draft) for fact in part.facts)
        told = draft.told if section.yields and part.items else ()
        for item in part.items:
            if item.id in told:
                continue
            if section.names_kinds:
                item = item._replace(text=f"[{item.kind}] {item.text}")
            if not draft.repeats_next_step(section, item):
                yield row(section.label, item, section.cites_commits)
    for notice in draft.warnings:
        yield _runnable(Row("Warning", text.one_line(notice.text)), draft)
    if draft.omitted:
        counts = ", ".join(_counted(name, number) for name, number in draft.omitted.items())
        options = "--all --memory" if "memory_index" in draft.omitted else "--all"
        yield _runnable(Row("Omitted", f"{counts}; see `cairn recall resume {options}`", is_markdown=True), draft)


def _counted(key: str, number: int) -> str:
    """The other lists' keys are plain words."""
    return text.count(number, "memory entry", "memory entries") if key == "memory_index" else f"{number} {key}"


@lru_cache(maxsize=2048)  # fitting renders the same rows many times
def _item_row(label: str, item: Item, reader: str, age: str | None, cites_commit: bool) -> Row:
    commit = item.commit if cites_commit else None
    facts = [f"commit {commit[:7]}" if commit else item.short_id]
    facts += [word for flag, word in _FLAG_WORDS.items() if flag in item.flags]
    if commit and "not-on-branch" in item.flags:
        facts.append("not on this branch")
    if item.private:
        facts.append("private")
    if is_someone_else(item.author, reader) and not item.quote:  # whose remark names its speaker
        facts.append(text.clip(name_of(item.author), 40))
    if age:
        facts.append(age)
    remarks = [", ".join(filter(None, facts)), *(text.clip(remark, 120) for remark in item.remarks)]
    remark = text.one_line("; ".join(filter(None, remarks)))
    return Row(label, text.one_line(item.with_reason), remark, doubtful=not _DOUBTFUL.isdisjoint(item.flags))


def _fact_row(fact: Fact) -> Row:
    return Row(fact.label, text.one_line(fact.text), text.one_line(", ".join(fact.remarks)), runs_on=fact.runs_on)


def text_line(row: Row) -> str:
    start = f"{row.label} " if row.runs_on else f"{row.label}: ".ljust(11)
    return f"  {start}{row.text} ({row.remark})\n" if row.remark else f"  {start}{row.text}\n"


@lru_cache(maxsize=2048)
def markdown_line(row: Row) -> str:
    body = row.text if row.is_markdown else markdown.escaped(row.text)
    if row.runs_on:
        body = f"{row.label} {body}"
    return f"- {body} ({markdown.escaped(row.remark)})\n" if row.remark else f"- {body}\n"


def as_text(draft: Draft) -> str:
    return title(draft) + "\n" + "".join(map(text_line, rows(draft)))


def as_markdown(draft: Draft) -> str:
    parts = [f"# {markdown.escaped(title(draft))}\n"]
    for label, group in itertools.groupby(rows(draft), key=lambda row: row.label):
        parts += [f"\n## {label}\n", *map(markdown_line, group)]
    return "".join(parts)


def as_json(draft: Draft) -> dict[str, Any]:
    whole: dict[str, object] = {
        "format": 1,
        "branch": draft.branch,
        "at": draft.at,
        "goal": draft.goals[0] if draft.goals else None,
        "concurrent_goals": draft.goals[1:],
        "next": draft.next,
    }
    whole |= draft.lists
    whole |= _ALWAYS | draft.details
    whole |= {"warnings": draft.warnings, "omitted": draft.omitted}
    return {key: values.as_json(value) for key, value in whole.items()}
