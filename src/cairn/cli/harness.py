"""`cairn harness`: the long-running loop."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cairn import CairnError
from cairn.api import vocabulary
from cairn.base import clock, stopping, text
from cairn.cli import apps, common, completion, deadlines, harness_status, output, pager
from cairn.cli.common import Json
from cairn.cli.output import FAINT, ID, Cell

if TYPE_CHECKING:
    from cairn.results import LedgerRow

app = apps.new()
harness = apps.group(
    app,
    "harness",
    """Run work that spans many sessions.

    A feature is done only when its check passes.

    \b
    Examples:
      cairn harness init
      cairn harness run --agent claude --max-sessions 20
      cairn harness check --complete
    """,
)
Goal = Annotated[
    str | None,
    typer.Option("--goal", metavar="TEXT", help="What the first session plans the features for; - reads stdin."),
]
_VERDICTS = {
    "passed": "green",
    "verified": "green",
    "complete": "bold green",
    "failed": "red",
    "contaminated": "red",
    "gave-up": "red",
    "held": "yellow",
    "never-failed": "yellow",
}
_EXPLAINED = (
    *("contaminated", "deferred", "held", "never-failed", "gave-up"),
    *("baseline", "rechecked", "asked", "stopped", "complete"),
)


class Entry(StrEnum):
    INITIALIZER = "initializer"
    CODING = "coding"


@harness.command()
def init(
    browser: Annotated[
        bool | None,
        typer.Option("--browser/--no-browser", help="Check features in a browser. The default in a web project."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Add the harness's files, or adopt the ones that are there.

    It commits only what it wrote, and tags the commit `initializer`. It overwrites nothing, except that --browser
    replaces the plain init.sh and e2e.sh while they are untouched.

    \b
    Examples:
      cairn harness init
      cairn harness init --browser
    """
    with common.project() as project:
        result = project.harness_init(browser=browser)
    if as_json:
        output.json(result)
        return
    output.table([[("wrote  ", "green"), name] for name in result.written])
    output.table([[("adopted", FAINT), name] for name in result.adopted])
    if result.detected:
        output.say(f"This is a web project ({result.detected}), so e2e.sh drives a browser.")
        output.say("For the plain scripts: `git revert HEAD`, then `cairn harness init --no-browser`.")
    if result.browser:
        if "init.sh" in result.adopted:
            output.say("Your init.sh is kept. It has to start the app on $PORT, whose default is set in e2e.sh.")
        output.say("Try `./init.sh`, then `./e2e.sh smoke`. A feature's check is e2e/ID.cjs.")
    tagged = "Tagged the commit `initializer`. " if result.tagged else ""
    output.say(f"{tagged}Next: `cairn feature add`, or `cairn harness run`.")


@harness.command()
def prompt(
    entry: Annotated[Entry, typer.Argument(metavar="initializer|coding", help="Which prompt.")],
    name: Annotated[str | None, typer.Option("--feature", metavar="ID", help="This feature, not the next one.")] = None,
    goal: Goal = None,
    as_json: Json = False,
) -> None:
    """Print the prompt that starts a session.

    A project overrides one with .cairn/prompts/initializer.md or .cairn/prompts/coding.md.

    \b
    Example:
      cairn harness prompt coding | claude -p
    """
    with common.project() as project:
        result = project.harness_prompt(entry.value, feature=name, goal=common.given_text(goal) if goal else None)
    if as_json:
        output.json(result)
    else:
        output.lines(result.prompt.splitlines())


