"""`cairn harness`: the long-running loop."""

import importlib.util
import signal
import sys
from enum import StrEnum
from typing import Annotated

import typer

from cairn import hosts
from cairn.base import clock, text
from cairn.base.errors import CairnError, NotFoundError
from cairn.cli import common, output
from cairn.cli.common import Json
from cairn.cli.output import FAINT, ID, Cell
from cairn.harness import audit, gate, ledger, loop, policy, scaffold

app = common.new_app()
harness = common.group(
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
    str | None, typer.Option("--goal", metavar="TEXT", help="What the initializer plans for; - reads stdin.")
]
_VERDICTS = {
    "passed": "green",
    "verified": "green",
    "complete": "bold green",
    "failed": "red",
    "contaminated": "red",
    "gave-up": "red",
}


class Entry(StrEnum):
    INITIALIZER = "initializer"
    CODING = "coding"


@harness.command()
def init(as_json: Json = False) -> None:
    """Add the harness's files, or adopt the ones that are there.

    It overwrites nothing, commits only what it wrote, and tags the commit `initializer`.

    \b
    Example:
      cairn harness init
    """
    result = scaffold.scaffold(common.for_writing())
    if as_json:
        output.json(result._asdict())
        return
    for word, style, names in (("wrote  ", "green", result.written), ("adopted", FAINT, result.adopted)):
        output.table([[(word, style), name] for name in names])
    output.say(
        "Tagged the commit `initializer`. " * result.tagged + "Next: `cairn feature add`, or `cairn harness run`."
    )


@harness.command()
def prompt(
    entry: Annotated[Entry, typer.Argument(metavar="initializer|coding", help="Which prompt.")],
    name: Annotated[str | None, typer.Option("--feature", metavar="ID", help="This feature, not the next one.")] = None,
    goal: Goal = None,
    as_json: Json = False,
) -> None:
    """Print a session's entry prompt.

    A project overrides one with .cairn/prompts/initializer.md or .cairn/prompts/coding.md.

    \b
    Example:
      cairn harness prompt coding | claude -p
    """
    workspace, chosen = common.for_reading(), None
    if entry is Entry.INITIALIZER:
        body = policy.initializer_prompt(workspace, goal and common.given_text(goal))
    else:
        board = gate.open_board(workspace)
        if (chosen := board.list.find(name) if name else board.next(hosts.caller()[1])) is None:
            raise NotFoundError("no feature is ready to work on", "`cairn feature list` shows where each stands")
        body = policy.coding_prompt(board, chosen)
    if as_json:
        output.json({"prompt": body, "policy_version": policy.version(workspace), "feature": chosen and chosen.id})
    else:
        output.lines(body.splitlines())


