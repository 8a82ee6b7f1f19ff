"""`cairn recall`: read."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from cairn.base import clock, text
from cairn.base.statefile import replace_file
from cairn.briefing import captured, fit, render, resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.cli import common, output, recall_context, recall_memory, recall_search, recall_why, views
from cairn.cli.common import Json, Limit
from cairn.context import sessions
from cairn.recall import overview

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
recall.add_typer(recall_why.app)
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


@recall.command()
def branches(as_json: Json = False) -> None:
    """List each branch's goal, next step and age.

    \b
    Example:
      cairn recall branches
    """
    found = overview.branches(common.for_reading())
    if as_json:
        output.json(found)
        return
    if not found:
        output.tell("Nothing is recorded on any branch yet.")
    for each in found:
        remark = (
            f"merged into {each['merged_into']}"
            if each["merged_into"]
            else None
            if each["exists"]
            else "not in this clone"
        )
        _show_stop(("* " if each["current"] else "") + each["branch"], each, remark)


@recall.command()
def projects(
    prune: Annotated[bool, typer.Option("--prune", help="Drop the projects that are gone from the list.")] = False,
    as_json: Json = False,
) -> None:
    """List every project on this machine and where it stopped.

    \b
    Example:
      cairn recall projects
    """
    found = overview.projects(prune)
    if as_json:
        output.json(found)
        return
    if not found:
        output.tell("No projects yet. One is listed once cairn has written to it.")
    for each in found:
        _show_stop(output.short_path(each["path"]), each, each["branch"], "missing: moved or deleted" * each["missing"])


def _show_stop(title: str, stop: dict[str, Any], *remarks: str | None) -> None:
    about = ", ".join(filter(None, (*remarks, stop["time"] and clock.age(clock.parse(stop["time"])))))
    output.say((title, "bold"), (f" ({about})" if about else "", output.FAINT))
    output.table(
        [[(f"{key.title()}:", "cyan"), text.one_line(stop[key])] for key in ("goal", "next") if stop[key]], indent=4
    )


@recall.command()
def report(
    destination: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the page.")],
    branch: Annotated[str | None, typer.Argument(metavar="BRANCH", help="Whose briefing leads the page.")] = None,
    include_private: Annotated[
        bool, typer.Option("--include-private", help="With what `push` would hold back.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page.

    It has the briefing, a timeline, the memory's history and the features, and only what `push` would share.

    \b
    Example:
      cairn recall report --output report.html
    """
    from cairn.report import page

    built = page.build(common.for_reading(), branch, include_private)
    replace_file(destination, built.html.encode())
    if as_json:
        output.json({"path": str(destination.absolute()), "left_out": built.left_out})
    else:
        left_out = ", ".join(text.count(number, noun) for noun, number in built.left_out.items())
        output.say(f"Wrote {destination}." + f" Left out to keep it quick: {left_out}." * bool(left_out))
