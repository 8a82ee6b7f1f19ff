"""The loop for work that spans many sessions."""

import importlib.util
from collections.abc import Callable
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.opening import Opened, ignore
from cairn.base.errors import CairnError, UsageError
from cairn.base.values import Listing, frozen

if TYPE_CHECKING:
    from cairn.api.outcomes.backlog import HarnessCheck, HarnessRun, Prompt
    from cairn.harness.ledger import LedgerRow
    from cairn.harness.scaffold import Scaffolded


class Harness(Opened):
    def harness_init(self) -> "Scaffolded":
        """Add the harness's files, or adopt the ones that are there."""
        from cairn.harness import scaffold

        with self._writing() as workspace:
            return scaffold.scaffold(workspace)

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
        checkpointer: str | None = None,
        thread: str | None = None,
        on_status: Callable[[str], None] = ignore,
        on_output: Callable[[str], None] = ignore,
    ) -> "HarnessRun":
        """Run the initializer, then a fresh session for each feature. The result says how far it got."""
        from cairn import hosts
        from cairn.api.outcomes.backlog import HarnessRun
        from cairn.harness import gate, loop

        if (checkpointer is None) != (thread is None):
            raise UsageError("a checkpointer and a thread go together", "give both")
        arguments.check_names(command)
        max_sessions = arguments.count(max_sessions, "number of sessions", least=0)
        max_tries = arguments.optional_count(max_tries, "number of tries")
        session_minutes = arguments.duration(session_minutes, "session's length")
        command = command or hosts.host(agent).unattended_command
        if not command:
            raise CairnError(f"cairn does not know how to start {agent}", "give the shell line with --command")
        if checkpointer and not importlib.util.find_spec("langgraph"):
            hint = "install it from the clone with `pip install '.[langgraph]'`"
            raise CairnError("--checkpointer needs the `langgraph` extra", hint)
        with self._writing() as workspace:
            tries = max_tries or workspace.config["max_tries"]
            settings = loop.Settings(command, max_sessions, tries, session_minutes * 60, goal)
            steps = loop.Loop(workspace, settings, on_status, on_output)
            if checkpointer and thread:
                from cairn.harness import graph

                state = graph.run(steps, checkpointer, thread)
            else:
                state = loop.run(steps)
            board, outcome = gate.open_board(workspace), state["outcome"] or "stuck"
            obstacles = tuple(board.obstacles()) if outcome == "stuck" else ()
            return HarnessRun(outcome, state.get("sessions", 0), frozen(board.counts()), obstacles)

    def harness_ledger(self) -> Listing["LedgerRow"]:
        """Every transition of a feature, oldest first."""
        from cairn.harness import ledger

        with self._reading() as workspace:
            return Listing(ledger.rows(workspace))
