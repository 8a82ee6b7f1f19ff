"""`cairn capture`: write."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cairn.api import vocabulary
from cairn.base import ids, text
from cairn.cli import apps, common, completion, output, views
from cairn.cli.common import Agent, Json, MemoryPath, Yes
from cairn.cli.output import FAINT, ID

if TYPE_CHECKING:
    from cairn.results import Item

app = apps.new()
capture = apps.group(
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
Files = Annotated[
    list[str] | None, typer.Option("--file", metavar="PATH", help="A file that the note is about. May be repeated.")
]
Why = Annotated[str | None, typer.Option("--why", metavar="TEXT", help="The reason.")]
Replaces = Annotated[str | None, typer.Option("--replaces", metavar="ID", help="The note that this one supersedes.")]
To = Annotated[
    str | None, typer.Option("--to", metavar="WHO", help="Whom it is for: a teammate's name or address, or `me`.")
]


Status = StrEnum("Status", {status: status for status in vocabulary.STATUSES})  # type: ignore[misc]
_MOST_CHANGES = 20


def show_note(note: "Item", as_json: bool) -> None:
    if as_json:
        output.json(note)
        return
    body = text.clip(text.one_line(note.text), 200) or "(cleared)"
    output.say(
        (note.short_id, ID), f" {note.kind}: {body}", output.aside(*note.remarks, "private" if note.private else None)
    )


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
    with common.project() as project:
        captured = project.capture_memory(common.given_text(message), agent=agent, path=path, yes=yes)
    if as_json:
        output.json(captured)
        return
    size, place = text.count(captured.snapshot.files, "file"), output.with_tilde(captured.directory)
    start = "Snapshot " if captured.created else "Memory is unchanged since snapshot "
    output.say(start, (captured.id[:7], ID), f": {size} in {place}")
    views.change_list(captured.changes[:_MOST_CHANGES])
    if rest := captured.changes[_MOST_CHANGES:]:
        output.say((f"  and {len(rest):,} more", FAINT))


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
    with common.project() as project:
        if body is None:
            show_note(project.clear_goal(private=private), as_json)
        else:
            show_note(project.note("goal", common.given_text(body), private=private), as_json)


def _plain_command(kind: str) -> Callable[..., None]:
    def command(body: Text, files: Files = None, private: Private = False, as_json: Json = False) -> None:
        with common.project() as project:
            show_note(project.note(kind, common.given_text(body), files=files, private=private), as_json)

    return command


def _task_command(kind: str) -> Callable[..., None]:
    def command(
        body: Text, files: Files = None, to: To = None, private: Private = False, as_json: Json = False
    ) -> None:
        with common.project() as project:
            show_note(project.note(kind, common.given_text(body), files=files, to=to, private=private), as_json)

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
        given, reason = common.given_text(body), common.given_text(why or "")
        with common.project() as project:
            note = project.note(kind, given, why=reason, files=files, replaces=replaces, private=private)
        show_note(note, as_json)

    return command


def _add_plain_commands() -> None:
    builders = dict.fromkeys(vocabulary.KNOWLEDGE, _knowledge_command) | dict.fromkeys(vocabulary.TASKS, _task_command)
    for kind, about in vocabulary.COMMANDS.items():
        build = builders.get(kind, _plain_command)
        example = f"cairn capture {kind} {about.example}"
        capture.command(kind, help=f"{about.help}\n\n\b\nExample:\n  {example}")(build(kind))


_add_plain_commands()


@capture.command()
def done(
    names: Annotated[list[str], typer.Argument(metavar="ID", help="Tasks' or messages' ids, or checkpoints' keys.")],
    dropped: Annotated[bool, typer.Option("--dropped", help="The task was given up, not finished.")] = False,
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Close tasks or messages.

    If any of them cannot be closed, all stay open.

    \b
    Examples:
      cairn capture done 4e1f09a
      cairn capture done 4e1f09a 77b20c3 --dropped
    """
    with common.project() as project:
        closed = project.done_all(names, dropped=dropped, private=private)
    if as_json and len(names) > 1:
        output.json(closed)
        return
    for note in closed:
        show_note(note, as_json)


