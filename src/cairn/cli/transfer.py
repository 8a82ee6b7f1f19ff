"""`cairn import` and `cairn export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cairn import Cairn
from cairn.base import clock, text
from cairn.cli import apps, common, output
from cairn.cli.common import Agent, DryRun, Json
from cairn.cli.output import ID

if TYPE_CHECKING:
    from cairn.results import Migration

_CANDIDATES = 10

app = apps.new()
importing = apps.group(
    app,
    "import",
    "Import notes and memory from a file, a backup or a tool.\n\n\b\nExample:\n  cairn import events notes.jsonl",
)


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
    with common.project() as project:
        if file == "-":
            imported = project.import_events(sys.stdin.buffer, dry_run=dry_run, name="standard input")
        else:
            imported = project.import_events(file, dry_run=dry_run)
    if as_json:
        output.json(imported)
    else:
        output.say(_summary(dry_run, text.count(imported.added, "event"), imported.known))


@importing.command()
def backup(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="Which backup, if several match.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List every backup on this machine.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Has no effect, since this command never asks.")] = False,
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
        _list_backups(as_json)
        return
    with common.project() as project:
        imported = project.import_backup(name)
    if as_json:
        output.json(imported)
    else:
        counts = f"{text.count(imported.events, 'event')} and {text.count(imported.snapshots, 'memory snapshot')}"
        output.say(f"Imported {counts} from the backup of {imported.backup.clone}.")


def _list_backups(as_json: bool) -> None:
    backups = Cairn.backups()
    if as_json:
        output.json(backups)
    else:
        output.table([[(found.id, ID), clock.local(found.time), found.clone] for found in backups])


@importing.command()
def h5i(agent: Agent = "claude", dry_run: DryRun = False, as_json: Json = False) -> None:
    """Take in h5i's snapshots, goals, notes and checkpoints.

    It reads refs/h5i/* and .git/.h5i, and changes neither. Memory that you have now stays as it is. Importing again
    adds only what is new.

    \b
    Examples:
      git fetch origin 'refs/h5i/*:refs/h5i/*'
      cairn import h5i --dry-run
    """
    with common.project() as project, output.progress("Reading h5i's history") as progress:
        migration = project.import_h5i(agent=agent, dry_run=dry_run, on_progress=progress)
    _show(migration, as_json)


@importing.command("harness-mem")
def harness_mem(
    database: Annotated[
        Path | None,
        typer.Argument(metavar="DB", help="By default $HARNESS_MEM_DB_PATH, or ~/.harness-mem/harness-mem.db."),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--project", metavar="NAME", help="What the database calls this project. May be repeated."),
    ] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Take in this project's history from harness-mem.

    Decisions, patterns, checkpoints, sessions and work items come in; prompts, replies and rows tagged private do not.
    The database is only read. Importing again adds only what is new.

    \b
    Examples:
      cairn import harness-mem --dry-run
      cairn import harness-mem old.db --project /home/ada/shop
    """
    with common.project() as project, output.progress("Reading harness-mem's database") as progress:
        migration = project.import_harness_mem(database, projects=names, dry_run=dry_run, on_progress=progress)
    _show(migration, as_json)


def _summary(dry_run: bool, added: str, known: int) -> str:
    said = f"Would import {added}" if dry_run else f"Imported {added}"
    return f"{said}; {known:,} were here already." if known else f"{said}."


def _show(migration: "Migration", as_json: bool) -> None:
    if as_json:
        output.json(migration)
        return
    added = f"{text.count(sum(migration.added.values()), 'record')} from {migration.source}"
    output.say(_summary(migration.dry_run, added, sum(migration.known.values())))
    for title, counts in ((None, migration.added), ("Skipped", migration.skipped), ("Damaged", migration.damaged)):
        if title and counts:
            output.heading(title)
        output.table([[f"{count:>6,}", name] for name, count in counts.items()])
    if migration.candidates:
        output.heading("Notes that may be open tasks; keep one with `cairn capture todo`")
        shown, rest = migration.candidates[:_CANDIDATES], migration.candidates[_CANDIDATES:]
        output.table([[(note.short_id, ID), note.branch or "", text.one_line(note.text)] for note in shown], indent=2)
        if rest:
            output.say(f"  and {len(rest):,} older, which --json lists")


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
    with common.project() as project:
        project.export(destination or sys.stdout, private=private)
