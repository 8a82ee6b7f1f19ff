"""`cairn recall why`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cairn.base import clock, text
from cairn.base.people import name_of
from cairn.cli import apps, common, output, pager, views
from cairn.cli.common import Json
from cairn.cli.output import FAINT, ID, Cell
from cairn.cli.recall_resume import Format

if TYPE_CHECKING:
    from cairn.results import Explanation, Outline, Reason, Story

app = apps.new()


@app.command()
def why(
    target: Annotated[
        str, typer.Argument(metavar="REV|A..B|PATH[:LINES]", help="A commit, a range, a file, or lines of one.")
    ],
    form: Annotated[
        Format,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="Print text, markdown or json. Markdown holds only what the team may see.",
        ),
    ] = Format.TEXT,
    as_json: Json = False,
) -> None:
    """Show the request and the reasoning behind some code.

    Lines are traced through blame, and a file through its last five commits; both follow renames. A range in Markdown
    is a pull request's description.

    \b
    Examples:
      cairn recall why shop/cart.py:42
      cairn recall why shop/cart.py:10-20
      cairn recall why HEAD~2
      cairn recall why main.. --format markdown
    """
    pager.start()
    if form is Format.MARKDOWN:
        _describe(target, as_json)
        return
    with common.project() as project:
        explanation, reader = project.why(target), project.author
    if as_json or form is Format.JSON:
        output.json(explanation)
    else:
        show(explanation, reader)


def _describe(target: str, as_json: bool) -> None:
    with common.project() as project:
        description = project.describe(target)
    if as_json:
        output.json(description)
        return
    views.document(description.markdown)
    if description.reviewable:
        found = text.count(description.reviewable, "item")
        output.tell(f"`cairn review` could add {found} that cairn found in the sessions.", FAINT)


def show(explanation: "Explanation", reader: str) -> None:
    if explanation.range and not explanation.commits:
        output.say(f"There are no commits to explain in {text.one_line(explanation.range)}.")
    if explanation.outline:
        _show_outline(explanation.outline, reader)
    told: set[str | None] = set()
    for story in explanation.commits:
        if explanation.range:
            # A session's request is behind each of its commits, and the outline has the goal.
            story = story._replace(goal=None, reasons=tuple(each for each in story.reasons if each.item.id not in told))
            told.update(reason.item.id for reason in story.reasons)
        _show_story(story, reader, is_in_range=bool(explanation.range))
    if explanation.omitted_commits:
        output.say((f"and {text.count(explanation.omitted_commits, 'earlier commit')}", FAINT))
    _show_list(f"Also about {explanation.path}", [_row(reason, reader) for reason in explanation.about_file])
    _show_list("Also on the branch", [_row(reason, reader) for reason in explanation.about_range])


def _show_outline(outline: "Outline", reader: str) -> None:
    _show_list("Goal", [[views.item_cells(goal, reader, width=views.LONGEST_TEXT)] for goal in outline.goals])
    tests: list[list[Cell]] = []
    for result in outline.tests:
        remark = output.aside("code was edited after this run" if result.edited_since else None)
        tests.append([result.verdict, [text.one_line(result.command), remark]])
    _show_list("Tests", tests)
    _show_list("Still open", [[views.item_cells(task, reader, width=views.LONGEST_TEXT)] for task in outline.open])


def _show_list(title: str, rows: list[list[Cell]]) -> None:
    if rows:
        output.say((title, "bold"))
        output.table(rows, indent=2)


def _show_story(story: "Story", reader: str, is_in_range: bool) -> None:
    if story.commit and story.time:
        subject = (f" {text.one_line(story.subject or '')}", "bold")
        output.say((story.commit[:7], ID), subject, output.aside(name_of(story.author), clock.age(story.time)))
    else:
        output.say(("Not committed yet", "bold"))
    if story.reasons or not is_in_range:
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