@capture.command()
def reopen(
    name: Annotated[
        str,
        typer.Argument(metavar="ID", help="The task's id, its id in the briefing's Done list, or a checkpoint's key."),
    ],
    as_json: Json = False,
) -> None:
    """Open a closed task or message again.

    \b
    Example:
      cairn capture reopen 4e1f09a
    """
    with common.project() as project:
        show_note(project.reopen(name), as_json)


@capture.command()
def edit(
    name: Annotated[str, typer.Argument(metavar="ID", help="A note's id, or a checkpoint's key.")],
    body: Annotated[
        str | None, typer.Argument(metavar="TEXT", help="The new words, or - to read them from stdin.")
    ] = None,
    to: To = None,
    unassign: Annotated[bool, typer.Option("--unassign", help="Leave the task assigned to nobody.")] = False,
    as_json: Json = False,
) -> None:
    """Reword a note, or assign a task to someone.

    All else about it stays. It gets a new id, and the old one leads to it. The old words stay in the history, and
    reach the team only if they were pushed before.

    \b
    Examples:
      cairn capture edit 4e1f09a "confirm the rounding rule with finance"
      cairn capture edit 4e1f09a --to ada
    """
    given = None if body is None else common.given_text(body)
    with common.project() as project:
        show_note(project.edit(name, given, to=to, unassign=unassign), as_json)


@capture.command()
def checkpoint(
    key: Annotated[str, typer.Argument(metavar="KEY", help="Your own name for the task.")],
    status: Annotated[
        Status,
        typer.Option(
            "--status", metavar="STATUS", case_sensitive=False, help=f"The task is {text.one_of(vocabulary.STATUSES)}."
        ),
    ],
    message: Annotated[
        str, typer.Option("--message", "-m", metavar="TEXT", help="A few words on how the task is going.")
    ] = "",
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Track a task under your own key, such as a ticket number.

    \b
    Example:
      cairn capture checkpoint R42 --status blocked -m "waiting for finance"
    """
    with common.project() as project:
        show_note(project.checkpoint(key, status.value, common.given_text(message), private=private), as_json)


@capture.command()
def message(
    body: Text,
    to: To = None,
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Leave a handoff note, shown until `capture done ID`.

    The whole team can read it in the log, whoever it is addressed to.

    \b
    Example:
      cairn capture message "staging is down; test locally" --to ada
    """
    with common.project() as project:
        show_note(project.note("message", common.given_text(body), to=to, private=private), as_json)


@capture.command()
def session(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="Transcripts to read, even ones from another directory or machine."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Read all of this project's transcripts, even from a time without hooks.")
    ] = False,
    finalize: Annotated[
        bool, typer.Option("--finalize", help="Mark the current or latest session as finished.")
    ] = False,
    summary: Annotated[
        str, typer.Option("--message", "-m", metavar="TEXT", help="With --finalize: the session's summary.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Read agent transcripts. Reading one twice adds nothing.

    With no FILE, it reads this project's transcripts, apart from what was said while the hooks were removed or did
    not run.

    \b
    Examples:
      cairn capture session --all
      cairn capture session --finalize -m "refunds work; the UI is next"
    """
    if summary and not finalize:
        raise typer.BadParameter("-m goes with --finalize")
    summary = common.given_text(summary)
    with common.project() as project, output.progress("Reading transcripts") as progress:
        read = project.capture_session(
            files, everything=everything, finalize=finalize, summary=summary, on_progress=progress
        )
    if as_json:
        output.json(read)
        return
    if files or everything or not finalize:
        output.say(f"Read {text.count(read.transcripts, 'transcript')}: {text.count(read.events, 'new event')}.")
    if read.finalized:
        output.say("Finalized session ", (ids.short(read.finalized), ID), ".")


@capture.command()
def merged(
    branch: Annotated[
        str, typer.Argument(metavar="BRANCH", autocompletion=completion.branches, help="The branch that was merged.")
    ],
    revision: Annotated[str, typer.Argument(metavar="REV", help="The commit that holds its work now.")],
    as_json: Json = False,
) -> None:
    """Link a branch to its squash commit.

    cairn notices most merges by itself. Use this when the squashed commit differs from the branch, so that the branch's
    notes follow its code.

    \b
    Example:
      cairn capture merged discounts 5be20d7
    """
    with common.project() as project:
        show_note(project.capture_merged(branch, revision), as_json)
