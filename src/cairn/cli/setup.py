"""`cairn init` and `cairn hook`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from cairn import CairnError
from cairn.api import vocabulary
from cairn.base import text
from cairn.cli import apps, common, completion, everywhere, output, welcome
from cairn.cli.common import Json
from cairn.cli.output import Cell

if TYPE_CHECKING:
    from cairn.results import Step

app = apps.new()
hook = apps.group(app, "hook", "Install or remove the hooks.\n\n\b\nExamples:\n  cairn hook setup\n  cairn hook remove")

Agents = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        metavar="AGENT",
        autocompletion=completion.among(vocabulary.AGENTS),
        help=f"Only this agent: {text.one_of(vocabulary.AGENTS)}. May be repeated.",
    ),
]


@app.command()
def init(
    agents: Agents = None,
    for_user: everywhere.Global = False,
    exclude: everywhere.Exclude = None,
    yes: common.Yes = False,
    as_json: Json = False,
) -> None:
    """Set up automatic capture, in this clone or everywhere.

    It installs the hooks, reads existing transcripts, takes a first snapshot, and shows what it learned and the next
    step. No tracked file is changed, and nothing is published.

    With --global it installs hooks in the agents' own settings instead, for all your repositories. It asks first.

    \b
    Examples:
      cairn init
      cairn init --global --exclude ~/clients
    """
    if for_user:
        everywhere.init(agents, exclude, yes, as_json)
        return
    if exclude:
        raise typer.BadParameter("--exclude goes with --global")
    with common.project() as project, output.progress("Reading transcripts") as progress:
        result = project.init(agents, yes=yes, on_progress=progress)
    if as_json:
        output.json(result)
    else:
        welcome.show(result)
    fail_if_any(step for step in result.steps if step.subject in (agents or ()))  # not one that was merely found


@hook.command("setup")
def setup_command(
    agents: Agents = None,
    shared: Annotated[
        bool, typer.Option("--shared", help="Write the settings files that the team tracks, instead of your own.")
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
    with common.project() as project:
        steps = project.hook_setup(agents, shared=shared, mcp=mcp)
    if as_json:
        output.json(steps)
    else:
        _show(steps)
    fail_if_any(steps)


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
    with common.project() as project:
        steps = project.hook_remove(agents, shared=shared)
    if as_json:
        output.json(steps)
    else:
        show_removal(steps)
    fail_if_any(steps)


def show_removal(steps: Sequence["Step"]) -> None:
    if steps:
        _show(steps)
    else:
        output.say("No hooks of cairn's were installed.")


def _show(steps: Iterable["Step"]) -> None:
    rows: list[list[Cell]] = []
    for step in steps:
        rows.append([(step.subject, "bold"), (output.with_tilde(step.outcome), "red" if step.failed else "")])
        if step.advice and not step.failed:
            rows.append(["", (step.advice, "yellow")])
    output.table(rows)


def fail_if_any(steps: Iterable["Step"]) -> None:
    for step in steps:
        if step.failed:
            raise CairnError(step.outcome, step.advice or "mend that and run the command again")
