"""`cairn recall`: read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cairn import Cairn
from cairn.base import clock, ids, text
from cairn.cli import (
    apps,
    common,
    completion,
    output,
    pager,
    recall_context,
    recall_knowledge,
    recall_memory,
    recall_related,
    recall_resume,
    recall_search,
    recall_tasks,
    recall_why,
)
from cairn.cli.common import Json, Limit
from cairn.cli.output import ID, Cell

if TYPE_CHECKING:
    from cairn.results import BranchOverview, ProjectOverview, SessionSummary

app = apps.new()
recall = apps.group(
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
recall.command()(recall_resume.resume)
recall.add_typer(recall_search.app)
recall.add_typer(recall_related.app)
recall.add_typer(recall_why.app)
recall.add_typer(recall_knowledge.app)
recall.add_typer(recall_tasks.app)
recall.add_typer(recall_memory.app, name="memory")
recall.add_typer(recall_context.app, name="context")
_STATE_STYLES = {"interrupted": "red", "running": "green"}


@recall.command("sessions")
def sessions_command(limit: Limit = None, as_json: Json = False) -> None:
    """List agent sessions and how each ended, latest first.

    \b
    Example:
      cairn recall sessions --limit 10
    """
    pager.start()
    with common.project() as project:
        sessions = project.sessions(limit=limit)
    if as_json:
        output.json(sessions)
    elif sessions:
        output.table([_session_row(session) for session in sessions])
    else:
        output.tell("No sessions yet. `cairn init` records them, and reads past ones.")


def _session_row(session: "SessionSummary") -> list[Cell]:
    about = text.one_line(session.intent or session.request or session.summary)
    when = clock.local(session.time) if session.time else None
    state = (session.state, _STATE_STYLES.get(session.state, ""))
    return [(ids.short(session.id), ID), state, [about, output.aside(session.agent, session.branch, when)]]


@recall.command()
def branches(as_json: Json = False) -> None:
    """List each branch's goal, next step and age.

    \b
    Example:
      cairn recall branches
    """
    pager.start()
    with common.project() as project:
        overviews = project.branches()
    if as_json:
        output.json(overviews)
        return
    if not overviews:
        output.tell("Nothing is recorded on any branch yet.")
    for overview in overviews:
        title = f"* {overview.branch}" if overview.current else str(overview.branch)
        if overview.merged_into:
            _show_stop(title, overview, f"merged into {overview.merged_into}")
        else:
            _show_stop(title, overview, None if overview.exists else "not in this clone")


@recall.command()
def projects(
    prune: Annotated[bool, typer.Option("--prune", help="Take moved or deleted projects off the list.")] = False,
    as_json: Json = False,
) -> None:
    """List every project on this machine and where it stopped.

    \b
    Example:
      cairn recall projects
    """
    pager.start()
    overviews = Cairn.projects(prune=prune)
    if as_json:
        output.json(overviews)
        return
    if not overviews:
        output.tell("No projects yet. One is listed once cairn has written to it.")
    for overview in overviews:
        missing = "missing: moved or deleted" if overview.missing else None
        _show_stop(output.with_tilde(overview.path), overview, overview.branch, missing)


def _show_stop(title: str, stop: "BranchOverview | ProjectOverview", *remarks: str | None) -> None:
    output.say((title, "bold"), output.aside(*remarks, clock.age(stop.time) if stop.time else None))
    lines = {"Goal:": stop.goal, "Next:": stop.next}
    output.table([[(label, "cyan"), text.one_line(line)] for label, line in lines.items() if line], indent=4)


@recall.command()
def report(
    destination: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the page.")],
    branch: Annotated[
        str | None,
        typer.Argument(
            metavar="BRANCH", autocompletion=completion.branches, help="The branch whose briefing opens the page."
        ),
    ] = None,
    include_private: Annotated[
        bool, typer.Option("--include-private", help="Also show what `push` would hold back.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page.

    It has the briefing, a timeline, the memory's history and the features, and only what `push` would share.

    \b
    Example:
      cairn recall report --output report.html
    """
    with common.project() as project:
        written = project.report(destination, branch, include_private=include_private)
    if as_json:
        output.json(written)
    elif written.left_out:
        left_out = ", ".join(text.count(number, noun) for noun, number in written.left_out.items())
        output.say(f"Wrote {destination}. Left out to keep it quick: {left_out}.")
    else:
        output.say(f"Wrote {destination}.")
