"""`cairn recall related`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cairn.base import clock
from cairn.cli import apps, common, output, pager, views
from cairn.cli.common import Json
from cairn.cli.output import ID, Cell

if TYPE_CHECKING:
    from cairn.results import Item

app = apps.new()


@app.command()
def related(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="A request or an error; - reads standard input.")
    ] = None,
    files: Annotated[
        list[str] | None, typer.Option("--file", metavar="PATH", help="A file that the work is about. May be repeated.")
    ] = None,
    limit: Annotated[int, typer.Option("--limit", min=1, metavar="N", help="Show at most N.")] = 3,
    as_json: Json = False,
) -> None:
    """Show the notes and sessions that bear on a request.

    An agent is offered the same when this is its first prompt. Only clear matches count, so often there are none.

    \b
    Examples:
      cairn recall related "refunds are a cent short"
      cairn recall related --file shop/cart.py
    """
    pager.start()
    said = common.given_text(" ".join(words or ()))
    with common.project() as project:
        items, reader = project.related(said, files=files, limit=limit), project.author
    if as_json:
        output.json(items)
    elif items:
        output.table([_row(item, reader) for item in items])
    else:
        output.tell("Nothing is clearly related. `cairn search` casts a wider net.")


def _row(item: "Item", reader: str) -> list[Cell]:
    width = views.LONGEST_TEXT if output.on_terminal() else None
    if item.kind == "session":
        item = item._replace(text=" → ".join(filter(None, (item.text, item.why))), why=None)
    aged = item.remarked(clock.age(item.time)) if item.time else item
    return [(item.short_id, ID), views.kind_cell(item.kind), views.item_cells(aged, reader, width=width)]
