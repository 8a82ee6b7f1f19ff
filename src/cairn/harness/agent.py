"""Run sessions: `init.sh`, then the agent, and then the end of all that either started."""

import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from cairn import processes
from cairn.base import clock
from cairn.features import listing
from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.harness import stand
from cairn.harness.attempt import Fault
from cairn.harness.sieve import sifting
from cairn.hosts import unattended


class Order(NamedTuple):
    """What one session is to do."""

    label: str
    root: Path
    command: str
    env: Mapping[str, str]
    prompt: Callable[[Fault | None], str]  # given what went wrong with init.sh
    needs_init: bool


class Limits(NamedTuple):
    init_seconds: float
    session_seconds: float
    until: int = clock.FOREVER


class Ending(NamedTuple):
    status: int | None  # None if it was stopped at a limit
    seconds: float
    is_empty: bool
    output: str
    report: unattended.Report

    @property
    def last_words(self) -> str:
        """A command that prints plain text ends with them."""
        return self.report.last_words or (self.output if self.status == 0 and self.report.tokens_in is None else "")


def run_all(orders: Sequence[Order], limits: Limits, echo: Callable[[str], None]) -> list[Ending]:
    """At the same time. With several, each line of output has its session's label in front."""
    with contextlib.ExitStack() as stack:
        keepers = [stack.enter_context(processes.Keeper()) for _ in orders]
        if len(orders) == 1:
            return [_run(orders[0], keepers[0], limits, echo, threading.Event())]
        speaking, stopping = threading.Lock(), threading.Event()

        def run(order: Order, keeper: processes.Keeper) -> Ending:
            def labelled(line: str) -> None:
                with speaking:
                    echo(f"[{order.label}] {line}")

            return _run(order, keeper, limits, labelled, stopping)

        pool = stack.enter_context(ThreadPoolExecutor(len(orders)))
        try:
            return list(pool.map(run, orders, keepers))
        finally:
            stopping.set()
            for keeper in keepers:
                keeper.interrupt()


def _run(
    order: Order, keeper: processes.Keeper, limits: Limits, echo: Callable[[str], None], stopping: threading.Event
) -> Ending:
    started = clock.now()
    listener = unattended.Listener()

    def hear(line: str) -> None:
        for shown in listener.hear(line):
            echo(shown)

    failure = stand.run_init(keeper, order.root, limits.init_seconds, order.env, echo) if order.needs_init else None
    repo = Repo(order.root)
    sifting.remember(repo)
    before = _files(repo)
    if stopping.is_set():
        return Ending(None, 0, True, "", listener.report(None))
    seconds = min(limits.session_seconds, max(0, limits.until - clock.now()) / clock.SECOND)
    outcome = keeper.run(order.command, order.root, seconds, order.env, order.prompt(failure), hear)
    keeper.end_all()
    elapsed = max(0, clock.now() - started) / clock.SECOND
    return Ending(outcome.status, elapsed, _files(repo) == before, outcome.output, listener.report(outcome.status))


def _files(repo: Repo) -> dict[str, str]:
    """Saying that nothing was done is not work."""
    return {path: entry for path, entry in worktree.contents(repo).items() if path != listing.PROGRESS}
