"""`cairn import` and `cairn export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cairn import clock, text
from cairn.capture.backup import everything
from cairn.cli import common, output
from cairn.cli.common import DryRun, Json
from cairn.importers import backups, jsonl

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


@importing.command()
def backup(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="Which backup, if several match.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List every backup on this machine.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accepted for scripts; nothing is asked.")] = False,
    as_json: Json = False,
) -> None:
    """Take in the backup of a clone that was deleted.

    Its notes and memory are added to this clone's; nothing is replaced.

    \b
    Examples:
      cairn import backup
      cairn import backup --list
    """
    if listing:
        found = [{"id": each.path.stem, "clone": each.clone, "time": clock.rfc3339(each.time)} for each in everything()]
        if as_json:
            output.json(found)
        else:
            output.table(
                [[(each["id"], output.ID), clock.local(clock.parse(each["time"])), each["clone"]] for each in found]
            )
        return
    workspace = common.for_writing()
    source = backups.choose(workspace, name)
    result = backups.adopt(workspace, source)
    if as_json:
        output.json({"id": source.path.stem, **result._asdict()})
    else:
        counts = f"{text.count(result.events, 'event')} and {text.count(result.snapshots, 'memory snapshot')}"
        output.say(f"Imported {counts} from the backup of {source.clone}.")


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
