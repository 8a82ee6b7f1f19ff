"""`cairn capture`: write."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cairn.base import text
from cairn.base.errors import ConsentError
from cairn.briefing.model import Item
from cairn.cli import common, output, views
from cairn.cli.common import Agent, Json, MemoryPath, Yes
from cairn.commits import merges
from cairn.context import kinds
from cairn.context.events import Event
from cairn.memory import changes
from cairn.notes import writing

app = common.new_app()
capture = common.group(
    app,
    "capture",
    """Record memory, goals, reasoning and tasks.

    \b
    Examples:
      cairn capture goal "apply discounts before tax"
      cairn capture rejected "round each line" --why "totals drift by a cent"
      cairn capture memory -m "learned the tax rules"
    """,
)

Text = Annotated[str, typer.Argument(metavar="TEXT", help="The note, or - to read it from stdin.")]
Private = Annotated[bool, typer.Option("--private", help="Never publish this note to the team.")]
Files = Annotated[list[str] | None, typer.Option("--file", metavar="PATH", help="A file that the note is about.")]
Why = Annotated[str | None, typer.Option("--why", metavar="TEXT", help="The reason.")]
Replaces = Annotated[str | None, typer.Option("--replaces", metavar="ID", help="The note that this one supersedes.")]


class Status(StrEnum):
    OPEN = "open"
    IN_PROGRESS = "in-progress"
    BLOCKED = "blocked"
    COMPLETED = "completed"


def show_note(note: Event, as_json: bool) -> None:
    item = Item.of(note)
    if as_json:
        output.json(item.to_json())
    else:
        body = text.clip(text.one_line(item.text), 200) or "(cleared)"
        output.say((note.id[:7], output.ID), f" {note.kind}: {body}", (" (private)" * note.private, output.FAINT))


@capture.command()
def memory(
    agent: Agent = "claude",
    path: MemoryPath = None,
    message: Annotated[str, typer.Option("--message", "-m", metavar="MSG", help="Label the snapshot.")] = "",
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Snapshot the agent's memory directory.

    Unchanged memory makes no new snapshot, unless -m labels it.

    \b
    Examples:
      cairn capture memory -m "learned the tax rules"
      cairn capture memory --agent gemini
    """
    message = common.given_text(message)
    store = common.for_writing(with_memory=False).memory(agent, path and path.absolute())
    try:
        directory = store.directory
    except ConsentError as request:
        common.confirm(request, yes)
        store.confirm_directory()
        directory = store.directory
    if store.place and store.place.switched_off_by:
        output.warn(f"{store.place.switched_off_by} switches {store.host.title}'s memory off")
    before = store.latest()
    captured = store.capture_on_request(message)
    snapshot = captured.snapshot
    changed = changes.between(store.files(before), store.files(snapshot))
    if as_json:
        listed = [{"path": change.path, "status": change.status} for change in changed]
        output.json(
            snapshot.to_json(agent) | {"directory": str(directory), "created": captured.created, "changes": listed}
        )
        return
    size, place = text.count(snapshot.files, "file"), output.short_path(directory)
    start = "Snapshot " if captured.created else "Memory is unchanged since snapshot "
    output.say(start, (snapshot.id[:7], output.ID), f": {size} in {place}")
    views.change_list(changed[:20])
    if len(changed) > 20:
        output.say((f"  and {len(changed) - 20:,} more", output.FAINT))


