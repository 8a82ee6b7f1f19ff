"""`cairn init` and `cairn hook`."""

import importlib.util
from collections.abc import Iterator
from typing import Annotated

import typer

from cairn import backup, catchup
from cairn.base import clock, text
from cairn.base.errors import CairnError
from cairn.briefing import render, resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.cli import common, output, views
from cairn.cli.common import Json
from cairn.git import history, refs
from cairn.install import setup
from cairn.sessions import backfill
from cairn.workspace import Workspace

app = common.new_app()
hook = common.group(
    app, "hook", "Install or remove the hooks.\n\n\b\nExamples:\n  cairn hook setup\n  cairn hook remove"
)

Agents = Annotated[
    list[str] | None,
    typer.Option(
        "--agent", metavar="AGENT", help="Only this agent: claude, codex, gemini or opencode. May be repeated."
    ),
]


@app.command()
def init(agents: Agents = None, as_json: Json = False) -> None:
    """Set this clone up for automatic capture.

    It installs the hooks, reads existing transcripts, takes a first snapshot and shows the briefing. No tracked file is
    changed, and nothing is published.

    \b
    Example:
      cairn init
    """
    workspace = common.for_writing()
    steps = setup.install(workspace, agents or ())
    with output.progress("Reading transcripts") as progress:
        read = backfill.read_files(workspace, None, progress)
    if read.transcripts:
        steps.append(setup.Step("history", f"read {text.count(read.transcripts, 'transcript')}"))
    steps += [setup.Step("history", omission, hint) for omission, hint in read.omissions()]
    catchup.before_writing(workspace)
    for memory in workspace.memories():
        if (latest := memory.latest()) and memory.place:
            place = output.short_path(memory.place.directory)
            steps.append(
                setup.Step("memory", f"snapshot {latest.id[:7]}: {text.count(latest.files, 'file')} in {place}")
            )
    steps += _what_exists_elsewhere(workspace)
    catchup.back_up(workspace)
    briefing = resume.briefing(Viewpoint(workspace), workspace.config["budget"])
    if as_json:
        output.json({"steps": [step._asdict() for step in steps], "briefing": render.as_json(briefing)})
    else:
        _show(steps, False)
        output.say("")
        views.briefing(briefing)
    _fail_if_any(steps)


def _what_exists_elsewhere(workspace: Workspace) -> Iterator[setup.Step]:
    """Said without going to the network."""
    if history.remote_names(workspace.repo) and not workspace.repo.refs(refs.REMOTES):
        yield setup.Step("team", "a clone does not bring the team's notes and memory", "Run `cairn pull` to get them.")
    for found in backup.matching(workspace)[:3]:
        about = f"one of {found.clone}, from {clock.age(found.time)}, may be this project's"
        yield setup.Step("backup", about, f"To adopt it: cairn import backup {found.path.stem}")


@hook.command("setup")
def setup_command(
    agents: Agents = None,
    shared: Annotated[
        bool, typer.Option("--shared", help="Write the settings that a team tracks, not personal ones.")
    ] = False,
    mcp: Annotated[bool, typer.Option("--mcp", help="Also register the MCP server.")] = False,
    as_json: Json = False,
) -> None:
    """Install git's hooks and those of the agents on this machine.

    Whatever else the settings hold is kept.

    \b
    Examples:
      cairn hook setup
      cairn hook setup --agent codex --mcp
    """
    if mcp and not importlib.util.find_spec("mcp"):
        output.warn("the MCP server will not start until cairn is installed with its extra: `pip install '.[mcp]'`")
    steps = setup.install(common.for_writing(), agents or (), shared, mcp)
    _show(steps, as_json)
    _fail_if_any(steps)


@hook.command()
def remove(
    agents: Agents = None,
    shared: Annotated[
        bool, typer.Option("--shared", help="Also take them out of the files that the team tracks.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Remove cairn's hooks and nobody else's, from every worktree.

    Notes and snapshots stay. No tracked file is changed without --shared.

    \b
    Examples:
      cairn hook remove
      cairn hook remove --agent claude --shared
    """
    steps = setup.remove(common.open_workspace(), agents or (), shared)
    _show(steps, as_json)
    if not steps and not as_json:
        output.say("No hooks of cairn's were installed.")
    _fail_if_any(steps)


def _show(steps: list[setup.Step], as_json: bool) -> None:
    if as_json:
        output.json([step._asdict() for step in steps])
        return
    rows: list[list[output.Cell]] = []
    for step in steps:
        rows.append([(step.subject, "bold"), (step.outcome, "red" if step.failed else "")])
        rows += [["", (step.advice, "yellow")]] if step.advice and not step.failed else []
    output.table(rows)


def _fail_if_any(steps: list[setup.Step]) -> None:
    if failed := next((step for step in steps if step.failed), None):
        raise CairnError(failed.outcome, failed.advice or "mend that and run the command again")
