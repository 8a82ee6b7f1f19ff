"""The loop, as steps over a small JSON state. `run` chains them, and `graph` wires the same ones into LangGraph.

choose ──► work ──► check ──► land ───┐     With --jobs, `work` runs several sessions, and their
  ▲  └──► confirm    ▲ └────► rescue ─┤     work goes through `check` one at a time, after all
  └───────────┴──────┴────────────────┘     have ended: no other session's server can answer a check.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, TypedDict

from cairn.base import clock, records, text
from cairn.base.errors import CairnError
from cairn.context import events
from cairn.features.board import Board
from cairn.features.code import Code
from cairn.features.listing import Feature
from cairn.git import history
from cairn.harness import (
    audit,
    choosing,
    gate,
    jobs,
    ledger,
    own_servers,
    recovery,
    run_record,
    scaffold,
    stale_locks,
    waiting,
)
from cairn.harness.attempt import INITIALIZER, Attempt, Fault
from cairn.harness.closing import Closing
from cairn.harness.judging import Trial
from cairn.harness.open_session import OpenSession
from cairn.harness.patience import Patience, Stop
from cairn.harness.run_claims import RunClaims
from cairn.harness.run_record import RunRecord
from cairn.harness.settings import Settings
from cairn.harness.sieve import sifting
from cairn.harness.site import Site
from cairn.harness.staffing import Staffing
from cairn.harness.stand import Stand
from cairn.harness.survey import Survey
from cairn.notes import writing
from cairn.workspace import Workspace


class Progress(TypedDict, total=False):
    tries: dict[str, int]
    feature: str | None  # the one that is at the gate, or will be first; None for the initializer
    session: str | None
    claimed: dict[str, str]  # by feature, the session that took it
    good: str  # the last good commit
    fault: str | None  # why the session cannot land
    outcome: str | None


class _Checkpoint(NamedTuple):
    """What is believed of a `Progress` that was saved in the database."""

    tries: Mapping[str, int] = MappingProxyType({})
    feature: str | None = None
    session: str | None = None
    claimed: Mapping[str, str] = MappingProxyType({})
    good: records.Oid | None = None
    outcome: str | None = None


_GOAL_CHARACTERS = 500
# `harness status` holds the lock for a moment.
_LOCK_SECONDS = 1


class Loop:
    def __init__(
        self, workspace: Workspace, settings: Settings, say: Callable[[str], None], echo: Callable[[str], None]
    ) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self._settings = settings
        self._say = say
        self._echo = echo
        self._site = Site(workspace, say)
        self._patience = Patience(settings)
        self._claims = RunClaims(workspace, settings, say)
        self._closing = Closing(self._site, self._claims)
        self._staffing = Staffing(self._site, settings, self._patience, echo)
        self.record = RunRecord()
        # A run is never resumed between these steps, so none of this has to be in the state.
        self._queue: list[Attempt] = []  # the first is at the gate
        self._start: str | None = None  # the commit under its work, once that is in the work tree
        self._code_at_start: Code | None = None
        self._fault: Fault | None = None

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Hold the worktree, and leave it at a good commit whatever happens."""
        if not self._site.branch:
            raise CairnError("HEAD is detached", "check out the branch to work on")
        finished = threading.Event()
        with run_record.lock(self._repo).held(_LOCK_SECONDS), contextlib.ExitStack() as ending:
            ending.callback(finished.set)
            stale_locks.clear(self._repo, self._say)
            recovery.recover(self._site, self._claims, "the run was killed")
            threading.Thread(target=self._site.open.keep_fresh, args=(finished,), daemon=True).start()
            self._prepare()
            self._note(started=clock.now())
            try:
                with Stand(self._workspace, self._echo) as self._stand:
                    self._survey = Survey(self._site, self._stand)
                    self._survey.require_quick_check(gate.open_board(self._workspace))
                    yield
            except BaseException as error:
                self._break_off(error)
                raise
            finally:
                self._note(ended=clock.now(), features=(), waiting_until=0)

    def _prepare(self) -> None:
        self._site.require_clean()
        scaffold.scaffold(self._workspace)
        board = gate.open_board(self._workspace)
        if changes := audit.changes(board):
            name, change = next(iter(changes.items()))
            raise CairnError(f"{name} {change}, and no person has agreed", "undo that, or run `cairn feature accept`")
        if self._settings.max_sessions and not (board.features and all(each.says_done for each in board.features)):
            self._staffing.preflight()
        own_servers.require_none(self._site, board.list)
        self._claims.choose_remote()

    def _break_off(self, error: BaseException) -> None:
        stop = (
            Stop("failed", str(error)) if isinstance(error, CairnError) else Stop("interrupted", "it was interrupted")
        )
        self._note(outcome=stop.outcome, cause=stop.cause)
        recovery.recover(self._site, self._claims, "the run was interrupted", self._queue)
        self._stop(stop)

    def _note(self, **changes: Any) -> None:
        counted = self.record._replace(sessions=self._patience.sessions, cost_usd=self._patience.cost_usd)
        self.record = counted._replace(**changes)
        run_record.file(self._repo).write(self.record)

    def _stop(self, stop: Stop) -> Progress:
        ledger.note(self._workspace, "stopped", None, None, stop.cause)
        self._note(outcome=stop.outcome, cause=stop.cause)
        return {"outcome": stop.outcome}

    def resume(self, saved: Mapping[str, object]) -> Progress:
        """The state to start from, given one that any clone may have saved. Only names and counts are taken."""
        checkpoint = records.load(_Checkpoint, saved)
        feature, good = checkpoint.feature, checkpoint.good
        # A run that reached its end starts afresh, as it does without a checkpoint.
        tries = {} if checkpoint.outcome in ("complete", "stuck") else dict(checkpoint.tries)
        if good and not (self._repo.find_commit(good) and history.is_ancestor(self._repo, good, "HEAD")):
            self._workspace.warn(
                f"this branch lacks the thread's last good commit, {good[:7]}, so its work may be done again"
            )
        # The thread's earlier runner is gone, and its claims would keep this one off those features.
        for name, session in (*checkpoint.claimed.items(), (feature, checkpoint.session)):
            self._claims.release(name, session)
        if feature and gate.open_board(self._workspace).list.with_id(feature):
            spent = text.count(tries.get(feature, 0), "failed try", "failed tries")
            ledger.note(self._workspace, "resumed", feature, None, f"after {spent}")
            self._say(f"Resuming {feature} after {spent}")
        return {"tries": tries, "feature": feature, "session": None, "claimed": {}, "fault": None, "outcome": None}

    def choose(self, state: Progress) -> Progress:
        """The next thing to do: sessions, accepted work, or the final check. An active feature goes first."""
        self._site.require_clean()
        self._workspace.log.index.outdate()
        board = self._survey.settle(gate.open_board(self._workspace))
        if clock.now() < self._settings.until:
            board = self._survey.see_checks_fail(board)
        cases = waiting.cases(board)
        spent = self.given_up(state)
        idle: Progress = {"tries": state.get("tries", {}), "feature": None, "session": None, "fault": None}
        self._queue = self._accepted_work(board, cases)
        if not self._queue:
            has_work = any(choosing.candidates(board, cases, spent)) if board.features else INITIALIZER not in spent
            if has_work and (stop := self._patience.stop()):
                return idle | self._stop(stop)
            if has_work and self._wait_for_host():
                return self.choose(state)
            self._queue = self._new_attempts(board, cases, state) if has_work else []
        self._code_at_start = board.code
        claimed = state.get("claimed", {}) | {attempt.name: attempt.session for attempt in self._queue}
        return idle | {"claimed": claimed, "outcome": None} | self._next_in_queue()

    def given_up(self, state: Progress) -> set[str]:
        return {name for name, count in state.get("tries", {}).items() if count >= self._settings.max_tries}

    def _accepted_work(self, board: Board, cases: Mapping[str, waiting.Case]) -> list[Attempt]:
        for case in choosing.accepted_work(board, cases):
            attempt = self._attempt(case.event.key)._replace(
                began=0, work=case.details.work, made_on=case.details.branch
            )
            if self._take(board.list.find(attempt.name), attempt):
                self._say(f"Taking up the accepted work on {attempt.name}")
                return [attempt]
        return []

    def _new_attempts(self, board: Board, cases: Mapping[str, waiting.Case], state: Progress) -> list[Attempt]:
        if not board.features:
            if INITIALIZER not in state.get("tries", {}):
                self._record_goal()
            attempt = self._attempt(None)
            self._site.open.add(attempt)
            return [attempt]
        attempts = []
        for feature in choosing.candidates(board, cases, self.given_up(state), state.get("feature")):
            attempt = self._attempt(feature.id)
            if self._take(feature, attempt):
                attempts.append(attempt)
            if len(attempts) == min(self._settings.jobs, self._patience.sessions_left):
                break
        return attempts

    def _take(self, feature: Feature, attempt: Attempt) -> bool:
        self._site.open.add(attempt)  # first, so that no crash leaves a claim that nobody knows of
        if self._claims.take(feature, attempt.session):
            return True
        self._site.open.close(attempt.session)
        return False

    def _attempt(self, feature: str | None) -> Attempt:
        return Attempt(events.random_id(), feature, self._repo.commit("HEAD"), self._site.branch, clock.now())

    def _record_goal(self) -> None:
        """Without a goal on record, later briefings would infer one from the entry prompt's own words."""
        if goal := text.one_line(self._settings.goal or "").strip():
            writing.write(self._workspace, "goal", text.clip(goal, _GOAL_CHARACTERS))

    def _wait_for_host(self) -> bool:
        """Returns whether it had to."""
        resume_at, cause = self._patience.resume_at, self._patience.waiting_for
        if resume_at <= clock.now():
            return False
        self._say(f"Waiting until {clock.local(resume_at, clock.DAY_AND_TIME + ':%S')}: {cause}")
        self._note(waiting_until=resume_at, cause=cause)
        while (left := resume_at - clock.now()) > 0:  # by the wall clock, which goes on while the machine sleeps
            time.sleep(min(left / clock.SECOND, 10))
        self._note(waiting_until=0, cause="")
        return True

    def _next_in_queue(self) -> Progress:
        self._note(features=[attempt.feature for attempt in self._queue if attempt.feature])
        first = self._queue[0] if self._queue else None
        return {
            "feature": first.feature if first else None,
            "session": first.session if first else None,
            "good": self._repo.commit("HEAD"),
            "fault": None,
        }

    def work(self, state: Progress) -> Progress:
        """Run `init.sh`, then a fresh session, for each feature that was chosen."""
        if self._queue[0].has_session:
            self._note(sessions=self._patience.sessions + len(self._queue))
            self._queue = self._staffing.run(self._queue)
        return self._next_in_queue()

    def check(self, state: Progress) -> Progress:
        """The gate."""
        attempt = self._queue[0]
        self._start = attempt.base if attempt.branch == self._site.branch and not attempt.work else None
        fault = attempt.fault
        if attempt.work and not fault:
            fault = self._bring(attempt, attempt.work)
        if self._start and self._code_at_start and not fault:
            trial = Trial(self._site, self._stand, attempt, self._start, self._code_at_start)
            fault = trial.fault(is_check_unproven=attempt.name in self._survey.unproven)
        self._fault = fault
        return {"fault": fault.reason if fault else None}

    def _bring(self, attempt: Attempt, work: str) -> Fault | None:
        site = self._site
        site.require_clean()
        self._code_at_start = self._survey.settle(gate.open_board(self._workspace)).code
        self._start = self._repo.commit("HEAD")
        sifting.remember(self._repo)
        site.open.enter(OpenSession(site.branch, self._start, attempt.session, attempt.feature))
        try:
            return jobs.bring(self._repo, work)
        except CairnError as error:
            return Fault(error.cause)

    def land(self, state: Progress) -> Progress:
        """Commit. That may still fail, which sends the work to `rescue`."""
        self._fault = self._closing.land(self._queue[0])
        if self._fault:
            return {"fault": self._fault.reason}
        self._patience.after_verdict(self._queue.pop(0), None)
        return self._next_in_queue()

    def rescue(self, state: Progress) -> Progress:
        """Keep the work under a ref, go back to the last good commit, and count the try if it was one."""
        assert self._fault
        fault = self._closing.in_context(self._queue[0], self._fault)
        attempt = self._queue[0] = self._closing.take_away(self._queue[0], self._start, fault)
        broken_anyway = self._broken_anyway(fault.broken) if fault.broken else ""
        if broken_anyway:
            fault = Fault(f"{broken_anyway} fails without its work too", verdict="deferred")
        self._closing.note_set_aside(attempt, fault)
        if broken_anyway:
            self._offer_again(attempt)
        self._patience.after_verdict(self._queue.pop(0), fault)
        tries = dict(state["tries"])
        if fault.verdict == "contaminated":
            tries[attempt.name] = tries.get(attempt.name, 0) + 1
            if tries[attempt.name] >= self._settings.max_tries:
                spent = text.count(tries[attempt.name], "try", "tries")
                ledger.note(self._workspace, "gave-up", attempt.feature, None, f"after {spent}")
                self._say(f"Gave up on {attempt.label}.")
        return {"tries": tries} | self._next_in_queue()

    def _offer_again(self, attempt: Attempt) -> None:
        again = self._attempt(attempt.feature)._replace(began=0, work=attempt.work)
        if self._take(gate.open_board(self._workspace).list.find(attempt.name), again):
            self._queue.insert(1, again._replace(made_on=attempt.made_on or attempt.branch))

    def _broken_anyway(self, names: tuple[str, ...]) -> str:
        """Someone's commit, the date or a service may be the cause. The features that are, are marked as failing."""
        listed = gate.open_board(self._workspace).list
        failed = self._survey.verify([listed.find(name) for name in names])
        return ", ".join(failed) if len(failed) == len(names) else ""

    def confirm(self, state: Progress) -> Progress:
        """Verify everything again on the final code. A failure sends the loop round once more."""
        finished = gate.open_board(self._workspace).in_state("verified", "stale")
        if finished:
            self._say(f"Verifying {text.count(len(finished), 'feature')} again")
            if self._survey.verify(finished):
                return {"outcome": None}
        counts = gate.open_board(self._workspace).counts()
        if not counts["total"] or counts["verified"] < counts["total"]:
            return self._stop(Stop("stuck", "nothing more can be done"))
        ledger.note(self._workspace, "complete", None, None, f"{text.count(counts['total'], 'feature')} verified")
        self._note(outcome="complete", cause="")
        return {"outcome": "complete"}


def following(step: str, state: Progress) -> str | None:
    """The step after this one, or None at the end. Only work without a fault gets from the gate to `land`."""
    if state.get("outcome"):
        return None
    if step == "choose":
        return "work" if state.get("session") else "confirm"
    if state.get("fault"):
        return "rescue"
    if step == "check":
        return "land"
    return "check" if state.get("session") else "choose"


STEPS = ("choose", "work", "check", "land", "rescue", "confirm")


def run(loop: Loop) -> Progress:
    state: Progress = {}
    step: str | None = STEPS[0]
    with loop.active():
        while step:
            state |= getattr(loop, step)(state)
            step = following(step, state)
    return state
