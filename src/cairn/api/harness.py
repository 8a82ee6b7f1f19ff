"""The loop for work that spans many sessions."""

import importlib.util
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.opening import Opened, ignore
from cairn.base import clock
from cairn.base.errors import CairnError, UsageError
from cairn.base.values import Listing, frozen

if TYPE_CHECKING:
    from cairn.api.outcomes.backlog import HarnessCheck, HarnessRun, Prompt
    from cairn.harness.ledger import LedgerRow
    from cairn.harness.scaffold import Scaffolded


class Harness(Opened):
    def harness_init(self, *, browser: bool | None = None) -> "Scaffolded":
        """Add the harness's files, or adopt the ones that are there.

        `browser` says whether `e2e.sh` drives a browser. By default it does in a web project.
        """
        from cairn.harness import scaffold

        with self._writing() as workspace:
            return scaffold.scaffold(workspace, browser)

    def harness_prompt(self, entry: str, *, feature: str | None = None, goal: str | None = None) -> "Prompt":
        """A session's entry prompt: `initializer`, for a goal, or `coding`, for a feature or the next one."""
        from cairn.api.outcomes.backlog import Prompt
        from cairn.harness import gate, policy

        entry = arguments.choice(entry, "prompt", ("initializer", "coding"))
        with self._reading() as workspace:
            if entry == "initializer":
                return Prompt(policy.initializer_prompt(workspace, goal), policy.version(workspace), None)
            board = gate.open_board(workspace)
            chosen = gate.named_or_next(board, feature)
            return Prompt(policy.coding_prompt(board, chosen), policy.version(workspace), chosen.id)

    def harness_check(self, *, complete: bool = False) -> "HarnessCheck":
        """Whether the list and the last session kept the rules and, with `complete`, every feature is verified."""
        from cairn.api.outcomes.backlog import HarnessCheck
        from cairn.harness import audit, gate

        with self._reading() as workspace:
            board = gate.open_board(workspace)
            problems = tuple(audit.problems(board, complete))
            return HarnessCheck(not problems, problems, frozen(board.counts()))

    def harness_run(
        self,
        *,
        agent: str = "claude",
        command: str | None = None,
        max_sessions: int = 10,
        max_tries: int | None = None,
        session_minutes: float = 120,
        goal: str | None = None,
        max_cost: float | None = None,
        until: datetime | None = None,
        jobs: int = 1,
        remote: bool | None = None,
        checkpointer: str | None = None,
        thread: str | None = None,
        on_status: Callable[[str], None] = ignore,
        on_output: Callable[[str], None] = ignore,
    ) -> "HarnessRun":
        """Run the initializer, then a fresh session for each feature. The result says how far it got.

        `max_cost` is in US dollars. `remote` says whether claims go to the team's remote; by default they do if the
        team keeps its memory there.
        """
        from cairn.api.outcomes.backlog import HarnessRun
        from cairn.harness import choosing, gate, ledger, loop
        from cairn.harness.settings import Settings
        from cairn.hosts import unattended

        if (checkpointer is None) != (thread is None):
            raise UsageError("a checkpointer and a thread go together", "give both")
        arguments.check_names(command)
        max_sessions = arguments.count(max_sessions, "number of sessions", least=0)
        max_tries = arguments.optional_count(max_tries, "number of tries")
        session_minutes = arguments.duration(session_minutes, "session's length")
        jobs = arguments.count(jobs, "number of jobs")
        deadline = clock.FOREVER if until is None else arguments.moment(until)
        runner = command or unattended.driver(agent)
        if max_cost is not None:
            max_cost = arguments.duration(max_cost, "most cost")
            if not isinstance(runner, str) and not runner.gives_cost:
                raise UsageError(
                    f"{agent} does not say what a session costs", "limit it with --max-sessions or --until"
                )
        if checkpointer and not importlib.util.find_spec("langgraph"):
            hint = "install it from the clone with `pip install '.[langgraph]'`"
            raise CairnError("--checkpointer needs the `langgraph` extra", hint)
        with self._writing() as workspace:
            tries = max_tries or workspace.config["max_tries"]
            backoff = workspace.config["backoff_seconds"]
            settings = Settings(
                runner, max_sessions, tries, session_minutes * 60, backoff, goal, max_cost, deadline, jobs, remote
            )
            steps = loop.Loop(workspace, settings, on_status, on_output)
            if checkpointer and thread:
                from cairn.harness import graph

                state = graph.run(steps, checkpointer, thread)
            else:
                state = loop.run(steps)
            board, outcome = gate.open_board(workspace), state["outcome"] or "stuck"
            obstacles = tuple(choosing.obstacles(board, steps.given_up(state))) if outcome == "stuck" else ()
            record = steps.record
            used_its_sessions = outcome == "out-of-sessions" and record.sessions > 0
            has_only_planned = used_its_sessions and ledger.ends_with_the_plan(workspace)
            counts = frozen(board.counts())
            return HarnessRun(
                outcome, record.sessions, counts, obstacles, record.cause, record.cost_usd, has_only_planned
            )

    def harness_ledger(self) -> Listing["LedgerRow"]:
        """Every transition of a feature, oldest first."""
        from cairn.harness import ledger

        with self._reading() as workspace:
            return Listing(ledger.rows(workspace))
