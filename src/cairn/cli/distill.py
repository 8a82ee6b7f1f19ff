"""`cairn distill`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cairn.api import vocabulary
from cairn.base import ids, stopping, text
from cairn.cli import apps, common, completion, output, views
from cairn.cli.common import Json
from cairn.cli.output import FAINT, ID, Cell

if TYPE_CHECKING:
    from cairn.results import Distilled

app = apps.new()


@app.command()
def distill(
    session: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="Read this session instead of the latest.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            "--agent",
            metavar="AGENT",
            autocompletion=completion.among(vocabulary.UNATTENDED_AGENTS),
            help=f"Ask {text.one_of(vocabulary.UNATTENDED_AGENTS)}.",
        ),
    ] = None,
    command: Annotated[
        str | None, typer.Option("--command", metavar="CMD", help="Ask this shell line instead of an agent.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Ask even if nothing has happened in the session since the last time.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Ask your own agent what a session taught.

    The agent gets a digest of the session, with secrets masked. Each answer that quotes the digest becomes a private
    candidate for `cairn review`.

    This calls a model, on your account. By default it asks the agent of the setting `distill`, or else the session's.

    CMD runs outside the project with the prompt on stdin, and prints JSON: an object whose `items` each have `kind`,
    `text`, `why`, `quote` and `files`.

    \b
    Examples:
      cairn distill
      cairn distill --session 4e1f09a --agent codex
      cairn config distill claude    # whenever a session ends
    """
    stopping.unwind_on_signals()
    with common.project() as project:
        distilled = project.distill(
            session=session,
            agent=agent,
            command=command,
            again=again,
            on_status=lambda line: output.tell(line, FAINT),
        )
        if as_json:
            output.json(distilled)
        else:
            _show(distilled, project.author)


def _show(distilled: "Distilled", reader: str) -> None:
    session = f"Session {ids.short(distilled.session)}"
    found = len(distilled.items)
    if distilled.skipped == "empty":
        output.say(f"{session} has nothing to distil: it is empty, private, or only a teammate's summary.")
    elif distilled.skipped:
        output.say(f"{session} has gained nothing since it was distilled; --again asks all the same.")
    else:
        known = f"{found - distilled.added} known already" if found > distilled.added else None
        output.say(f"{session} gave {text.count(found, 'candidate')}", output.aside(known), ".")
    # The lines around them say that they are private candidates.
    bare = [item._replace(flags=(), private=False) for item in distilled.items]
    rows: list[list[Cell]] = [
        [(item.short_id, ID), views.kind_cell(item.kind), views.item_cells(item, reader)] for item in bare
    ]
    output.table(rows, indent=2)
    if distilled.dropped:
        dropped = text.count(distilled.dropped, "item")
        output.say(f"Dropped {dropped}: not backed by a quotation from the session, malformed, or surplus.")
    if found:
        output.say("Candidates stay private until you keep them with `cairn review`.")
