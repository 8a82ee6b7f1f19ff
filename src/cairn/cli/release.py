"""`cairn release`."""

from typing import Annotated

import typer

from cairn.cli import apps, common, output
from cairn.cli.common import Agent, Json, Yes

app = apps.new()


@app.command()
def release(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="A memory file or folder to release. Without one, it only lists."),
    ] = None,
    agent: Agent = "claude",
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """List held-back memory files, or let the team have some.

    A file that was held back once stays so until you release it, even if the reason is gone. The next push then
    publishes it.

    \b
    Examples:
      cairn release
      cairn release salaries.md
    """
    with common.project() as project:
        files = project.release(paths, agent=agent, yes=yes) if paths else project.held(agent=agent)
    if as_json:
        output.json(files)
    elif paths:
        output.say(f"Released {', '.join(file.path for file in files)}. `cairn push --dry-run` shows what would leave.")
    elif files:
        output.table([[file.path, file.reason] for file in files])
    else:
        output.say("No memory file is held back.")
