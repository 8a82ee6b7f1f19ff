"""`cairn pause`, `cairn unpause` and `cairn uninstall`, and what `cairn forget --session` does."""

from typing import Annotated

import typer

from cairn.base import clock, text
from cairn.cli import apps, common, everywhere, output, setup
from cairn.cli.common import Json, Yes

app = apps.new()


@app.command()
def pause(as_json: Json = False) -> None:
    """Record nothing in this clone until `cairn unpause`.

    It covers every worktree and agent, and that time is never captured later. Sessions still get their briefing. For a
    single session, start its host with CAIRN_OFF=1.

    \b
    Example:
      cairn pause
    """
    with common.project() as project:
        result = project.pause()
    if as_json:
        output.json(result)
    elif result.changed:
        output.say("Paused. Nothing is recorded or synced in this clone until `cairn unpause`.")
    else:
        output.say(f"Already paused since {clock.local(result.since or 0)}. `cairn unpause` ends it.")


@app.command()
def unpause(as_json: Json = False) -> None:
    """Record again after `cairn pause`.

    Memory files that were written meanwhile are held back from the team until `cairn release`.

    \b
    Example:
      cairn unpause
    """
    with common.project() as project:
        result = project.unpause()
    if as_json:
        output.json(result)
    elif not result.changed:
        output.say("cairn is not paused.")
    else:
        output.say(f"Recording again. The turns and commits since {clock.local(result.since or 0)} stay unrecorded.")
        if result.held:
            output.say("Memory that was written meanwhile is held back from the team until `cairn release PATH`:")
            output.lines(f"  {path}" for path in result.held)


@app.command()
def uninstall(
    data: Annotated[bool, typer.Option("--data", help="Also delete this clone's refs, state and backup.")] = False,
    for_user: everywhere.Global = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Take out all that cairn installed in this clone.

    Notes and snapshots stay, unless you give --data. That first lists what exists only here, and cannot be undone.

    The agents' own memory, the remote and tracked files are never changed.

    \b
    Examples:
      cairn uninstall
      cairn uninstall --data
      cairn uninstall --global
    """
    if for_user:
        everywhere.uninstall(data, as_json)
        return
    with common.project() as project:
        result = project.uninstall(data=data, yes=yes)
    if as_json:
        output.json(result)
    else:
        setup.show_removal(result.steps)
        if result.data_deleted:
            output.say(
                "Deleted cairn's refs, state and backup. The remote and the agents' own memory are as they were."
            )
            output.lines(f"  was {line}" for line in result.only_here)
        else:
            output.say("Notes and snapshots stay; `cairn uninstall --data` deletes them.")
    setup.fail_if_any(result.steps)


def forget_session(session: str, purge: bool, yes: bool, as_json: bool) -> None:
    with common.project() as project:
        forgotten = project.forget_session(session, purge=purge, yes=yes)
    if as_json:
        output.json(forgotten)
        return
    size = f"{text.count(forgotten.events, 'event')}, with {text.count(forgotten.notes, 'note')}"
    if purge:
        output.say(f"Purged session {forgotten.session} ({size}) from this clone. It records no more.")
    else:
        output.say(
            f"Hid session {forgotten.session} ({size}). It records no more; --purge removes it from the history."
        )
    output.table([["-", line] for line in forgotten.advice], gap=1)
    remedy = "write them anew" if purge else "to bring them back, push, then pull and run this there"
    for heading, listed in (
        ("It closed these, and they stay closed until `cairn capture reopen ID`:", forgotten.closed),
        ("It may have written these, which stay until `cairn forget ID`:", forgotten.doubtful),
        (f"It reworded these, and only their author's clone has the earlier words; {remedy}:", forgotten.unmended),
    ):
        if listed:
            output.say(heading)
            output.lines(
                f"  {item.kind} {item.short_id}: {text.clip(text.one_line(item.text), 200)}" for item in listed
            )
