"""`cairn import` and `cairn export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cairn import text
from cairn.cli import common, output
from cairn.cli.common import DryRun, Json
from cairn.importers import jsonl

app = common.new_app()
importing = common.group(app, "import", "Bring data in.\n\n\b\nExample:\n  cairn import events notes.jsonl")


@importing.command()
def events(
    file: Annotated[str, typer.Argument(metavar="FILE", help="JSON Lines, or - for stdin.")],
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Read events from JSON Lines, as `export` writes them.

    A line needs `kind` and `text`; `branch`, `time`, `session`, `author` and `why` are optional. Importing a file again
    adds nothing, and one bad line stops the whole import.

    \b
    Example:
      echo '{"kind": "todo", "text": "test refunds"}' | cairn import events -
    """
    with sys.stdin.buffer if file == "-" else open(file, "rb") as stream:
        workspace = common.for_reading() if dry_run else common.for_writing()
        result = jsonl.load(workspace, stream, "standard input" if file == "-" else file, dry_run)
    if as_json:
        output.json(result._asdict())
    else:
        known = f"; {result.known:,} were here already" if result.known else ""
        output.say(f"{'Would import' if dry_run else 'Imported'} {text.count(result.added, 'event')}{known}.")


@app.command()
def export(
    destination: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
    ] = None,
    private: Annotated[bool, typer.Option(help="Include private notes.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON Lines either way.")] = False,
) -> None:
    """Write every event as JSON Lines, oldest first.

    This is your whole log, with private notes and full requests. To share, use `cairn push`.

    \b
    Example:
      cairn export > notes.jsonl
    """
    lines = (line + "\n" for line in jsonl.export(common.for_reading(), private))
    if destination:
        with open(destination, "w", encoding="utf-8") as file:
            file.writelines(lines)
    else:
        sys.stdout.writelines(lines)
        sys.stdout.flush()
