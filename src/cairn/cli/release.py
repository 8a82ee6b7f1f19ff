"""`cairn release`."""

from typing import Annotated

import typer

from cairn.base import text
from cairn.base.errors import ConsentError
from cairn.cli import common, output
from cairn.cli.common import Agent, Json, Yes
from cairn.sharing import releasing

app = common.new_app()


@app.command()
def release(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH", help="A memory file, or a folder.")] = None,
    agent: Agent = "claude",
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """List the memory files that are held back, or let the team have some.

    A file that was held back once stays so until it is released, even if its rule is gone. The next push publishes it.

    \b
    Examples:
      cairn release
      cairn release salaries.md
    """
    workspace = common.for_writing() if paths else common.for_reading()
    memory = workspace.memory(agent)
    if paths:
        files = releasing.chosen(workspace, memory, paths)
        details = tuple(f"{each.path} {each.reason}" for each in files)
        common.confirm(ConsentError(f"this lets the next push publish {text.count(len(files), 'file')}", details), yes)
        releasing.release(memory, files)
    else:
        files = releasing.held(workspace, memory)
    if as_json:
        output.json([{"path": each.path, "reason": each.reason, "released": bool(paths)} for each in files])
    elif paths:
        output.say(f"Released {', '.join(each.path for each in files)}. `cairn push --dry-run` shows what would leave.")
    elif files:
        output.table([[each.path, each.reason] for each in files])
    else:
        output.say("No memory file is held back.")


def command(path: str, agent: str) -> str:
    return f"cairn release {path}" + ("" if agent == "claude" else f" --agent {agent}")
