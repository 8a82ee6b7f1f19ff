"""`cairn feature`: the backlog."""

from typing import Annotated

import typer

from cairn import hosts
from cairn.base import clock, limits, text
from cairn.base.errors import CairnError, NotFoundError
from cairn.cli import common, output
from cairn.cli.common import Json
from cairn.cli.output import FAINT, Cell
from cairn.context import payloads
from cairn.context.events import Event
from cairn.features.board import Board, evidence_json
from cairn.features.listing import Feature
from cairn.git.records import name_of
from cairn.harness import audit, claims, gate
from cairn.sharing import remote as remotes

app = common.new_app()
feature = common.group(
    app,
    "feature",
    """Work through features.json or feature_list.json.

    \b
    Examples:
      cairn feature next
      cairn feature verify login
    """,
)
_STYLES = {"verified": "green", "claimed": "yellow", "stale": "yellow", "failing": "bold red", "dropped": FAINT}


def _row(board: Board, each: Feature) -> list[Cell]:
    state, claim = board.state(each), board.claim_on(each)
    taken = f" (taken by {name_of(claim.author)})" if claim else ""
    return [
        (state, _STYLES.get(state, "")),
        (each.id, output.ID),
        [text.clip(text.one_line(each.title), 200), (taken, FAINT)],
    ]


@feature.command("list")
def list_command(as_json: Json = False) -> None:
    """List the features and their states.

    `claimed` is marked as passing with no evidence, and `stale` passed on other code.

    \b
    Example:
      cairn feature list
    """
    board = gate.open_board(common.for_reading())
    if as_json:
        output.json([board.describe(each) for each in board.features])
        return
    output.table([_row(board, each) for each in board.features])
    counts = board.counts()
    output.tell(f"{counts['verified']} of {counts['total']} verified.", FAINT)


@feature.command("next")
def next_command(as_json: Json = False) -> None:
    """Show the feature to work on.

    Regressions come first, then priority. One that waits for another, or that someone has claimed, is passed over.

    \b
    Example:
      cairn feature next
    """
    board = gate.open_board(common.for_reading())
    chosen = board.next(hosts.caller()[1])
    if as_json:
        output.json(chosen and board.describe(chosen))
    elif chosen:
        output.table([_row(board, chosen)])
    else:
        for line in ("No feature is ready to work on.", *board.obstacles()):
            output.tell(line)


@feature.command()
def add(
    title: Annotated[str, typer.Argument(metavar="TEXT", help="What a user can do.")],
    identity: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Its id, instead of a generated one.")
    ] = None,
    check: Annotated[str | None, typer.Option("--verify", metavar="CMD", help="Its check, a shell command.")] = None,
    priority: Annotated[
        str | None, typer.Option("--priority", metavar="N", help="1 goes first; or high, medium, low.")
    ] = None,
    depends_on: Annotated[
        list[str] | None, typer.Option("--depends-on", metavar="ID", help="A feature that comes before it.")
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--path", metavar="GLOB", help="Only these files make it stale.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Add a feature, in the list's own style.

    \b
    Example:
      cairn feature add "a user can log in" --id login --verify "./e2e.sh login"
    """
    limits.check_note(title := text.well_formed(common.given_text(title)).strip())
    if not title:
        raise CairnError("the feature has no text", "say what a user can do")
    workspace = common.for_writing()
    with workspace.locked():
        listed = gate.open_board(workspace).list
        more = {
            "priority": int(priority) if priority and priority.isdecimal() else priority,
            "depends_on": [listed.find(name).id for name in depends_on or ()],
            "paths": paths,
            "verify": check,
        }
        added = listed.add(title, identity, {key: value for key, value in more.items() if value not in (None, [])})
    board = gate.open_board(workspace)
    output.json(board.describe(added)) if as_json else output.table([_row(board, added)])


@feature.command()
def claim(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="The feature; the next one if left out.")] = None,
    shared: Annotated[bool, typer.Option("--remote", help="Hold it across clones, through the team's remote.")] = False,
    minutes: Annotated[
        float | None, typer.Option("--minutes", min=0, max=10**6, metavar="N", help="When it expires.")
    ] = None,
    release: Annotated[bool, typer.Option("--release", help="Give it up instead.")] = False,
    as_json: Json = False,
) -> None:
    """Take a feature, so that nobody else starts on it.

    Of two racing claims one wins, and the other exits 1.

    \b
    Example:
      cairn feature claim login --remote
    """
    if release and name is None:
        raise typer.BadParameter("--release needs an ID")
    workspace = common.for_writing()
    board, remote = gate.open_board(workspace), remotes.choose(workspace, None, False) if shared else None
    if (chosen := board.list.find(name) if name else board.next(hosts.caller()[1])) is None:
        raise NotFoundError("no feature is ready to work on", "`cairn feature list` shows where each stands")
    until = None
    if release:
        said = (
            f"Released {chosen.id}." if claims.release(workspace, chosen, remote) else f"{chosen.id} was not claimed."
        )
    else:
        until = (
            claims.claim(workspace, chosen, workspace.config["claim_minutes"] if minutes is None else minutes, remote)
            .payload(payloads.Claim)
            .until
        )
        said = f"Claimed {chosen.id} until {clock.local(until or 0)}."
    output.json(
        {"id": chosen.id, "title": chosen.title, "until": until and clock.rfc3339(until)}
    ) if as_json else output.say(said)


@feature.command()
def verify(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="The feature.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every feature that is not dropped.")] = False,
    seconds: Annotated[
        float | None, typer.Option("--timeout", min=0.01, metavar="SECONDS", help="For each check.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a feature's check and record the evidence.

    Only exit 0 marks the feature as passing, and a failure marks it as not.

    \b
    Examples:
      cairn feature verify login
      cairn feature verify --all --timeout 120
    """
    if everything == (name is not None):
        raise typer.BadParameter("give either ID or --all")
    workspace = common.for_writing()
    listed = gate.open_board(workspace).list
    names = [listed.find(name).id] if name else [each.id for each in listed.features if not each.dropped]
    results: dict[str | None, Event] = {}
    for evidence in gate.verify_all(workspace, names, seconds, lambda line: output.tell(f"  {line}", FAINT)):
        results[evidence.key] = evidence
        if not as_json:
            kept = f" (kept {', '.join(evidence.attachments)})" if evidence.attachments else ""
            output.say((evidence.text, "green" if evidence.payload(payloads.Evidence).passed else "red"), (kept, FAINT))
    if as_json:
        output.json([{"feature": key, **evidence_json(evidence)} for key, evidence in results.items()])
    if failed := [str(key) for key, evidence in results.items() if not evidence.payload(payloads.Evidence).passed]:
        raise CairnError(f"not verified: {text.clip(', '.join(failed), 200)}", "mend that and verify again")


@feature.command()
def accept(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="The features; all that changed if left out.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accepted for scripts; nothing is asked.")] = False,
    as_json: Json = False,
) -> None:
    """Agree, as a person, to a change of the list.

    Removing a feature or changing its priority, paths or check needs this. It is refused in an agent's shell.

    \b
    Example:
      cairn feature accept login
    """
    accepted = audit.accept(gate.open_board(common.for_writing()), names or ())
    if as_json:
        output.json([{"id": name, "change": change} for name, change in accepted.items()])
    else:
        output.lines([f"Accepted that {name} {change}." for name, change in accepted.items()] or ["Nothing to accept."])