@harness.command()
def check(
    complete: Annotated[
        bool, typer.Option("--complete", help="Also require every feature verified on this code.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Fail if the list or the last session broke the rules.

    For CI, after `cairn pull`, or a pre-commit hook.

    \b
    Example:
      cairn harness check --complete
    """
    board = gate.open_board(common.for_reading())
    problems, counts = audit.problems(board, complete), board.counts()
    if as_json:
        output.json({"ok": not problems, "problems": [each._asdict() for each in problems], "features": counts})
    else:
        output.table([[("✗", "red"), each.text] for each in problems], gap=1)
    if problems:
        raise CairnError(f"the harness check found {text.count(len(problems), 'problem')}", "mend those listed")
    if not as_json:
        output.say(f"No problems; {counts['verified']} of {counts['total']} features verified.")


@harness.command()
def run(
    agent: Annotated[str, typer.Option("--agent", metavar="AGENT", help="claude or codex.")] = "claude",
    command: Annotated[
        str | None,
        typer.Option("--command", metavar="CMD", help="The shell line that starts it; the prompt is on stdin."),
    ] = None,
    max_sessions: Annotated[int, typer.Option("--max-sessions", min=0, metavar="N", help="Stop after this many.")] = 10,
    max_tries: Annotated[
        int | None, typer.Option("--max-tries", min=1, metavar="N", help="Sessions for one feature.")
    ] = None,
    minutes: Annotated[
        float, typer.Option("--session-minutes", min=0.001, max=10**6, metavar="N", help="A session's time limit.")
    ] = 120,
    goal: Goal = None,
    checkpointer: Annotated[
        str | None,
        typer.Option("--checkpointer", metavar="URL", help="Keep the run's state in PostgreSQL, with LangGraph."),
    ] = None,
    thread: Annotated[str | None, typer.Option("--thread", metavar="ID", help="The run's name there.")] = None,
    as_json: Json = False,
) -> None:
    """Run the initializer, then a fresh session for each feature.

    cairn runs each check itself. A session that fails is kept under refs/cairn/rescue/, and the next starts from the
    last good commit. The agent's permissions are left as you have set them.

    It exits 0 only when every feature is verified.

    \b
    Examples:
      cairn harness run --goal "a to-do web app" --max-sessions 20
      cairn harness run --command "claude -p --permission-mode acceptEdits"
    """
    if (checkpointer is None) != (thread is None):
        raise typer.BadParameter("--checkpointer and --thread go together")
    if not (command := command or hosts.host(agent).unattended_command):
        raise CairnError(f"cairn does not know how to start {agent}", "give the shell line with --command")
    workspace = common.for_writing()
    tries = max_tries or workspace.config["max_tries"]
    settings = loop.Settings(command, max_sessions, tries, minutes * 60, goal and common.given_text(goal))
    steps = loop.Loop(
        workspace, settings, lambda line: output.tell(line, "bold"), lambda line: output.tell(f"  {line}", FAINT)
    )
    # A run started in the background inherits an ignored SIGINT, and should still stop cleanly on one.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if checkpointer and thread:
        if not importlib.util.find_spec("langgraph"):
            raise CairnError(
                "--checkpointer needs the `langgraph` extra",
                "install it from the clone with `pip install '.[langgraph]'`",
            )
        from cairn.harness import graph

        state = graph.run(steps, checkpointer, thread)
    else:
        state = loop.run(steps)
    counts = gate.open_board(workspace).counts()
    spent = text.count(state.get("sessions", 0), "session")
    summary = f"{counts['verified']} of {counts['total']} features verified after {spent}"
    if as_json:
        output.json({"outcome": state["outcome"], "sessions": state.get("sessions", 0), "features": counts})
    if state["outcome"] == "out-of-sessions":
        raise CairnError(f"stopped at --max-sessions with {summary}", "run it again to go on")
    if state["outcome"] != "complete":
        for obstacle in gate.open_board(workspace).obstacles():
            output.tell(obstacle)
        raise CairnError(
            f"nothing more can be done, with {summary}", "see `cairn feature list` and `cairn harness ledger`"
        )
    if not as_json:
        output.say((f"Complete: {summary}.", "bold green"))


@harness.command("ledger")
def ledger_command(as_json: Json = False) -> None:
    """List every transition, oldest first.

    Each has its feature, session, verdict, commit and policy version.

    \b
    Example:
      cairn harness ledger --json
    """
    found = ledger.rows(common.for_reading())
    if as_json:
        output.json(found)
        return
    if not found:
        output.tell("The ledger is empty.")
    rows: list[list[Cell]] = []
    for each in found:
        facts = (
            ("session", (each["session"] or "")[:8]),
            ("policy", each["policy_version"]),
            ("saved at", each["rescue"]),
        )
        about = ", ".join(f"{label} {value}" for label, value in facts if value)
        detail = (
            f": {text.one_line(each['detail'])}" if each["verdict"] in ("contaminated", "gave-up", "complete") else ""
        )
        when, verdict = (
            clock.local(clock.parse(each["time"]))[5:],
            (each["verdict"], _VERDICTS.get(each["verdict"], "")),
        )
        rows.append(
            [
                (when, FAINT),
                ((each["commit"] or "")[:7], ID),
                verdict,
                [(each["feature"] or "-", "bold"), detail, (f" ({about})" * bool(about), FAINT)],
            ]
        )
    output.table(rows, gap=1)
