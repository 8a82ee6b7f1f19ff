"""`cairn recall memory`: the memory's history, and rolling back."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from cairn.base import clock, text
from cairn.base.errors import ConsentError, NotFoundError
from cairn.cli import common, output, views
from cairn.cli.common import Agent, DryRun, Json, Limit, MemoryPath, Yes
from cairn.cli.output import FAINT, ID, Cell
from cairn.git.records import Files, name_of
from cairn.memory import changes, directory
from cairn.memory.snapshots import History, Snapshot
from cairn.memory.store import Memory
from cairn.workspace import Workspace

app = common.new_app(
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


def _open(agent: str, path: Path | None) -> tuple[Workspace, Memory, History]:
    workspace = common.for_reading()
    memory = workspace.memory(agent, path and path.absolute())
    return workspace, memory, memory.history()


def _latest(history: History) -> Snapshot:
    if history.tip is None:
        raise NotFoundError("there is no memory snapshot yet", "take one with `cairn capture memory`")
    return history.tip


@app.command()
def log(limit: Limit = None, agent: Agent = "claude", path: MemoryPath = None, as_json: Json = False) -> None:
    """List the snapshots, newest first.

    \b
    Example:
      cairn recall memory log --limit 10
    """
    listed = _open(agent, path)[2].listing()[:limit]
    if as_json:
        output.json([snapshot.to_json(agent) for snapshot in listed])
        return
    if not listed:
        output.tell(f"No snapshots yet. Take one with `cairn capture memory{_options(agent, path)}`.")
    rows: list[list[Cell]] = []
    for each in listed:
        label = text.one_line(each.message) or (_UNLABELLED.get(each.reason or "", "no label"), FAINT)
        remarks = [text.count(each.files, "file"), name_of(each.author)]
        remarks += [f"at {each.code_commit[:7]}"] if each.code_commit else []
        rows.append([(each.id[:7], ID), (clock.local(each.time), FAINT), [label, (f" ({', '.join(remarks)})", FAINT)]])
    output.table(rows)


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
    workspace, memory, history = _open(agent, path)
    snapshot = workspace.find_snapshot(memory, history, name)
    files, objects = memory.files(snapshot), workspace.repo.objects
    if file is not None:
        if (entry := files.get(memory.relative(file))) is None:
            hint = f"`cairn recall memory show {snapshot.id[:7]}{_options(agent, path)}` lists its files"
            raise NotFoundError(f"snapshot {snapshot.id[:7]} has no file {file}", hint)
        _show_file(file, objects.blob(entry.oid), as_json)
    elif as_json:
        sizes = [{"path": each, "size": objects.size(entry.oid)} for each, entry in files.items()]
        output.json(snapshot.to_json(agent) | {"paths": sizes})
    else:
        output.say("Snapshot ", (snapshot.id[:7], ID), f" by {snapshot.author}, {clock.local(snapshot.time)}")
        output.lines(f"    {line}" for line in snapshot.message.splitlines())
        output.table([[(f"{objects.size(entry.oid):>9,} B", FAINT), each] for each, entry in files.items()])


def _show_file(name: str, data: bytes, as_json: bool) -> None:
    content = text.as_text(data)
    if as_json:
        output.json({"path": name, "size": len(data), "text": content})
    elif not output.on_terminal():
        sys.stdout.buffer.write(data)
    elif content is None:
        output.tell(f"{name} is binary ({len(data):,} bytes); redirect the output to save it.")
    else:
        output.lines(content.splitlines())


@app.command()
def diff(
    first: Annotated[str | None, typer.Argument(metavar="A", help="A snapshot or code revision.")] = None,
    second: Annotated[str | None, typer.Argument(metavar="B", help="Another; the live directory if left out.")] = None,
    agent: Agent = "claude",
    path: MemoryPath = None,
    as_json: Json = False,
) -> None:
    """Compare snapshots with each other or with the live directory.

    Alone, it compares the last snapshot with the live directory or, when they are equal, shows the last change.

    \b
    Examples:
      cairn recall memory diff
      cairn recall memory diff HEAD~5 e7a41c0
    """
    workspace, memory, history = _open(agent, path)
    workspace.repo.objects.keep_nothing()
    old: Snapshot | None = workspace.find_snapshot(memory, history, first) if first else _latest(history)
    new = workspace.find_snapshot(memory, history, second) if second else None
    after: Files = memory.files(new) if new else memory.live_files()
    preface = "Changes"
    if first is None and after == memory.files(old):
        preface = "The live directory equals the last snapshot. The last change,"
        line = list(history.own_line())
        old = next((each for each in line if each.tree != line[0].tree), None)
        new = line[line.index(old) - 1] if old else line[-1]
        old = old if old and old.files else None
    found = changes.with_patches(workspace.repo, memory.files(old), after)
    if as_json:
        output.json(
            {"from": old and old.id, "to": new.id if new else "live", "changes": [each._asdict() for each in found]}
        )
        return
    source = f"snapshot {old.id[:7]}" if old else "nothing"
    target = f"snapshot {new.id[:7]}" if new else f"the live directory {output.short_path(memory.directory)}"
    output.table([[(f"{preface if found else 'No changes'} from {source} to {target}{':' if found else '.'}", "bold")]])
    output.lines(views.patches(found))


@app.command()
def restore(
    name: Name,
    files: Annotated[list[str] | None, typer.Argument(metavar="PATH", help="Restore only these.")] = None,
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
    from cairn.memory import restore as restoring

    workspace, memory, history = _open(agent, path)
    target = workspace.find_snapshot(memory, history, name)
    live, place = memory.live_files(directory.scan(memory.directory)), output.short_path(memory.directory)
    preview = changes.with_patches(workspace.repo, live, restoring.wanted(memory, history, live, target, files or ()))
    if preview and not as_json:
        output.say((f"Restoring snapshot {target.id[:7]} changes {place}:", "bold"))
        output.lines([*views.patches(preview), ""])
    result = restoring.Restored(None, None, preview)
    if preview and not dry_run:
        common.confirm(ConsentError(f"this changes {text.count(len(preview), 'memory file')}"), yes)
        result = restoring.restore(memory, target, files or ())
    if as_json:
        ids = {
            "target": target.id,
            "snapshot": result.snapshot and result.snapshot.id,
            "undo": result.undo and result.undo.id,
        }
        output.json({**ids, "directory": str(memory.directory), "changes": [each._asdict() for each in preview]})
    elif not result.changes:
        output.say(f"Nothing to restore: {place} already matches snapshot {target.id[:7]}.")
    elif result.snapshot is None:
        output.say("Nothing was changed (dry run).")
    else:
        output.say(
            f"Restored {text.count(len(result.changes), 'file')}, as snapshot ", (result.snapshot.id[:7], ID), "."
        )
        if result.undo:
            output.say(f"To undo: {undo_command(result.undo.id, agent, path)}")


def undo_command(snapshot: str, agent: str, path: Path | None = None) -> str:
    return f"cairn recall memory restore {snapshot[:7]}{_options(agent, path)}"


def _options(agent: str, path: Path | None) -> str:
    """What a hinted command needs in order to mean the same memory."""
    return (f" --agent {agent}" if agent != "claude" else "") + (f" --path {shlex.quote(str(path))}" if path else "")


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
    from cairn.memory import blame as blaming

    _, memory, history = _open(agent, path)
    found = list(enumerate(blaming.blame(memory, history, memory.relative(file)), 1))
    if as_json:
        facts = ((number, line, origin.to_json(agent)) for number, (origin, line) in found)
        keys = ("author", "session", "time", "message")
        output.json(
            [
                {"line": number, "text": line, "snapshot": about["id"], **{key: about[key] for key in keys}}
                for number, line, about in facts
            ]
        )
        return
    output.table(
        [
            [
                (origin.id[:7], ID),
                text.clip(name_of(origin.author), 12),
                ((origin.session or "-")[:8], FAINT),
                (clock.local(origin.time)[:10], FAINT),
                line,
            ]
            for _, (origin, line) in found
        ],
        gap=1,
    )
