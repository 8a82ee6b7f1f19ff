"""`cairn recall why`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cairn.base import clock, text
from cairn.base.people import name_of
from cairn.cli import apps, common, output, views
from cairn.cli.common import Json
from cairn.cli.output import FAINT, ID, Cell

if TYPE_CHECKING:
    from cairn.results import Explanation, Reason, Story

app = apps.new()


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
    with common.project() as project:
        explanation, reader = project.why(target), project.author
    if as_json:
        output.json(explanation)
    else:
        show(explanation, reader)


def show(explanation: "Explanation", reader: str) -> None:
    for story in explanation.commits:
        _show_story(story, reader)
    if explanation.about_file:
        output.say((f"Also about {explanation.path}", "bold"))
        output.table([_row(reason, reader) for reason in explanation.about_file], indent=2)


def _show_story(story: "Story", reader: str) -> None:
    if story.commit and story.time:
        subject = (f" {text.one_line(story.subject or '')}", "bold")
        output.say((story.commit[:7], ID), subject, output.aside(name_of(story.author), clock.age(story.time)))
    else:
        output.say(("Not committed yet", "bold"))
    show_reasons(story, reader)


def show_reasons(story: "Story", reader: str) -> None:
    rows: list[list[Cell]] = [[views.kind_cell("goal"), text.one_line(story.goal.text)]] if story.goal else []
    rows += [_row(reason, reader) for reason in story.reasons]
    output.table(rows or [[("nothing was recorded", FAINT)]], indent=2)


def _row(reason: "Reason", reader: str) -> list[Cell]:
    item = reason.item._replace(text=reason.gist).remarked(reason.item.short_id)
    if not reason.stands:
        item = item.remarked("since replaced")
    return [views.kind_cell(item.kind), views.item_cells(item, reader, width=views.LONGEST_TEXT)]
