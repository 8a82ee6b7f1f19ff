"""How each thing that `cairn show` opens looks."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, cast

from cairn.base import clock, hints, text
from cairn.base.people import name_of
from cairn.cli import output, recall_why, views
from cairn.cli.output import FAINT, ID, Cell, Span

if TYPE_CHECKING:
    from cairn.results import (
        Explanation,
        Item,
        Shown,
        ShownCommit,
        ShownMemory,
        ShownNote,
        ShownSession,
        ShownSnapshot,
    )

Facts = dict[str, Cell | None]
_MOST_FILES = 100


def show(shown: "Shown", reader: str, everything: bool) -> None:
    # Not by `isinstance`, since importing every result type would load most of cairn.
    match shown.type:
        case "note":
            _note(cast("ShownNote", shown.subject), reader)
        case "session":
            _session(cast("ShownSession", shown.subject), everything)
        case "snapshot":
            _snapshot(cast("ShownSnapshot", shown.subject))
        case "commit":
            _commit(cast("ShownCommit", shown.subject), reader, everything)
        case "memory":
            _memory(cast("ShownMemory", shown.subject))
        case "file":
            _code_file(cast("Explanation", shown.subject), reader)


def _note(note: "ShownNote", reader: str) -> None:
    item = note.item
    marks = [flag for flag in item.flags if not flag.startswith("files-")]  # the remarks say those in words
    marks += ["private"] if item.private else []
    marks += [] if note.stands else ["closed or replaced"]
    _title(item.kind, item.id or "", *marks)
    facts: Facts = {"By": item.author, "When": _when(item.time), "Branch": item.branch}
    facts["Commit"] = (item.commit[:7], ID) if item.commit else None
    facts["Files"] = ", ".join(item.files)
    if session := note.in_session:
        about = text.clip(text.one_line(session.intent or session.request), 100)
        facts["Session"] = [(session.id, ID), output.aside(session.agent, about)]
    elif item.session:
        facts["Session"] = item.session, ID
    remarks = item.remarks[1:] if item.verdict else item.remarks  # a test's first is its verdict, which is shown below
    facts["Note"] = ("; ".join(remarks), "yellow") if remarks else None
    _facts(facts)
    _body(None, item.text)
    # A finding's reason is often its quote without the Markdown.
    if _letters(item.why) != _letters(item.quote) or not item.quote:
        _body("Why", item.why)
    if _letters(item.quote) != _letters(item.text):
        _body("In its own words", item.quote)
    for name, detail in note.details.items():
        _body(name.replace("_", " ").capitalize(), detail)
    _items("Source", note.sources, reader)
    _items("Replaces", note.replaces, reader)
    _items("Replaced or closed by", note.replaced_by, reader)
    _items("Pins", [pin._replace(text=f"by {name_of(pin.author)}", author=None) for pin in note.pins], reader)
    _items("Next commit", [note.next_commit._replace(commit=None)] if note.next_commit else [], reader)


def _letters(words: str | None) -> str:
    return "".join(filter(str.isalpha, words or ""))


def _session(story: "ShownSession", everything: bool) -> None:
    summary = story.summary
    _title("session", summary.id, summary.agent, summary.state)
    span = clock.local(story.started)
    if summary.time:
        span = f"{span} to {_when(summary.time)}"
    goal = text.one_line(summary.intent or "")
    _facts({"Goal": goal, "By": summary.author, "When": span, "Branch": summary.branch})
    if everything:
        _whole_steps(story.steps)
    elif story.steps:
        _section("Story")
        _steps(story.steps, story.omitted.get("steps", 0))
    for title, listed in (("Decided and noted", story.notes), ("Tested", story.tests), ("Commits", story.commits)):
        _list(title, listed)
    _list("Left open", story.tasks)
    if summary.files:
        _section("Changed")
        output.table([[", ".join(summary.files)]], indent=2)
    _section("Ending")
    ending = text.one_line(summary.summary)
    output.table([[f"{summary.state}: {ending}" if ending else summary.state]], indent=2)
    output.lines([""])
    if story.reopen:
        output.lines([[("Reopen it: ", FAINT), story.reopen]])
    if not everything:
        left_out = ", ".join(text.count(count, name.removesuffix("s")) for name, count in story.omitted.items())
        more = f"`cairn show {shlex.quote(summary.id)} --all` has every step whole, and `cairn show ID` one."
        output.say((f"Left out: {left_out}. {more}" if left_out else more, FAINT))


def _steps(steps: Sequence["Item"], left_out: int) -> None:
    rows: list[list[Cell]] = [[(step.short_id, ID), views.kind_cell(step.kind), _said(step)] for step in steps]
    if left_out:
        rows.insert(len(rows) // 2, ["", "", (f"… {text.count(left_out, 'more step')} …", FAINT)])
    output.table(rows, indent=2)


def _whole_steps(steps: Sequence["Item"]) -> None:
    for step in steps:
        remarks = output.aside(clock.local(step.time or 0), *step.remarks)
        output.lines(["", [(step.short_id, ID), " ", views.kind_cell(step.kind), remarks]])
        _indented(step.text)


def _list(title: str, listed: Sequence["Item"]) -> None:
    if listed:
        _section(title)
        _steps(listed, 0)


def _said(item: "Item") -> list[Span]:
    private = "private" if item.private else None
    return [text.one_line(item.with_reason), output.aside(*item.flags, *item.remarks, private)]


def _snapshot(snapshot: "ShownSnapshot") -> None:
    _title("snapshot", snapshot.id, f"{snapshot.agent}'s memory", snapshot.reason)
    facts: Facts = {"By": snapshot.author, "When": _when(snapshot.time)}
    facts["Commit"] = (snapshot.commit[:7], ID) if snapshot.commit else None
    facts["Session"] = (snapshot.session, ID) if snapshot.session else None
    _facts(facts)
    _body(None, snapshot.message)
    _section(text.count(len(snapshot.paths), "file"))
    changed = {change.path: change.status for change in snapshot.changes}
    paths = sorted({*snapshot.paths, *changed})
    output.table([[views.status_cell(changed.get(path, "")), path] for path in paths], indent=2)
    command = f"cairn recall memory show {snapshot.id[:7]} PATH{hints.memory_options(snapshot.agent)}"
    output.lines(["", (f"`{command}` prints a file as it was then.", FAINT)])


def _commit(commit: "ShownCommit", reader: str, everything: bool) -> None:
    _title("commit", commit.id)
    _facts({"By": commit.author, "When": _when(commit.time)})
    _body(None, commit.message)
    if commit.changes:
        _section("Files")
        listed = commit.changes if everything else commit.changes[:_MOST_FILES]
        rows: list[list[Cell]] = [[views.status_cell(change.status), change.path] for change in listed]
        if len(listed) < len(commit.changes):
            rows.append(["", (f"and {len(commit.changes) - len(listed):,} more, which --all lists", FAINT)])
        output.table(rows, indent=2)
    _section("Reasons")
    recall_why.show_reasons(commit.story, reader)


def _memory(file: "ShownMemory") -> None:
    """A pipe gets only the text, as from `cat`."""
    if file.text is None:
        output.say(f"{file.path} ({file.size:,} bytes) {file.unreadable}.")
        return
    if output.on_terminal():
        output.heading(f"{file.agent}:{file.path}")
    output.lines(_lines(file.text))


def _code_file(explanation: "Explanation", reader: str) -> None:
    output.say((f"{explanation.path} is in the code, so this is what `cairn why` says of it.", FAINT))
    recall_why.show(explanation, reader)


def _title(kind: str, name: str, *remarks: str | None) -> None:
    output.lines([[(f"{kind} ", "bold"), (name, ID), output.aside(*remarks)]])


def _facts(facts: Facts) -> None:
    output.table([[(f"{label}:", FAINT), fact] for label, fact in facts.items() if fact], gap=1)


def _when(time: datetime | None) -> str | None:
    return f"{clock.local(time)} ({clock.age(time)})" if time else None


def _section(title: str) -> None:
    output.lines(["", (title, "bold")])


def _body(title: str | None, body: str | None) -> None:
    if not body:
        return
    if title:
        _section(title)
    else:
        output.lines([""])
    _indented(body)


def _indented(body: str) -> None:
    """So that no line of someone's text can pass for one of ours."""
    output.table([[line] for line in _lines(body)], indent=4)


def _lines(body: str) -> list[str]:
    return body.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _items(title: str, listed: Sequence["Item"], reader: str) -> None:
    if not listed:
        return
    _section(title)
    rows: list[list[Cell]] = []
    for item in listed:
        said = views.item_cells(item, reader, width=views.LONGEST_TEXT)
        rows.append([(item.short_id, ID), (clock.local(item.time or 0), FAINT), views.kind_cell(item.kind), said])
    output.table(rows, indent=2)