@capture.command()
def goal(
    body: Annotated[str | None, typer.Argument(metavar="TEXT", help="The goal, or - to read it from stdin.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Leave the branch without a goal.")] = False,
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Set this branch's goal.

    \b
    Example:
      cairn capture goal "apply percentage discounts before tax"
    """
    if clear == (body is not None):
        raise typer.BadParameter("give either TEXT or --clear")
    given, workspace = common.given_text(body or ""), common.for_writing()
    note = writing.clear_goal(workspace, private) if clear else writing.write(workspace, "goal", given, private=private)
    show_note(note, as_json)


def _task_command(kind: str) -> Callable[..., None]:
    def command(body: Text, files: Files = None, private: Private = False, as_json: Json = False) -> None:
        given = common.given_text(body)
        show_note(writing.write(common.for_writing(), kind, given, files=files or (), private=private), as_json)

    return command


def _knowledge_command(kind: str) -> Callable[..., None]:
    def command(
        body: Text,
        why: Why = None,
        files: Files = None,
        replaces: Replaces = None,
        private: Private = False,
        as_json: Json = False,
    ) -> None:
        given, reason = common.given_text(body), why and common.given_text(why)
        workspace = common.for_writing()
        note = writing.write(workspace, kind, given, why=reason, files=files or (), replaces=replaces, private=private)
        show_note(note, as_json)

    return command


for _kind in kinds.TABLE:
    if _kind.command:
        _help = f"{_kind.command.help}\n\n\b\nExample:\n  cairn capture {_kind.name} {_kind.command.example}"
        _build = _knowledge_command if _kind.role == "knowledge" else _task_command
        capture.command(_kind.name, help=_help)(_build(_kind.name))


@capture.command()
def done(
    name: Annotated[str, typer.Argument(metavar="ID", help="A task's or message's id, or a checkpoint's key.")],
    dropped: Annotated[bool, typer.Option("--dropped", help="The task was given up, not finished.")] = False,
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Close a task or a message.

    \b
    Example:
      cairn capture done 4e1f09a
    """
    show_note(writing.close(common.for_writing(), name, dropped, private), as_json)


@capture.command()
def checkpoint(
    key: Annotated[str, typer.Argument(metavar="KEY", help="Your own name for the task.")],
    status: Annotated[Status, typer.Option("--status", case_sensitive=False, help="The task's state now.")],
    message: Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="Where it stands.")] = "",
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Set the state of a task under your own key.

    \b
    Example:
      cairn capture checkpoint R42 --status blocked -m "waiting for finance"
    """
    given = common.given_text(message)
    show_note(writing.checkpoint(common.for_writing(), key, status.value, given, private), as_json)


@capture.command()
def message(
    body: Text,
    to: Annotated[str | None, typer.Option("--to", metavar="EMAIL", help="Show it to this person only.")] = None,
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Leave a handoff note, shown until `capture done ID`.

    The whole team can read it in the log, whoever it is addressed to.

    \b
    Example:
      cairn capture message "staging is down; test locally" --to dev@example.com
    """
    given = common.given_text(body)
    show_note(writing.write(common.for_writing(), "message", given, to=to, private=private), as_json)


@capture.command()
def session(
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE", help="Transcripts, recorded anywhere.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Read all of this project's, even from a time without hooks.")
    ] = False,
    finalize: Annotated[
        bool, typer.Option("--finalize", help="Mark the current or latest session as finished.")
    ] = False,
    summary: Annotated[str, typer.Option("--message", "-m", metavar="TEXT", help="With --finalize, its summary.")] = "",
    as_json: Json = False,
) -> None:
    """Read agent transcripts. Reading one twice adds nothing.

    With no FILE, it reads this project's, apart from what was said while the hooks were removed or did not run.

    \b
    Examples:
      cairn capture session --all
      cairn capture session --finalize -m "refunds work; the UI is next"
    """
    from cairn.sessions import backfill, transcripts

    if summary and not finalize:
        raise typer.BadParameter("-m goes with --finalize")
    summary = common.given_text(summary)
    workspace, read = common.for_writing(), backfill.Read()
    if reads := bool(everything or files or not finalize):
        with output.progress("Reading transcripts") as progress:
            read = backfill.read_files(workspace, files or None, progress, everything)
    named = transcripts.identify(files[-1])[1].get("session") if files and finalize else None
    ended = writing.finalize(workspace, summary, named) if finalize else None
    for omission, hint in read.omissions():
        output.warn(f"{omission}; {hint}")
    if as_json:
        output.json(read.to_json() | {"finalized": ended and ended.session})
        return
    if reads:
        output.say(f"Read {text.count(read.transcripts, 'transcript')}: {text.count(read.events, 'new event')}.")
    if ended:
        output.say("Finalized session ", ((ended.session or "")[:8], output.ID), ".")


@capture.command()
def merged(
    branch: Annotated[str, typer.Argument(metavar="BRANCH", help="The branch that was merged.")],
    revision: Annotated[str, typer.Argument(metavar="REV", help="The commit that holds its work now.")],
    as_json: Json = False,
) -> None:
    """Link a branch to its squash commit.

    Most merges are noticed; this is for one that was changed on the way in.

    \b
    Example:
      cairn capture merged discounts 5be20d7
    """
    show_note(merges.declare(common.for_writing(), text.well_formed(branch), revision), as_json)