@harness.command()
def check(
    complete: Annotated[
        bool, typer.Option("--complete", help="Also require every feature verified on this code.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fail if the feature list or the last session broke a rule.

    Run it in a pre-commit hook, or in CI after `cairn pull`.

    \b
    Example:
      cairn harness check --complete
    """
    with common.project() as project:
        result = project.harness_check(complete=complete)
    if as_json:
        output.json(result)
    elif result.ok:
        output.say(f"No problems; {_verified(result.features)}.")
    else:
        output.table([[("✗", "red"), problem.text] for problem in result.problems], gap=1)
    if not result.ok:
        raise CairnError(f"the harness check found {text.count(len(result.problems), 'problem')}", "mend those listed")


def _verified(counts: Mapping[str, int]) -> str:
    return f"{counts['verified']} of {counts['total']} features verified"


@harness.command()
def run(
    agent: Annotated[
        str,
        typer.Option(
            "--agent",
            metavar="AGENT",
            autocompletion=completion.among(vocabulary.UNATTENDED_AGENTS),
            help=f"Who does the work: {text.one_of(vocabulary.UNATTENDED_AGENTS)}.",
        ),
    ] = "claude",
    command: Annotated[
        str | None,
        typer.Option(
            "--command", metavar="CMD", help="Run this shell line instead of an agent. It gets the prompt on stdin."
        ),
    ] = None,
    max_sessions: Annotated[
        int, typer.Option("--max-sessions", min=0, metavar="N", help="Stop after this many sessions.")
    ] = 10,
    max_tries: Annotated[
        int | None,
        typer.Option(
            "--max-tries",
            min=1,
            metavar="N",
            help="Give up on a feature after N failed sessions, instead of `max_tries`.",
        ),
    ] = None,
    minutes: Annotated[
        float,
        typer.Option(
            "--session-minutes", min=0.001, max=10**6, metavar="N", help="A session's time limit, in minutes."
        ),
    ] = 120,
    goal: Goal = None,
    max_cost: Annotated[
        float | None, typer.Option("--max-cost", metavar="USD", help="Stop once the sessions have cost this much.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", metavar="TIME", help="Stop at 07:00, 2027-01-04T07:00, or after 8h.")
    ] = None,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=1, max=64, metavar="N", help="Sessions at once, each in a worktree.")
    ] = 1,
    remote: Annotated[
        bool | None,
        typer.Option(
            "--remote/--no-remote",
            help="Whether to push claims to the team's remote. By default, yes if it has cairn's data.",
            show_default=False,
        ),
    ] = None,
    checkpointer: Annotated[
        str | None,
        typer.Option("--checkpointer", metavar="URL", help="Keep the run's state in PostgreSQL, with LangGraph."),
    ] = None,
    thread: Annotated[
        str | None,
        typer.Option("--thread", metavar="ID", help="With --checkpointer: the name under which the run is kept."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Plan the features, then run a fresh session for each.

    cairn runs each check itself. A session that fails is kept under refs/cairn/rescue/, and the next starts from the
    last good commit. The agent gets the permissions that it needs to edit, check and commit, and the run prints them.
    A --command gets none from cairn.

    It exits 0 only when every feature is verified. `cairn harness status` says what needs you.

    \b
    Examples:
      cairn harness run --goal "a to-do web app" --max-sessions 20
      cairn harness run --max-sessions 100 --max-cost 50 --until 07:00 --jobs 3
    """
    if (checkpointer is None) != (thread is None):
        raise typer.BadParameter("--checkpointer and --thread go together")
    stopping.unwind_on_signals()
    with common.project() as project:
        result = project.harness_run(
            agent=agent,
            command=command,
            max_sessions=max_sessions,
            max_tries=max_tries,
            session_minutes=minutes,
            goal=common.given_text(goal) if goal else None,
            max_cost=max_cost,
            until=deadlines.parse(until) if until is not None else None,
            jobs=jobs,
            remote=remote,
            checkpointer=checkpointer,
            thread=thread,
            on_status=lambda line: output.tell(line, "bold"),
            on_output=output.echo,
        )
    summary = f"{_verified(result.features)} after {text.count(result.sessions, 'session')}"
    if result.cost_usd is not None:
        summary += f" and ${result.cost_usd:.2f}"
    if as_json:
        output.json(result)
    if result.outcome == "stuck":
        for obstacle in result.obstacles:
            output.tell(obstacle)
        raise CairnError(f"nothing more can be done, with {summary}", "`cairn harness status` says what needs you")
    if result.has_only_planned:
        planned = text.count(result.features["total"], "feature")
        output.tell(f"Planned {planned}. Read the checks, then run it again with a larger --max-sessions.", "bold")
        raise typer.Exit(1)
    if result.outcome != "complete":
        hint = "mend that, and run it again" if result.outcome == "no-progress" else "run it again to go on"
        raise CairnError(f"stopped with {summary}, because {result.cause}", hint)
    if not as_json:
        output.say((f"Complete: {summary}.", "bold green"))


harness.command()(harness_status.status)


@harness.command("ledger")
def ledger_command(as_json: Json = False) -> None:
    """List every change of a feature's state, oldest first.

    Each has its feature, session, verdict, commit and policy version.

    \b
    Example:
      cairn harness ledger --json
    """
    pager.start()
    with common.project() as project:
        rows = project.harness_ledger()
    if as_json:
        output.json(rows)
    elif rows:
        output.table([_ledger_cells(row) for row in rows], gap=1)
    else:
        output.tell("The ledger is empty.")


def _ledger_cells(row: "LedgerRow") -> list[Cell]:
    facts = {"session": (row.session or "")[:8], "policy": row.policy_version, "saved at": row.rescue}
    about = output.aside(*(f"{label} {value}" for label, value in facts.items() if value))
    detail = f": {text.one_line(row.detail)}" if row.verdict in _EXPLAINED else ""
    return [
        (clock.local(row.time, "%m-%d %H:%M"), FAINT),
        ((row.commit or "")[:7], ID),
        (row.verdict, _VERDICTS.get(row.verdict, "")),
        [(row.feature or "-", "bold"), detail, about],
    ]
