"""`cairn recall`: read."""

from enum import StrEnum
from typing import Annotated

import typer

from cairn import clock, text
from cairn.briefing import captured, fit, render, resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.cli import common, output, recall_context, recall_memory, recall_search, views
from cairn.cli.common import Json, Limit
from cairn.context import sessions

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
recall.add_typer(recall_search.app)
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


@recall.command("sessions")
def sessions_command(limit: Limit = None, as_json: Json = False) -> None:
    """List agent sessions and how each ended, the latest first.

    \b
    Example:
      cairn recall sessions --limit 10
    """
    found = [captured.describe(each) for each in sessions.recent(common.for_reading().log, None, limit)]
    if as_json:
        output.json(found)
        return
    if not found:
        output.tell("No sessions yet. `cairn init` records them, and reads past ones.")
    styles = {"interrupted": "red", "running": "green"}
    rows: list[list[output.Cell]] = []
    for each in found:
        about = text.one_line(each["intent"] or each["request"] or each["summary"])
        place = ", ".join(
            filter(None, (each["agent"], each["branch"], each["time"] and clock.local(clock.parse(each["time"]))))
        )
        state = (each["state"], styles.get(each["state"], ""))
        rows.append([(each["id"][:8], output.ID), state, [about, (f" ({place})", output.FAINT)]])
    output.table(rows)
