"""`cairn recall resume`."""

from enum import StrEnum
from typing import Annotated

import typer

from cairn.cli import apps, common, output, pager, views
from cairn.cli.common import Json

app = apps.new()


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


@app.command()
def resume(
    branch: Annotated[str | None, typer.Argument(metavar="BRANCH", help="It need not exist in this clone.")] = None,
    at: Annotated[
        str | None, typer.Option("--at", metavar="REV", help="Show the workspace as it was at a commit.")
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option("--budget", min=1, metavar="BYTES", help="Fit into this size instead of the configured one."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Leave nothing out.")] = False,
    memory: Annotated[bool, typer.Option("--memory", help="Add the index of the agents' memory.")] = False,
    form: Annotated[Format, typer.Option("--format", help="How to print it.")] = Format.TEXT,
    as_json: Json = False,
) -> None:
    """Show the briefing: goal, next step, what is done, open and rejected.

    \b
    Examples:
      cairn recall resume
      cairn recall resume discounts --format markdown
      cairn recall resume --at HEAD~3
    """
    pager.start_if(everything)
    with common.project() as project:
        briefing = project.resume(branch, at=at, budget=budget, everything=everything, memory=memory)
    if as_json or form is Format.JSON:
        output.json(briefing)
    elif form is Format.MARKDOWN:
        views.document(briefing.as_markdown())
    else:
        views.briefing(briefing)
