"""`cairn recall context`: the workspace over time."""

from typing import TYPE_CHECKING, Annotated

import typer

from cairn.base import ids
from cairn.cli import apps, common, completion, output, pager, views
from cairn.cli.common import DryRun, Json, Limit, Yes
from cairn.cli.output import FAINT, ID, Cell

if TYPE_CHECKING:
    from cairn.results import ContextDifference

app = apps.new(
    help="""See the notes over time, and bring earlier ones back.

    \b
    Examples:
      cairn recall context log --kind think
      cairn recall context diff HEAD~3
    """
)
Revision = Annotated[
    str, typer.Argument(metavar="REV", help="A commit, or a note's id for the moment before that note.")
]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind",
        metavar="KIND",
        autocompletion=completion.kinds,
        help="Only this kind, such as decision. May be repeated.",
    ),
]


@app.command()
def log(
    kinds: Kinds = None,
    branch: Annotated[
        str | None,
        typer.Option(
            "--branch", metavar="NAME", autocompletion=completion.branches, help="Another branch than this one."
        ),
    ] = None,
    all_branches: Annotated[bool, typer.Option("--all-branches", help="Every branch.")] = False,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List this branch's notes, commits and steps, newest first.

    \b
    Example:
      cairn recall context log --kind decision --all-branches
    """
    pager.start()
    with common.project() as project:
        items = project.context_log(kinds=kinds, branch=branch, all_branches=all_branches, limit=limit)
        if as_json:
            output.json(items)
        elif items:
            views.item_log(items, project.author, with_branch=all_branches)
        else:
            output.tell("No such notes yet." if all_branches else "No such notes on this branch. Try --all-branches.")


@app.command()
def diff(
    first: Revision,
    second: Annotated[
        str | None, typer.Argument(metavar="REV", help="What to compare it with. By default, the present.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare the goal, tasks and knowledge at two commits.

    \b
    Example:
      cairn recall context diff HEAD~3
    """
    pager.start()
    with common.project() as project:
        difference = project.context_diff(first, second)
        if as_json:
            output.json(difference)
            return
        output.say((f"{'No changes' if difference.is_empty else 'Changes'} from {first} to {second or 'now'}", "bold"))
        _show(difference, project.author)


@app.command()
def restore(revision: Revision, yes: Yes = False, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Put the goal, tasks and knowledge back as at a commit.

    It works on this branch. It writes new notes and deletes none, so it can be undone.

    \b
    Example:
      cairn recall context restore HEAD~3
    """
    with common.project() as project:

        def preview(difference: "ContextDifference") -> None:
            if not as_json:
                _show(difference, project.author)

        restored = project.context_restore(revision, yes=yes, dry_run=dry_run, on_preview=preview)
    if as_json:
        output.json(restored)
    elif restored.undo:
        undo = f"cairn recall context restore {ids.short(restored.undo)}"
        output.say(f"Restored the workspace at {revision}. To undo: {undo}")
    elif restored.difference.is_empty:
        output.say(f"The workspace is already as it was at {revision}.")
    else:
        output.say("Nothing was changed (dry run).")


def _show(difference: "ContextDifference", reader: str) -> None:
    signs = {("-", "red"): difference.removed, ("+", "green"): difference.added, ("·", FAINT): difference.steps}
    rows: list[list[Cell]] = []
    for sign, items in signs.items():
        for item in items:
            body = views.item_cells(item, reader, width=views.LONGEST_TEXT)
            rows.append([sign, (item.short_id, ID), views.kind_cell(item.kind), body])
    output.table(rows, gap=1)
