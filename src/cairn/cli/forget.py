"""`cairn forget`."""

import shlex
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from cairn.base import text
from cairn.base.errors import ConsentError
from cairn.briefing.model import items
from cairn.cli import common, output, release
from cairn.cli.common import Agent, Json, Yes
from cairn.context.events import Event
from cairn.git.records import name_of
from cairn.memory.store import Memory
from cairn.purge import forgetting
from cairn.purge.forgetting import FilePurge
from cairn.purge.survey import Lookalike
from cairn.workspace import Workspace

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

    A hidden note stays in the history. A purge cannot be undone, and removes only what it lists. Files that are
    like the purged one need their own consent, which --yes does not give.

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
    purges: list[FilePurge] = []
    lookalikes: list[Lookalike] = []
    if name is not None:
        note = workspace.log.find(name, with_forgotten=True)
        name, subject = note.id, f"the {note.kind} note {note.id[:7]}"
        if purge:
            _purge_note(workspace, note, subject, yes)
        else:
            forgetting.hide(workspace, note)
    else:
        memory = workspace.memory(agent)
        path = memory.relative(path or "")
        purges = _agreed_purges(memory, path, yes)
        lookalikes = forgetting.purge_files(workspace, purges).lookalikes
        subject = ", ".join(map(_subject, purges))
    if as_json:
        files = {"paths": [each.path for each in purges], "lookalikes": list(map(lookalike_json, lookalikes))}
        output.json({"id": name, "path": path, "purged": purge, "advice": _AFTER_PURGE if purge else [], **files})
    elif purge:
        output.say(f"Purged {subject} from this clone.")
        output.lines(f"  and its index line: {entry}" for each in purges for entry in each.index_entries)
        show_lookalikes(lookalikes)
        output.table([["-", line] for line in _AFTER_PURGE], gap=1)
    else:
        output.say(f"Hid {subject}. It stays in the history; --purge removes it.")


def _purge_note(workspace: Workspace, note: Event, subject: str, yes: bool) -> None:
    notes = forgetting.with_copies(workspace, note)
    listed = [
        f"{item.kind} {(item.id or '')[:7]}: {text.clip(text.one_line(item.text), 200)}"
        for item in items(workspace.log, notes)
    ]
    also = f" and {text.count(len(notes) - 1, 'note')} made from it" if len(notes) > 1 else ""
    common.confirm(ConsentError(f"this removes {subject}{also} from all history, for good", tuple(listed)), yes)
    forgetting.purge_notes(workspace, notes)


def _agreed_purges(memory: Memory, path: str, yes: bool) -> list[FilePurge]:
    planner = forgetting.Planner(memory)
    agreed = [planner.plan(path)]
    lookalikes = planner.lookalikes(agreed[0])
    staying = [f"not removed without its own consent: {each.path}, which {each.likeness}" for each in lookalikes]
    cause = f"this removes {_subject(agreed[0])} from the memory and all history, for good"
    common.confirm(ConsentError(cause, (*_listing(agreed[0]), *staying)), yes)
    for found in () if yes else lookalikes:
        other = planner.plan(found.path)
        for line in _listing(other):
            output.tell(f"  {line}")
        if typer.confirm(text.one_line(f"{found.path} {found.likeness}. Purge it too?"), err=True):
            agreed.append(other)
    return agreed


def _subject(purge: FilePurge) -> str:
    return f"{text.count(purge.versions.total(), 'version')} of {purge.path}"


def _listing(purge: FilePurge) -> Iterator[str]:
    for author, number in purge.versions.items():
        yield f"{purge.path}: {text.count(number, 'version')} by {name_of(author)}"
    for entry in purge.index_entries:
        yield f"its index line: {text.one_line(entry)}"


def show_lookalikes(lookalikes: Iterable[Lookalike]) -> None:
    for found in lookalikes:
        path = shlex.quote(found.path)
        purge = f"cairn forget --memory {path} --purge" + ("" if found.agent == "claude" else f" --agent {found.agent}")
        if found.is_held:
            state = f"It is held back: `{purge}` removes it, and `{release.command(path, found.agent)}` publishes it."
        elif found.is_published:
            state = f"The team has it: if it holds the same text, run `{purge}`."
        else:
            state = f"It is only in this clone's history: `{purge}` removes it."
        output.say(("Kept", "bold yellow"), f" {found.path}, which {found.likeness}. {state}")


def lookalike_json(found: Lookalike) -> dict[str, object]:
    return {
        "agent": found.agent,
        "path": found.path,
        "likeness": found.likeness,
        "held": found.is_held,
        "published": found.is_published,
    }
