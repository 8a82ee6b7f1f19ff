"""Options and steps that many commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cairn.base import limits, text
from cairn.base.errors import CairnError, ConsentError
from cairn.cli import output

if TYPE_CHECKING:
    from cairn.workspace import Workspace

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Show what would happen, and change nothing.")]
Agent = Annotated[str, typer.Option("--agent", metavar="AGENT", help="Whose memory: claude, codex or gemini.")]
MemoryPath = Annotated[
    Path | None, typer.Option("--path", metavar="DIR", help="Use this memory directory instead of the agent's own.")
]
Limit = Annotated[int | None, typer.Option("--limit", min=1, metavar="N", help="Show at most N.")]

# The workspaces that this command may have changed, for the registry of projects.
written: list["Workspace"] = []
# All that it opened, to tell after a failure of git whether the clone is damaged.
opened: list["Workspace"] = []


def new_app(**settings: Any) -> typer.Typer:
    # Plain help has no boxes to get in the way of a pipe, and needs no import of rich.
    defaults = {"rich_markup_mode": None, "no_args_is_help": True, "pretty_exceptions_enable": False}
    return typer.Typer(**{"add_completion": False, **defaults, **settings})


def group(parent: typer.Typer, name: str, help: str) -> typer.Typer:
    child = new_app(help=help)
    parent.add_typer(child, name=name)
    return child


def open_workspace() -> "Workspace":
    from cairn.workspace import Workspace

    try:
        here = Path.cwd()
    except FileNotFoundError:
        raise CairnError("the current directory no longer exists", "change to the project's") from None
    opened.append(Workspace(here, output.warn))
    return opened[-1]


def for_reading() -> "Workspace":
    from cairn import catchup

    catchup.before_reading(workspace := open_workspace())
    return workspace


def for_writing(with_memory: bool = True) -> "Workspace":
    from cairn import catchup
    from cairn.install import setup

    catchup.before_writing(workspace := open_workspace(), with_memory)
    setup.keep_git_hooks(workspace)
    written.append(workspace)
    return workspace


def known_kinds(workspace: "Workspace", given: list[str] | None, *also: str) -> list[str]:
    from cairn.context import kinds
    from cairn.context.log import Query

    wanted = sorted({kind.lower() for kind in given or ()})
    for kind in wanted:
        if kind not in also and not kinds.of(kind).name and not workspace.log.latest(Query((kind,))):
            raise typer.BadParameter(f"there is no kind {text.one_line(kind)}; try one of {', '.join(kinds.NOTES)}")
    return wanted


def given_text(argument: str) -> str:
    """The argument, or stdin for `-`."""
    if argument != "-":
        return argument
    data = sys.stdin.buffer.read(4 * limits.NOTE_BYTES + 8)
    try:
        body = text.decode(data, "replace" if len(data) > 4 * limits.NOTE_BYTES else "strict")
    except UnicodeDecodeError:
        raise CairnError("standard input is not UTF-8 text", "convert it with iconv") from None
    limits.check_note(body)
    return body


def confirm(request: ConsentError, yes: bool) -> None:
    """Return if the person agrees. With no terminal nothing prompts."""
    if yes:
        return
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise request
    for detail in request.details:
        output.tell(f"  {detail}")
    question = text.one_line(request.cause[0].upper() + request.cause[1:])
    if not typer.confirm(f"{question}. Go ahead?", err=True):
        raise CairnError("you declined", "nothing was changed")
