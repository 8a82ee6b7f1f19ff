"""`cairn show`."""

from typing import Annotated

import typer

from cairn.cli import apps, common, output, pager
from cairn.cli.common import Json

app = apps.new()


@app.command()
def show(
    name: Annotated[
        str,
        typer.Argument(metavar="ID|PATH", help="Any id that cairn printed, a revision, or a memory file's path."),
    ],
    everything: Annotated[
        bool, typer.Option("--all", help="Do not shorten a long session, or a commit's list of files.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Open a note, session, snapshot, commit or memory file.

    A note comes with its history, a session as a story, and a commit with its reasons. Where two agents have a memory
    file of one name, write AGENT:PATH.

    \b
    Examples:
      cairn show 3f9a1c2
      cairn show HEAD~2
      cairn show tax-rules.md
    """
    pager.start()
    with common.project() as project:
        shown, reader = project.show(name, everything=everything), project.author
    if as_json:
        output.json(shown)
        return
    from cairn.cli import show_views  # the help lists this verb, and needs none of the results

    show_views.show(shown, reader, everything)
