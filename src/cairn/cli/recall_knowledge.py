"""`cairn recall knowledge`."""

from typing import Annotated

import typer

from cairn.cli import apps, common, output, pager, views
from cairn.cli.common import Json, Limit

app = apps.new()


@app.command()
def knowledge(
    files: Annotated[
        list[str] | None, typer.Option("--file", metavar="PATH", help="Only what is about this file or folder.")
    ] = None,
    candidates: Annotated[bool, typer.Option("--candidates", help="Include cairn's unconfirmed guesses.")] = False,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List decisions, rejected approaches, patterns and lessons.

    It covers every branch, and leaves out what was replaced or dropped. Written notes come first, then what cairn
    quoted from plans, answers and commit messages.

    \b
    Examples:
      cairn recall knowledge
      cairn recall knowledge --file shop/cart.py --candidates
    """
    pager.start()
    with common.project() as project:
        items, reader = project.knowledge(files=files, candidates=candidates, limit=limit), project.author
    if as_json:
        output.json(items)
    elif items:
        views.item_table(items, reader)
    else:
        output.tell("Nothing yet. `cairn capture decision TEXT --why REASON` writes a note.")
