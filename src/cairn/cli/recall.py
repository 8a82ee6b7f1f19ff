"""`cairn recall`: read."""

from enum import StrEnum
from typing import Annotated

import typer

from cairn.briefing import fit, render, resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.cli import common, output, recall_context, recall_memory, views
from cairn.cli.common import Json

app = common.new_app()
recall = common.group(
    app,
    "recall",
    """Read the briefing, the notes and the memory's history.

    \b
    Examples:
      cairn recall resume
      cairn recall memory log
      cairn recall context log --kind decision
    """,
)
recall.add_typer(recall_memory.app, name="memory")
recall.add_typer(recall_context.app, name="context")


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


@recall.command("resume")
def resume_command(
    branch: Annotated[str | None, typer.Argument(metavar="BRANCH", help="It need not exist in this clone.")] = None,
    at: Annotated[
        str | None, typer.Option("--at", metavar="REV", help="Show the workspace as it was at a commit.")
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option("--budget", min=1, metavar="BYTES", help="Fit into this size instead of the configured one."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Leave nothing out.")] = False,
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
    workspace = common.for_reading()
    size = None if everything else budget or workspace.config["budget"]
    briefing = resume.briefing(Viewpoint(workspace, branch, at), size)
    if size and size < fit.SMALLEST_BUDGET:
        output.warn(f"a budget under {fit.SMALLEST_BUDGET} bytes may cut the briefing short")
    if as_json or form is Format.JSON:
        output.json(render.as_json(briefing))
    elif form is Format.MARKDOWN:
        views.document(render.as_markdown(briefing), size)
    else:
        views.briefing(briefing, size)
