"""`cairn feature`: the backlog."""

from typing import TYPE_CHECKING, Annotated

import typer

from cairn import CairnError
from cairn.base import clock, text
from cairn.base.people import name_of
from cairn.cli import apps, common, output, pager
from cairn.cli.common import Json
from cairn.cli.output import FAINT, ID, Cell

if TYPE_CHECKING:
    from cairn.results import Feature, Verdict

app = apps.new()
feature = apps.group(
    app,
    "feature",
    """Work through a list of features, each with a check.

    The list is features.json or feature_list.json.

    \b
    Examples:
      cairn feature next
      cairn feature verify login
    """,
)
_STYLES = {"verified": "green", "claimed": "yellow", "stale": "yellow", "failing": "bold red", "dropped": FAINT}


def _row(shown: "Feature") -> list[Cell]:
    taken = f"taken by {name_of(shown.taken_by)}" if shown.taken_by else None
    title = text.clip(text.one_line(shown.title), 200)
    return [(shown.state, _STYLES.get(shown.state, "")), (shown.id, ID), [title, output.aside(taken)]]


@feature.command("list")
def list_command(as_json: Json = False) -> None:
    """List the features and their states.

    A `claimed` feature is marked as passing, but has no evidence. A `stale` one passed its check on other code.

    \b
    Example:
      cairn feature list
    """
    pager.start()
    with common.project() as project:
        listed = project.features()
    if as_json:
        output.json(listed)
        return
    output.table([_row(shown) for shown in listed.features])
    output.tell(f"{listed.counts['verified']} of {listed.counts['total']} verified.", FAINT)


@feature.command("next")
def next_command(as_json: Json = False) -> None:
    """Show the feature to work on.

    Regressions come first, then priority. One that waits for another, or that someone has claimed, is passed over.

    \b
    Example:
      cairn feature next
    """
    with common.project() as project:
        upcoming = project.next_feature()
    if as_json:
        output.json(upcoming)
    elif upcoming.feature:
        output.table([_row(upcoming.feature)])
    else:
        for line in ("No feature is ready to work on.", *upcoming.obstacles):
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
        list[str] | None,
        typer.Option("--depends-on", metavar="ID", help="A feature that must be done first. May be repeated."),
    ] = None,
    paths: Annotated[
        list[str] | None,
        typer.Option("--path", metavar="GLOB", help="Only a change to these files makes it stale. May be repeated."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Add a feature to the list.

    \b
    Example:
      cairn feature add "a user can log in" --id login --verify "./e2e.sh login"
    """
    title = common.given_text(title)
    with common.project() as project:
        added = project.add_feature(
            title, id=identity, verify=check, priority=priority, depends_on=depends_on, paths=paths
        )
    if as_json:
        output.json(added)
    else:
        output.table([_row(added)])


@feature.command()
def claim(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="The feature; the next one if left out.")] = None,
    shared: Annotated[bool, typer.Option("--remote", help="Hold it across clones, through the team's remote.")] = False,
    minutes: Annotated[
        float | None,
        typer.Option(
            "--minutes",
            min=0,
            max=10**6,
            metavar="N",
            help="How long the claim lasts, instead of the setting `claim_minutes`.",
        ),
    ] = None,
    release: Annotated[bool, typer.Option("--release", help="Give up your claim.")] = False,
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
    with common.project() as project:
        if release and name is not None:
            result = project.release_feature(name, remote=shared)
        else:
            result = project.claim_feature(name, remote=shared, minutes=minutes)
    if as_json:
        output.json(result)
    elif result.until:
        output.say(f"Claimed {result.id} until {clock.local(result.until)}.")
    else:
        output.say(f"Released {result.id}." if result.changed else f"{result.id} was not claimed.")


@feature.command()
def verify(
    name: Annotated[str | None, typer.Argument(metavar="ID", help="The feature.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every feature that is not dropped.")] = False,
    seconds: Annotated[
        float | None,
        typer.Option(
            "--timeout",
            min=0.01,
            metavar="SECONDS",
            help="Time limit for each check, instead of the setting `verify_timeout`.",
        ),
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

    def show(verdict: "Verdict") -> None:
        if not as_json:
            kept = ", ".join(verdict.evidence.attachments)
            style = "green" if verdict.evidence.passed else "red"
            output.say((verdict.text, style), output.aside(f"kept {kept}" if kept else None))

    with common.project() as project:
        verdicts = project.verify_features(name, timeout=seconds, on_output=output.echo, on_verdict=show)
    if as_json:
        output.json(verdicts)
    if failed := [verdict.feature for verdict in verdicts if not verdict.evidence.passed]:
        raise CairnError(f"not verified: {text.clip(', '.join(failed), 200)}", "mend that and verify again")


@feature.command()
def accept(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="The features; all that changed if left out.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Has no effect, since this command never asks.")] = False,
    as_json: Json = False,
) -> None:
    """Agree, as a person, to a change of the list.

    Removing a feature or changing its priority, paths or check needs this. It is refused in an agent's shell.

    \b
    Example:
      cairn feature accept login
    """
    with common.project() as project:
        changes = project.accept_features(names)
    if as_json:
        output.json(changes)
    elif changes:
        output.lines(f"Accepted that {accepted.id} {accepted.change}." for accepted in changes)
    else:
        output.say("Nothing to accept.")
