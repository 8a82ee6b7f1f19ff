"""`cairn import` and `cairn export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cairn.backup import everything
from cairn.base import clock, text
from cairn.cli import common, output
from cairn.cli.common import Agent, DryRun, Json
from cairn.importers import backups, jsonl

if TYPE_CHECKING:
    from cairn.importers.migration import Report

_CANDIDATES = 10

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


@importing.command()
def h5i(agent: Agent = "claude", dry_run: DryRun = False, as_json: Json = False) -> None:
    """Take in h5i's memory snapshots, goals, notes and checkpoints.

    It reads refs/h5i/* and .git/.h5i, and changes neither. Memory that you have now stays as it is. Importing again
    adds only what is new.

    \b
    Examples:
      git fetch origin 'refs/h5i/*:refs/h5i/*'
      cairn import h5i --dry-run
    """
    from cairn.importers.h5i import load

    workspace = common.for_reading() if dry_run else common.for_writing()
    with output.progress("Reading h5i's history") as progress:
        report = load(workspace, agent, dry_run, progress)
    _show(report, as_json)


@importing.command("harness-mem")
def harness_mem(
    database: Annotated[
        Path | None,
        typer.Argument(metavar="[DB]", help="By default $HARNESS_MEM_DB_PATH, or ~/.harness-mem/harness-mem.db."),
    ] = None,
    project: Annotated[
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
    from cairn.importers.harness_mem import load

    workspace = common.for_reading() if dry_run else common.for_writing()
    with output.progress("Reading harness-mem's database") as progress:
        report = load(workspace, database, project or (), dry_run, progress)
    _show(report, as_json)


def _show(report: "Report", as_json: bool) -> None:
    if as_json:
        output.json(report.to_json())
        return
    verb, added = "Would import" if report.dry_run else "Imported", text.count(report.added.total(), "record")
    known = f"; {report.known.total():,} were here already" if report.known else ""
    output.say(f"{verb} {added} from {report.source}{known}.")
    for title, counts in ((None, report.added), ("Skipped", +report.skipped), ("Damaged", +report.damaged)):
        if title and counts:
            output.heading(title)
        output.table([[f"{count:>6,}", name] for name, count in counts.most_common()])
    if report.candidates:
        output.heading("Notes that may be open tasks; keep one with `cairn capture todo`")
        shown = report.candidates[:_CANDIDATES]
        output.table([[(each.id[:7], output.ID), each.branch or "", text.one_line(each.text)] for each in shown], 2)
        if rest := len(report.candidates) - len(shown):
            output.say(f"  and {rest:,} older, which --json lists")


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
