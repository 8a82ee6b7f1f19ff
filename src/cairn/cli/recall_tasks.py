"""`cairn recall tasks`."""

from typing import Annotated

import typer

from cairn.cli import apps, common, output, pager, views
from cairn.cli.common import Json

app = apps.new()


@app.command()
def tasks(
    all_branches: Annotated[
        bool, typer.Option("--all-branches", help="Include the tasks of every other branch.")
    ] = False,
    mine: Annotated[
        bool, typer.Option("--mine", help="Only those assigned to you, and your own that are unassigned.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the open tasks.

    Those that are assigned to you come first, from any branch, and then this branch's.

    \b
    Examples:
      cairn recall tasks
      cairn recall tasks --all-branches --mine
    """
    pager.start()
    with common.project() as project:
        items, reader = project.tasks(all_branches=all_branches, mine=mine), project.author
    if as_json:
        output.json(items)
    elif items:
        views.item_table(items, reader)
    else:
        output.tell("No open tasks. `cairn capture todo TEXT` opens one.")
