"""`cairn review`, `pin` and `unpin`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cairn.base import text
from cairn.cli import apps, common, output, review_session, views
from cairn.cli.common import Json
from cairn.cli.output import ID, Cell

if TYPE_CHECKING:
    from cairn.results import Item, Listing, ReviewEntry

app = apps.new()
review = apps.new(no_args_is_help=False)
app.add_typer(review, name="review")

Id = Annotated[str, typer.Argument(metavar="ID", help="The note's id, or its first digits.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID", help="Ids as `cairn review` lists them.")]
Wording = Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Use these words instead; - reads stdin.")]


@review.callback(invoke_without_command=True)
def go_through(context: typer.Context, as_json: Json = False) -> None:
    """Keep or drop what cairn has found, and tidy the notes.

    It goes through the knowledge that cairn found, near-duplicates, and notes whose files are gone. On a terminal you
    answer each with one key. Elsewhere it only lists them.

    Nothing that was found reaches the team until it is kept.

    \b
    Examples:
      cairn review
      cairn review keep 3f9a1c2 --text "tax is rounded once, on the total"
    """
    if context.invoked_subcommand:
        return
    with common.project() as project:
        entries = project.review()
        if as_json:
            output.json(entries)
        elif not entries:
            output.tell("Nothing to review.")
        elif common.can_ask() and output.on_terminal():
            review_session.run(project, entries)
        else:
            output.table([_row(entry, project.author) for entry in entries])
            output.tell("`cairn review keep ID` makes a note of one, and `cairn review drop ID` removes it.")


def _row(entry: "ReviewEntry", reader: str) -> list[Cell]:
    item = entry.item.remarked(f"much like {entry.duplicate_of.short_id}") if entry.duplicate_of else entry.item
    return [(item.short_id, ID), entry.reason, views.kind_cell(item.kind), views.item_cells(item, reader)]


@review.command()
def keep(context: typer.Context, ids: Ids, wording: Wording = None, as_json: Json = False) -> None:
    """Turn knowledge that cairn found into notes.

    The next push shares them. Given an existing note, it leaves that as it is, and review stops asking about it.

    \b
    Example:
      cairn review keep 3f9a1c2 81d04be
    """
    with common.project() as project:
        _tell("Kept", project.review_keep(ids, text=_given(wording)), as_json or _json_before(context))


@review.command()
def drop(context: typer.Context, ids: Ids, as_json: Json = False) -> None:
    """Drop found knowledge for good, or retire notes.

    \b
    Example:
      cairn review drop 3f9a1c2
    """
    with common.project() as project:
        _tell("Dropped", project.review_drop(ids), as_json or _json_before(context))


@review.command()
def join(context: typer.Context, ids: Ids, wording: Wording = None, as_json: Json = False) -> None:
    """Replace several items with one note.

    The note names all their files. Without --text, it has the words of the newest written note among them.

    \b
    Example:
      cairn review join 3f9a1c2 81d04be
    """
    with common.project() as project:
        _tell_one("Joined as", project.review_join(ids, text=_given(wording)), as_json or _json_before(context))


@app.command()
def pin(name: Id, as_json: Json = False) -> None:
    """Put a note into every briefing.

    The team gets the pin with the note, and a note that replaces this one inherits it.

    \b
    Example:
      cairn pin 3f9a1c2
    """
    with common.project() as project:
        _tell_one("Pinned", project.pin(name), as_json)


@app.command()
def unpin(name: Id, as_json: Json = False) -> None:
    """Take the pin off a note.

    \b
    Example:
      cairn unpin 3f9a1c2
    """
    with common.project() as project:
        _tell_one("Unpinned", project.unpin(name), as_json)


def _json_before(context: typer.Context) -> bool:
    """`review --json drop ID` means the same as `review drop ID --json`."""
    return bool(context.parent and context.parent.params["as_json"])


def _given(wording: str | None) -> str | None:
    return None if wording is None else common.given_text(wording)


def _tell(verb: str, items: "Listing[Item]", as_json: bool) -> None:
    if as_json:
        output.json(items)
        return
    for item in items:
        _tell_one(verb, item, as_json=False)


def _tell_one(verb: str, item: "Item", as_json: bool) -> None:
    if as_json:
        output.json(item)
        return
    words = text.clip(text.one_line(item.text), 100)
    output.say(
        f"{verb} {item.kind} ", (item.short_id, ID), f": {words}", output.aside("private" if item.private else None)
    )
