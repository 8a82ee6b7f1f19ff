"""`cairn review` on a terminal: one item at a time, and one key for each."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from cairn import Cairn, CairnError
from cairn.base import clock, text
from cairn.cli import output, views
from cairn.cli.output import FAINT, ID, Span

if TYPE_CHECKING:
    from cairn.results import Item, ReviewEntry

_HEADINGS = {"duplicate": "near-duplicate", "outdated": "its files are gone"}
_ACTIONS = {
    "unreviewed": ("keep", "edit", "drop"),
    "duplicate": ("keep both", "edit", "drop this one"),
    "outdated": ("keep", "edit", "drop"),
}
_ENTER = ("\r", "\n")


def run(project: Cairn, entries: Sequence["ReviewEntry"]) -> None:
    """Each verdict is stored at once, so leaving early loses nothing."""
    tally: Counter[str] = Counter()
    successors: dict[str | None, Item | None] = {}  # what has become of the items that were settled here
    for number, entry in enumerate(entries, 1):
        other = entry.duplicate_of
        while other and other.id in successors:
            other = successors[other.id]
        if entry.item.id in successors or (entry.reason == "duplicate" and other is None):
            continue
        entry = entry._replace(duplicate_of=other)
        _show(entry, f"{number} of {len(entries)}")
        try:
            outcome = _settle(project, entry, successors)
        except (EOFError, KeyboardInterrupt):
            outcome = None
        if outcome is None:
            break
        output.say((f"  {outcome}", "green" if outcome != "skipped" else FAINT))
        tally[outcome] += 1
    _sum_up(tally)


def _show(entry: "ReviewEntry", position: str) -> None:
    item = entry.item
    grade = "candidate" if "candidate" in item.flags else "quoted"
    output.say("")
    output.heading(f"{position} · {item.kind} · {_HEADINGS.get(entry.reason, grade)}")
    if item.private and item.quote:
        output.say(("  Private: its note stays here, unless you put it in quite other words.", "yellow"))
    _show_item(item)
    if entry.duplicate_of:
        output.say(("  is much like", "yellow"))
        _show_item(entry.duplicate_of)


def _show_item(item: "Item") -> None:
    about = [*item.remarks, text.first_few(item.files, 3), item.branch, clock.age(item.time) if item.time else None]
    rows: list[list[output.Cell]] = [[(item.short_id, ID), (text.one_line(item.text), "bold" if item.why else "")]]
    if item.why:
        rows.append(["", text.clip(text.one_line(item.why), 3 * views.LONGEST_TEXT)])
    rows.append(["", (" · ".join(filter(None, about)), FAINT)])
    output.table(rows, indent=2)


def _settle(project: Cairn, entry: "ReviewEntry", successors: dict[str | None, "Item | None"]) -> str | None:
    """Returns what was done, or None to stop."""
    actions = [*(["join"] if entry.duplicate_of else []), *_ACTIONS[entry.reason], "skip", "quit"]
    output.say(*(span for action in actions for span in _prompt(action)))
    while True:
        key = _key()
        if key in ("q", "\x1b", ""):
            return None
        if key in ("s", " ", *_ENTER):
            return "skipped"
        try:
            if any(action[0] == key for action in actions) and (outcome := _act(project, entry, key, successors)):
                return outcome
        except CairnError as error:
            output.tell(f"error: {error}.", "red")


def _key() -> str:
    """Of keys that arrive together the first counts, since the next entry has not been seen yet."""
    typed = typer.getchar().lower()
    is_sequence = typed.startswith("\x1b")  # such as an arrow's
    return typed if is_sequence else typed[:1]


def _prompt(action: str) -> tuple[Span, Span]:
    return (f"  [{action[0]}]", "bold cyan"), action[1:]


def _act(project: Cairn, entry: "ReviewEntry", key: str, successors: dict[str | None, "Item | None"]) -> str | None:
    name = entry.item.id or ""
    if key == "d":
        project.review_drop(name)
        successors[name] = None
        return "dropped"
    if key == "j" and entry.duplicate_of:
        joined = project.review_join([name, entry.duplicate_of.id or ""])
        successors[name] = successors[entry.duplicate_of.id] = joined
        return "joined privately" if joined.private else "joined"
    wording = _edited(entry.item) if key == "e" else None
    if wording == "":
        output.say(("  Nothing was changed. Press another key.", FAINT))
        return None
    (kept,) = project.review_keep(name, text=wording)
    if kept.id == name:
        return "left as written"
    successors[name] = kept
    return "kept privately" if kept.private else "kept"


def _edited(item: "Item") -> str:
    """The line starts with the item's words. Empty if it was cleared."""
    import readline

    words = text.one_line(item.with_reason if item.quote else item.text)
    readline.set_startup_hook(lambda: readline.insert_text(words))
    try:
        return input("  > ").strip()
    finally:
        readline.set_startup_hook()


def _sum_up(tally: Counter[str]) -> None:
    said = ", ".join(f"{number} {outcome}" for outcome, number in tally.items()) or "Nothing was changed"
    sharing = ""
    if tally["kept"] or tally["joined"]:
        exception = ", but not what is private" if tally["kept privately"] or tally["joined privately"] else ""
        sharing = f" The next `cairn push` shares what was kept{exception}."
    output.say("")
    output.say(f"{said}.{sharing}")
