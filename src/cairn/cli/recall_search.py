"""`cairn recall search` and `cairn recall pack`."""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cairn import Cairn
from cairn.base import clock, text
from cairn.base.people import is_someone_else, name_of
from cairn.base.statefile import replace_file
from cairn.cli import apps, common, completion, output, pager, views
from cairn.cli.common import Json
from cairn.cli.output import ID, Cell, Span
from cairn.cli.recall_context import Kinds

if TYPE_CHECKING:
    from cairn.results import Hit

app = apps.new()
_UNITS = {"h": clock.HOUR, "d": clock.DAY, "w": 7 * clock.DAY}


@app.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def search(
    words: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="Any text: words, a name, a path, a whole issue.")
    ],
    limit: Annotated[int, typer.Option("--limit", min=1, metavar="N", help="Show at most N.")] = 10,
    kinds: Kinds = None,
    branch: Annotated[
        str | None,
        typer.Option("--branch", metavar="NAME", autocompletion=completion.branches, help="Only this branch."),
    ] = None,
    author: Annotated[
        str | None, typer.Option("--author", metavar="TEXT", help="Only authors whose name or email contains this.")
    ] = None,
    since: Annotated[
        str | None, typer.Option("--since", metavar="WHEN", help="Only since this date, or this long ago: 12h, 3d, 2w.")
    ] = None,
    all_projects: Annotated[bool, typer.Option("--all-projects", help="Search every project on this machine.")] = False,
    as_json: Json = False,
) -> None:
    """Search notes, sessions, commit messages and memory.

    It looks on all branches, and shows the best match first.

    \b
    Examples:
      cairn recall search "why do we round only once?"
      cairn recall search refund --kind decision --since 2w
    """
    pager.start()
    query, start = " ".join(words), _moment(since) if since else None
    if all_projects:
        with common.usage_errors():
            hits = Cairn.search_all_projects(
                query, limit=limit, kinds=kinds, branch=branch, author=author, since=start, on_warning=output.warn
            )
        reader = ""
    else:
        with common.project() as project:
            hits = project.search(query, limit=limit, kinds=kinds, branch=branch, author=author, since=start)
            reader = project.author
    if as_json:
        output.json(hits)
    elif hits:
        output.table([_row(hit, reader, all_projects) for hit in hits])
    else:
        output.tell("Nothing found.")


def _moment(when: str) -> datetime:
    if age := re.fullmatch(r"(\d{1,5})[ .]?([hdw])[a-z]*(?:[ .]ago)?", when):
        return clock.to_datetime(max(0, clock.now() - int(age[1]) * _UNITS[age[2]]))
    try:
        return clock.to_datetime(clock.parse(when))
    except ValueError:
        raise typer.BadParameter("--since takes a date such as 2026-03-02, or an age such as 3d") from None


def _row(hit: "Hit", reader: str, with_project: bool) -> list[Cell]:
    item, position = hit.item, 0
    spans: list[Span] = [(f"{item.files[0]}: ", "bold")] if item.kind == "memory" else []
    for start, end in hit.matches:
        spans += [hit.snippet[position:start], (hit.snippet[start:end], "bold red")]
        position = end
    remarks = output.aside(
        hit.project.name if with_project else None,
        item.branch,
        name_of(item.author) if is_someone_else(item.author, reader) else None,
        clock.age(item.time) if item.time else None,
        "private" if item.private else None,
        *item.flags,
        *item.remarks,
    )
    name = item.commit[:7] if item.kind == "commit" and item.commit else item.short_id
    if item.kind == "memory":
        name = ""  # the snapshot's id does not open the file
    return [(name, ID), views.kind_cell(item.kind), [*spans, hit.snippet[position:], remarks]]


@app.command()
def pack(
    session: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="This session, not the latest.")
    ] = None,
    limit: Annotated[int, typer.Option("--limit", min=1, metavar="N", help="At most N of each kind of knowledge.")] = 5,
    include_private: Annotated[bool, typer.Option("--include-private", help="Include private notes.")] = False,
    destination: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON either way.")] = False,
) -> None:
    """Print a short handoff as JSON, for other programs.

    It holds the goal, recent knowledge, the last session's state with its unfinished tasks, and the last checkpoint.

    \b
    Example:
      cairn recall pack --limit 10 --output pack.json
    """
    pager.start()
    with common.project() as project:
        packed = project.pack(session=session, limit=limit, include_private=include_private)
    if destination:
        replace_file(destination, text.to_json(packed.to_json()).encode() + b"\n")
    else:
        output.json(packed)
