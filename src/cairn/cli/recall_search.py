"""`cairn recall search` and `cairn recall pack`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from cairn.base import clock, text
from cairn.base.statefile import replace_file
from cairn.briefing.viewpoint import Viewpoint
from cairn.cli import common, output, views
from cairn.cli.common import Json
from cairn.cli.output import FAINT, ID, Cell, Span
from cairn.cli.recall_context import Kinds
from cairn.context.fulltext import Filters
from cairn.context.lineage import Lineage
from cairn.git.records import email_of, name_of
from cairn.recall import search
from cairn.workspace import Workspace

app = common.new_app()
_UNITS = {"h": clock.HOUR, "d": clock.DAY, "w": 7 * clock.DAY}


@app.command("search", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def search_command(
    words: Annotated[list[str], typer.Argument(metavar="QUERY", help="Any text: words, a name, a path, a question.")],
    limit: Annotated[int, typer.Option("--limit", min=1, metavar="N", help="Show at most N.")] = 10,
    kinds: Kinds = None,
    branch: Annotated[str | None, typer.Option("--branch", metavar="NAME", help="Only this branch.")] = None,
    author: Annotated[str | None, typer.Option("--author", metavar="TEXT", help="Part of a name or email.")] = None,
    since: Annotated[
        str | None, typer.Option("--since", metavar="WHEN", help="A date, or an age such as 12h, 3d or 2w.")
    ] = None,
    all_projects: Annotated[bool, typer.Option("--all-projects", help="Every project on this machine.")] = False,
    as_json: Json = False,
) -> None:
    """Search notes, sessions and memory, on all branches.

    \b
    Examples:
      cairn recall search "why do we round only once?"
      cairn recall search refund --kind decision --since 2w
    """
    query, start = " ".join(words), _moment(since)

    def found_in(workspace: Workspace, wanted: list[str]) -> list[search.Found]:
        spans = Lineage(workspace.log).spans(text.well_formed(branch)) if branch else None
        return search.find(workspace, query, Filters(wanted, spans, author and text.well_formed(author), start), limit)

    if all_projects:
        found, reader = (
            search.in_all_projects(lambda each: found_in(each, [kind.lower() for kind in kinds or ()]), output.warn)[
                :limit
            ],
            "",
        )
    else:
        workspace = common.for_reading()
        found, reader = found_in(workspace, common.known_kinds(workspace, kinds, "memory")), workspace.repo.author
    if as_json:
        output.json([each.to_json() for each in found])
    elif not found:
        output.tell("Nothing found.")
    else:
        output.table([_row(each, reader, all_projects) for each in found])


def _moment(when: str | None) -> int:
    if age := re.fullmatch(r"(\d{1,5})[ .]?([hdw])[a-z]*(?:[ .]ago)?", when or ""):
        return clock.now() - int(age[1]) * _UNITS[age[2]]
    try:
        return clock.parse(when) if when else 0
    except ValueError:
        raise typer.BadParameter("--since takes a date such as 2026-03-02, or an age such as 3d") from None


def _row(found: search.Found, reader: str, with_project: bool) -> list[Cell]:
    item, position = found.item, 0
    spans: list[Span] = [(f"{item.files[0]}: ", "bold")] if item.kind == "memory" else []
    for start, end in found.matches:
        spans += [found.snippet[position:start], (found.snippet[start:end], "bold red")]
        position = end
    other = item.author and email_of(item.author) != email_of(reader)
    remarks = (
        with_project and Path(found.project).name,
        item.branch,
        other and name_of(item.author),
        item.time and clock.age(item.time),
        *item.remarks,
    )
    spans += [found.snippet[position:], (f" ({', '.join(str(each) for each in remarks if each)})", FAINT)]
    return [((item.id or "")[:7], ID), views.kind_cell(item.kind), spans]


@app.command()
def pack(
    session: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="This session, not the latest.")
    ] = None,
    limit: Annotated[int, typer.Option("--limit", min=1, metavar="N", help="How many decisions and patterns.")] = 5,
    include_private: Annotated[bool, typer.Option("--include-private", help="With private notes.")] = False,
    destination: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON either way.")] = False,
) -> None:
    """Print the JSON resume pack.

    It holds recent decisions and patterns, the last session's state with its unfinished tasks, and the last checkpoint.

    \b
    Example:
      cairn recall pack --limit 10 --output pack.json
    """
    from cairn.recall.pack import build

    built = build(Viewpoint(common.for_reading(), with_private=include_private), session, limit)
    if destination:
        replace_file(destination, text.to_json(built).encode() + b"\n")
    else:
        output.json(built)
