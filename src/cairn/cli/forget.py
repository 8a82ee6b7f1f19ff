"""`cairn forget`."""

from typing import Annotated

import typer

from cairn import text
from cairn.cli import common, output
from cairn.cli.common import Agent, Json, Yes
from cairn.errors import ConsentError
from cairn.sharing import forgetting

app = common.new_app()

_AFTER_PURGE = (
    "Run `cairn push` (and `--personal`, if you use it) to purge the remote. Other clones follow when they pull.",
    "If it held a key or password, rotate that now: anyone who saw it may have kept it.",
)


@app.command()
def forget(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="A note's id.")] = None,
    path: Annotated[str | None, typer.Option("--memory", metavar="PATH", help="A memory file, with --purge.")] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Remove it from all history, here and in every clone.")
    ] = False,
    agent: Agent = "claude",
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Hide a note, or purge a note or memory file.

    A hidden note stays in the history. A purge cannot be undone.

    \b
    Examples:
      cairn forget 4e1f09a
      cairn forget 4e1f09a --purge
      cairn forget --memory deploy-keys.md --purge
    """
    if (name is None) == (path is None):
        raise typer.BadParameter("give either ID or --memory PATH")
    if path is not None and not purge:
        raise typer.BadParameter("--memory needs --purge; to drop a file from now on, just delete it")
    workspace = common.for_writing()
    if name is not None:
        note = workspace.log.find(name, with_forgotten=True)
        name, subject = note.id, f"the {note.kind} note {note.id[:7]}"
        if purge:
            shown = (text.clip(text.one_line(note.text), 200),)
            common.confirm(ConsentError(f"this removes {subject} from all history, for good", shown), yes)
        (forgetting.purge_note if purge else forgetting.hide)(workspace, note)
    else:
        memory = workspace.memory(agent)
        versions = forgetting.versions_of(memory, path := memory.relative(path or ""))
        subject = f"{text.count(len({blob for _, each in versions for blob in each.blobs}), 'version')} of {path}"
        common.confirm(ConsentError(f"this removes {subject} from the memory and all history, for good"), yes)
        forgetting.purge_file(workspace, versions)
    if as_json:
        output.json({"id": name, "path": path, "purged": purge, "advice": _AFTER_PURGE if purge else []})
    elif purge:
        output.say(f"Purged {subject} from this clone.")
        output.table([["-", line] for line in _AFTER_PURGE], gap=1)
    else:
        output.say(f"Hid {subject}. It stays in the history; --purge removes it.")
