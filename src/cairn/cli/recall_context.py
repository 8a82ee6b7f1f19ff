"""`cairn recall context`: the workspace over time."""

from typing import Annotated, Any

import typer

from cairn.base import clock, text
from cairn.base.errors import ConsentError
from cairn.briefing.model import Item, items
from cairn.cli import common, output, views
from cairn.cli.common import DryRun, Json, Limit, Yes
from cairn.cli.output import FAINT, ID, Cell
from cairn.context.log import Query
from cairn.context.state import State
from cairn.notes import rewind

app = common.new_app(
    help="""See the notes over time, and bring earlier ones back.

    \b
    Examples:
      cairn recall context log --kind think
      cairn recall context diff HEAD~3
    """
)
Revision = Annotated[
    str, typer.Argument(metavar="REV", help="A code revision, or a note's id for the moment before it.")
]
Kinds = Annotated[list[str] | None, typer.Option("--kind", metavar="KIND", help="Only this kind; may be repeated.")]


@app.command()
def log(
    kinds: Kinds = None,
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="NAME", help="Another branch than this one.")
    ] = None,
    all_branches: Annotated[bool, typer.Option("--all-branches", help="Every branch.")] = False,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List this branch's notes, commits and captured steps, newest first.

    \b
    Example:
      cairn recall context log --kind decision --all-branches
    """
    workspace = common.for_reading()
    spans = None if all_branches else State(workspace.log, branch or workspace.repo.branch()).spans
    query = Query(common.known_kinds(workspace, kinds), spans)
    listed = items(workspace.log, workspace.log.select(query, limit))
    if as_json:
        output.json([item.to_json() for item in listed])
    elif listed:
        views.item_log(listed, workspace.repo.author, with_branch=all_branches)
    else:
        output.tell("No such notes yet." if all_branches else "No such notes on this branch. Try --all-branches.")


@app.command()
def diff(
    first: Revision,
    second: Annotated[str | None, typer.Argument(metavar="REV", help="Another; now if left out.")] = None,
    as_json: Json = False,
) -> None:
    """Show how the goal, tasks and knowledge changed between two commits.

    \b
    Example:
      cairn recall context diff HEAD~3
    """
    workspace = common.for_reading()
    end = rewind.moment(workspace, second) if second else clock.FOREVER
    change = rewind.compare(workspace, rewind.moment(workspace, first), end)
    if as_json:
        output.json(_to_json(change))
        return
    output.say((f"{'Changes' if any(change) else 'No changes'} from {first} to {second or 'now'}", "bold"))
    _show(change, workspace.repo.author)


@app.command()
def restore(revision: Revision, yes: Yes = False, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Make this branch's goal, tasks and knowledge what they were at a commit.

    It writes new notes and deletes none, so it can be undone.

    \b
    Example:
      cairn recall context restore HEAD~3
    """
    workspace = common.for_reading()
    change = rewind.plan(workspace, rewind.moment(workspace, revision))
    first = None
    if not as_json:
        _show(change, workspace.repo.author)
    if any(change) and not dry_run:
        common.confirm(ConsentError(f"this changes {text.count(len(change.added) + len(change.removed), 'note')}"), yes)
        first = rewind.restore(workspace, change)
    if as_json:
        output.json(_to_json(change) | {"undo": first and first.id})
    elif first:
        output.say(f"Restored the workspace at {revision}. To undo: cairn recall context restore {first.id[:7]}")
    else:
        output.say(
            "Nothing was changed (dry run)." if any(change) else f"The workspace is already as it was at {revision}."
        )


def _to_json(change: rewind.Difference) -> dict[str, Any]:
    return {name: [Item.of(note).to_json() for note in listed] for name, listed in change._asdict().items()}


def _show(change: rewind.Difference, reader: str) -> None:
    rows: list[list[Cell]] = [
        [sign, (note.id[:7], ID), views.kind_cell(note.kind), views.item_cells(Item.of(note), reader, width=400)]
        for sign, listed in (
            (("-", "red"), change.removed),
            (("+", "green"), change.added),
            (("·", FAINT), change.steps),
        )
        for note in listed
    ]
    output.table(rows, gap=1)
