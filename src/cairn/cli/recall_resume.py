"""`cairn recall resume`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cairn.cli import apps, common, completion, output, pager, views
from cairn.cli.common import Json
from cairn.cli.output import FAINT

if TYPE_CHECKING:
    from cairn.results import Briefing

app = apps.new()


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


@app.command()
def resume(
    branch: Annotated[
        str | None,
        typer.Argument(
            metavar="BRANCH",
            autocompletion=completion.branches,
            help="Another branch than this one, even one that only a teammate has.",
        ),
    ] = None,
    at: Annotated[
        str | None, typer.Option("--at", metavar="REV", help="Show the briefing as it was at this commit.")
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option("--budget", min=1, metavar="BYTES", help="Fit into this size, instead of the setting `budget`."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Leave nothing out.")] = False,
    memory: Annotated[bool, typer.Option("--memory", help="Add the index of the agents' memory.")] = False,
    form: Annotated[
        Format, typer.Option("--format", metavar="FORMAT", help="Print text, markdown or json.")
    ] = Format.TEXT,
    as_json: Json = False,
) -> None:
    """Show the briefing: where the work stopped, and why.

    It has the goal, the next step, what is done and open, and what was decided, rejected and learned.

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
        if output.on_terminal() and not at and _has_only_commits(briefing):
            output.tell("This branch has no session or note yet. Work with an agent, and it fills in.", FAINT)


def _has_only_commits(briefing: "Briefing") -> bool:
    """A briefing that has not even those says so by itself."""
    listed = {item.kind for items in briefing.lists.values() for item in items}
    has_goal = briefing.goal and briefing.goal.id  # one without an id is from the branch's name
    has_more = any(briefing.omitted.values()) or briefing.last_session or briefing.next or has_goal
    return listed == {"commit"} and not has_more
