"""Where a run's checks take place: against what `init.sh` has just started, and nothing older."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from cairn import processes
from cairn.features.board import Board
from cairn.features.listing import Feature
from cairn.harness import gate
from cairn.harness.attempt import Fault
from cairn.workspace import Workspace

SCRIPT = "init.sh"


def run_init(
    keeper: processes.Keeper, root: Path, seconds: float, env: Mapping[str, str], echo: Callable[[str], None] | None
) -> Fault | None:
    """Its servers stay up until the keeper ends them."""
    script = f"./{SCRIPT}" if os.access(root / SCRIPT, os.X_OK) else f"sh {SCRIPT}"
    return _fault(SCRIPT, keeper.run(script, root, seconds, env, echo=echo), seconds)


def _fault(what: str, outcome: processes.Outcome, seconds: float) -> Fault | None:
    if outcome.status == 0:
        return None
    return Fault(f"{what} {gate.verdict_of(outcome.status, seconds)}", outcome.output, trouble=f"{what} fails")


class Stand(contextlib.ExitStack):
    def __init__(self, workspace: Workspace, echo: Callable[[str], None]) -> None:
        super().__init__()
        self._root = workspace.repo.root
        self._seconds: float = workspace.config["verify_timeout"]
        self._pause: float = workspace.config["backoff_seconds"]
        self._echo = echo
        # Two, so that what a check leaves can be ended while the servers stay.
        self._servers = self.enter_context(processes.Keeper())
        self._checks = self.enter_context(processes.Keeper())

    @contextlib.contextmanager
    def set_up(self, root: Path | None = None) -> Iterator[Fault | None]:
        """Yields what went wrong with `init.sh`, if anything."""
        try:
            failure = run_init(self._servers, root or self._root, self._seconds, {}, self._echo)
            if failure:  # a port may not have been free yet, or a download may have failed
                self._servers.end_all()
                time.sleep(self._pause)
                failure = run_init(self._servers, root or self._root, self._seconds, {}, self._echo)
            yield failure
        finally:
            self._servers.end_all()

    def check(self, board: Board, feature: Feature, aloud: bool = False, root: Path | None = None) -> gate.Run:
        return gate.run_check(board, feature, self._checks, echo=self._echo if aloud else None, root=root)

    def quick_check(self, command: str) -> Fault | None:
        outcome = self._checks.run(command, self._root, self._seconds, {}, echo=self._echo)
        self._checks.end_all()
        return _fault("the quick check", outcome, self._seconds)
