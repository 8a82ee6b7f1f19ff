"""`cairn recall why`."""

from typing import Annotated

import typer

from cairn.base import clock, text
from cairn.cli import common, output, views
from cairn.cli.common import Json
from cairn.cli.output import FAINT, ID, Cell
from cairn.context.events import Event
from cairn.git import history
from cairn.git.records import name_of
from cairn.recall import why as tracing
from cairn.sessions import intent
from cairn.workspace import Workspace

app = common.new_app()


@app.command()
def why(
    target: Annotated[str, typer.Argument(metavar="REV|PATH[:LINE]", help="A commit, a file, or a line of one.")],
    as_json: Json = False,
) -> None:
    """Show the request, reasoning and decisions behind some code.

    A line is traced through blame, and a file through its last five commits; both follow renames.

    \b
    Examples:
      cairn recall why shop/cart.py:42
      cairn recall why HEAD~2
    """
    workspace = common.for_reading()
    answer = tracing.explain(workspace, target)
    if as_json:
        output.json(tracing.to_json(answer))
        return
    for story in answer.stories:
        if commit := story.commit:
            about = f" ({name_of(commit.author)}, {clock.age(commit.time)})"
            output.say((commit.oid[:7], ID), (f" {text.one_line(history.subject(commit))}", "bold"), (about, FAINT))
        else:
            output.say(("Not committed yet", "bold"))
        goal: list[list[Cell]] = [[views.kind_cell("goal"), text.one_line(story.goal.text)]] if story.goal else []
        output.table(
            [*goal, *(_row(workspace, event) for event in story.events)] or [[("nothing was recorded", FAINT)]],
            indent=2,
        )
    if answer.about_file:
        output.say((f"Also about {answer.path}", "bold"))
        output.table([_row(workspace, event) for event in answer.about_file], indent=2)


def _row(workspace: Workspace, event: Event) -> list[Cell]:
    item = (
        tracing.item(event)._replace(text=intent.summary(event.text)) if event.kind == "reply" else tracing.item(event)
    )
    item = item.flagged(None, event.id[:7]).flagged(None, None if workspace.log.is_live(event) else "since replaced")
    return [views.kind_cell(event.kind), views.item_cells(item, workspace.repo.author, width=400)]
