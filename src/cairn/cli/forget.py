"""`cairn forget`."""

from typing import Annotated

import typer

from cairn.base import text
from cairn.cli import apps, common, control, output, views
from cairn.cli.common import Agent, Json, Yes

app = apps.new()


@app.command()
def forget(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="A note's id.")] = None,
    path: Annotated[str | None, typer.Option("--memory", metavar="PATH", help="A memory file, with --purge.")] = None,
    session: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="A whole session, with the notes written in it.")
    ] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Remove it from all history, here and in every clone.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Bring back a note that was hidden or retired.")] = False,
    agent: Agent = "claude",
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Hide or purge a note, a session or a memory file.

    A hidden note stays in the history. A memory file can only be purged.

    A purge cannot be undone, and removes only what it lists. Files that resemble the purged one need their own
    consent, which --yes does not give.

    \b
    Examples:
      cairn forget 4e1f09a
      cairn forget --undo 4e1f09a
      cairn forget 4e1f09a --purge
      cairn forget --session 7c1d2e90
      cairn forget --memory deploy-keys.md --purge
    """
    if undo:
        if name is None or path is not None or session is not None or purge:
            raise typer.BadParameter("--undo takes a note's ID and nothing else")
        _undo(name, as_json)
        return
    if session is not None:
        if name is not None or path is not None:
            raise typer.BadParameter("--session goes with neither ID nor --memory")
        control.forget_session(session, purge, yes, as_json)
        return
    if (name is None) == (path is None):
        raise typer.BadParameter("give either ID or --memory PATH")
    if path is not None and not purge:
        raise typer.BadParameter("--memory needs --purge; to drop a file from now on, just delete it")
    with common.project() as project:
        if path is not None:
            forgotten = project.purge_memory(path, agent=agent, yes=yes)
        else:
            forgotten = project.forget(name or "", purge=purge, yes=yes)
    if as_json:
        output.json(forgotten)
    elif purge:
        output.say(f"Purged {forgotten.subject} from this clone.")
        output.lines(f"  and its index line: {line}" for line in forgotten.index_lines)
        views.lookalikes(forgotten.lookalikes)
        output.table([["-", line] for line in forgotten.advice], gap=1)
    else:
        output.say(f"Hid {forgotten.subject}. It stays in the history; --purge removes it.")
        for item in forgotten.also_hidden:
            words = text.clip(text.one_line(item.text), 200)
            output.say(f"Also hid the {item.kind} note {item.short_id}, which holds its words: {words}")


def _undo(name: str, as_json: bool) -> None:
    with common.project() as project:
        note = project.undo_forget(name)
    if as_json:
        output.json(note)
    else:
        output.say(f"Brought back the {note.kind} note as {note.short_id}: {text.clip(text.one_line(note.text), 200)}")
