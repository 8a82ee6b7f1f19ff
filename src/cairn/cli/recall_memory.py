"""`cairn recall memory`: the memory's history, and rolling back."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from cairn.base import clock, hints, ids, text
from cairn.base.people import name_of
from cairn.cli import apps, common, output, pager, views
from cairn.cli.common import Agent, DryRun, Json, Limit, MemoryPath, Yes
from cairn.cli.output import FAINT, ID, Cell

if TYPE_CHECKING:
    from cairn.results import BlameLine, MemoryFile, MemoryRestore, Snapshot

app = apps.new(
    help="""See the memory's history, and roll it back.

    \b
    Examples:
      cairn recall memory log
      cairn recall memory diff
      cairn recall memory restore e7a41c0
    """
)
Name = Annotated[str, typer.Argument(metavar="ID", help="A snapshot's id, or any code revision.")]
_UNLABELLED = {"auto": "automatic", "safety": "saved before a change", "pull": "merged by a pull", "import": "imported"}


@app.command()
def log(limit: Limit = None, agent: Agent = "claude", path: MemoryPath = None, as_json: Json = False) -> None:
    """List the snapshots, newest first.

    \b
    Example:
      cairn recall memory log --limit 10
    """
    pager.start()
    with common.project() as project:
        snapshots = project.memory_log(limit=limit, agent=agent, path=path)
    if as_json:
        output.json(snapshots)
    elif snapshots:
        output.table([_log_row(snapshot) for snapshot in snapshots])
    else:
        output.tell(f"No snapshots yet. Take one with `cairn capture memory{hints.memory_options(agent, path)}`.")


def _log_row(snapshot: "Snapshot") -> list[Cell]:
    label = text.one_line(snapshot.message) or (_UNLABELLED.get(snapshot.reason or "", "no label"), FAINT)
    commit = f"at {snapshot.commit[:7]}" if snapshot.commit else None
    remarks = output.aside(text.count(snapshot.files, "file"), name_of(snapshot.author), commit)
    return [(snapshot.id[:7], ID), (clock.local(snapshot.time), FAINT), [label, remarks]]


@app.command()
def show(
    name: Name,
    file: Annotated[str | None, typer.Argument(metavar="PATH", help="Print this file.")] = None,
    agent: Agent = "claude",
    path: MemoryPath = None,
    as_json: Json = False,
) -> None:
    """List a snapshot's files, or print one.

    \b
    Example:
      cairn recall memory show e7a41c0 MEMORY.md
    """
    pager.start()
    with common.project() as project:
        if file is not None:
            _show_file(project.memory_file(name, file, agent=agent, path=path), as_json)
            return
        shown = project.memory_show(name, agent=agent, path=path)
    if as_json:
        output.json(shown)
        return
    snapshot = shown.snapshot
    output.say("Snapshot ", (snapshot.id[:7], ID), f" by {snapshot.author}, {clock.local(snapshot.time)}")
    output.lines(f"    {line}" for line in snapshot.message.splitlines())
    output.table([[(f"{entry.size:>9,} B", FAINT), entry.path] for entry in shown.paths])


def _show_file(file: "MemoryFile", as_json: bool) -> None:
    if as_json:
        output.json(file)
    elif not output.on_terminal():
        sys.stdout.buffer.write(file.data)
    elif file.text is None:
        output.tell(f"{file.path} is binary ({len(file.data):,} bytes); redirect the output to save it.")
    else:
        output.lines(file.text.splitlines())


@app.command()
def diff(
    first: Annotated[str | None, typer.Argument(metavar="A", help="A snapshot or code revision.")] = None,
    second: Annotated[
        str | None, typer.Argument(metavar="B", help="What to compare it with. By default, the live directory.")
    ] = None,
    agent: Agent = "claude",
    path: MemoryPath = None,
    as_json: Json = False,
) -> None:
    """Compare snapshots with each other or with the live files.

    With no arguments, it compares the last snapshot with the live directory. If they are equal, it shows the last
    change.

    \b
    Examples:
      cairn recall memory diff
      cairn recall memory diff HEAD~5 e7a41c0
    """
    pager.start()
    with common.project() as project:
        difference = project.memory_diff(first, second, agent=agent, path=path)
    if as_json:
        output.json(difference)
        return
    source = f"snapshot {difference.first[:7]}" if difference.first else "nothing"
    if difference.second:
        target = f"snapshot {difference.second[:7]}"
    else:
        target = f"the live directory {output.with_tilde(str(difference.directory))}"
    if not difference.changes:
        title = f"No changes from {source} to {target}."
    elif difference.is_last_change:
        title = f"The last change, from {source} to {target}:"
    else:
        title = f"Changes from {source} to {target}:"
    output.table([[(title, "bold")]])
    output.lines(views.patches(difference.changes))


@app.command()
def restore(
    name: Name,
    files: Annotated[list[str] | None, typer.Argument(metavar="PATH", help="Restore only these files.")] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    agent: Agent = "claude",
    path: MemoryPath = None,
    as_json: Json = False,
) -> None:
    """Roll the memory directory back, whole or by file.

    What is there is snapshotted first, so a restore can be undone.

    \b
    Examples:
      cairn recall memory restore e7a41c0
      cairn recall memory restore HEAD~3 tax-rules.md --yes
    """

    def preview(plan: "MemoryRestore") -> None:
        if plan.changes and not as_json:
            output.say((f"Restoring snapshot {plan.target[:7]} changes {output.with_tilde(plan.directory)}:", "bold"))
            output.lines([*views.patches(plan.changes), ""])

    with common.project() as project:
        restored = project.memory_restore(
            name, files, yes=yes, dry_run=dry_run, agent=agent, path=path, on_preview=preview
        )
    if as_json:
        output.json(restored)
    elif not restored.changes:
        place = output.with_tilde(restored.directory)
        output.say(f"Nothing to restore: {place} already matches snapshot {restored.target[:7]}.")
    elif restored.snapshot is None:
        output.say("Nothing was changed (dry run).")
    else:
        files_restored = text.count(len(restored.changes), "file")
        output.say(f"Restored {files_restored}, as snapshot ", (restored.snapshot[:7], ID), ".")
        if restored.undo:
            output.say(f"To undo: {hints.restore(restored.undo, agent, path)}")


@app.command()
def blame(
    file: Annotated[str, typer.Argument(metavar="PATH", help="A memory file.")],
    agent: Agent = "claude",
    path: MemoryPath = None,
    as_json: Json = False,
) -> None:
    """Show which snapshot, author and session brought each line.

    \b
    Example:
      cairn recall memory blame MEMORY.md
    """
    pager.start()
    with common.project() as project:
        lines = project.memory_blame(file, agent=agent, path=path)
    if as_json:
        output.json(lines)
    else:
        output.table([_blame_row(line) for line in lines], gap=1)


def _blame_row(line: "BlameLine") -> list[Cell]:
    author, session = text.clip(name_of(line.author), 12), ids.short(line.session or "-")
    return [(line.snapshot[:7], ID), author, (session, FAINT), (clock.local(line.time, clock.DATE), FAINT), line.text]
