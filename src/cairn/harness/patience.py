"""When a run waits, and when it stops: the host's errors, sessions that lead nowhere, and the user's limits."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cairn.base import clock, text
from cairn.harness import gate
from cairn.harness.agent import Ending
from cairn.harness.attempt import Attempt, Fault, Usage
from cairn.harness.settings import Settings

_GROWTH = 3
_LONGEST_BACKOFF = 30 * clock.MINUTE
# Failures in a row after which the run stops. By default the waits between a host's errors come to an hour.
_MOST_CRASHES = 3
_MOST_HOST_ERRORS = 8
_MOST_STATED_RESETS = 20
_MOST_OF_ONE_TROUBLE = 3
_CAUSE_CHARACTERS = 300


class Stop(NamedTuple):
    outcome: str
    cause: str


class Patience:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.sessions = 0
        self.cost_usd: float | None = None
        self.resume_at = 0
        self.waiting_for = ""
        self._uncounted = 0  # sessions that the host never let begin
        self._failures = Counter[int]()  # in a row, by the limit that applies to their kind
        self._trouble: tuple[str | None, list[str]] = (None, [])  # and the feature of each session that it struck
        self._stop: Stop | None = None

    @property
    def sessions_left(self) -> int:
        return self._settings.max_sessions - (self.sessions - self._uncounted)

    @property
    def money_left(self) -> float | None:
        limit = self._settings.max_cost
        return None if limit is None else limit - (self.cost_usd or 0)

    def stop(self) -> Stop | None:
        """Why no further session may start."""
        if self._stop:
            return self._stop
        if self.sessions_left <= 0:
            return Stop("out-of-sessions", "it reached --max-sessions")
        if self.money_left is not None and self.money_left <= 0:
            return Stop("out-of-money", f"it reached --max-cost, having spent ${self.cost_usd or 0:.2f}")
        if clock.now() >= self._settings.until:
            return Stop("out-of-time", "it reached --until")
        if self.resume_at >= self._settings.until:
            again = clock.local(self.resume_at)
            return Stop("out-of-time", f"it could not go on before {again}, which is past --until: {self.waiting_for}")
        return None

    def ended(self, attempt: Attempt, ending: Ending) -> Attempt:
        """The attempt with what its ending means for it."""
        report = ending.report
        if report.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + report.cost_usd
        if report.error and ending.is_empty:
            self._uncounted += 1
        excuse = self._excuse(ending)
        used = Usage(round(ending.seconds, 3), report.cost_usd, report.tokens_in, report.tokens_out)
        attempt = attempt._replace(used=used, is_empty=ending.is_empty, mishap=_mishap(ending), excuse=excuse)
        attempt = attempt._replace(refused=report.denied)
        if excuse and ending.is_empty:
            return attempt._replace(fault=Fault(excuse, verdict="deferred"))
        return attempt

    def _excuse(self, ending: Ending) -> str | None:
        if ending.report.error:
            return f"the host failed: {ending.report.error.cause}"
        if ending.report.out_of_budget:
            return "it reached --max-cost"
        if ending.status is None and clock.now() >= self._settings.until:
            return "it reached --until"
        if ending.status and ending.is_empty:
            return f"it ended with status {ending.status} and changed nothing{_last_line(ending.output)}"
        return None

    def after_sessions(self, endings: Sequence[Ending]) -> None:
        """Those that ran at the same time met the same host, so they count as one failure."""
        if self._settings.max_cost is not None and self.cost_usd is None and any(e.status == 0 for e in endings):
            self._stop = Stop("no-progress", "the command does not report its cost, so --max-cost has to go")
        errors = [ending.report.error for ending in endings if ending.report.error]
        crashes = [ending for ending in endings if ending.status and ending.is_empty]
        if not errors and len(crashes) < len(endings):
            self._failures.clear()
        elif lasting := [error for error in errors if error.remedy]:
            self._stop = Stop("no-progress", f"the host failed: {lasting[0].cause}; {lasting[0].remedy}")
        elif resets := [error.resets_at for error in errors if error.resets_at]:
            self._fail(errors[0].cause, _MOST_STATED_RESETS, max(resets) + clock.SECOND)
        elif errors:
            self._fail(errors[0].cause, _MOST_HOST_ERRORS)
        else:
            self._fail(self._excuse(crashes[0]) or "", _MOST_CRASHES)

    def _fail(self, cause: str, most: int, reset: int = 0) -> None:
        backoff = self._settings.backoff_seconds * clock.SECOND * _GROWTH ** self._failures.total()
        self._failures[most] += 1
        self.resume_at = max(reset, clock.now() + int(min(backoff, _LONGEST_BACKOFF)))
        self.waiting_for = cause
        if self._failures[most] >= most:
            self._stop = self._stop or Stop(
                "no-progress", f"{self._failures.total()} sessions in a row failed: {cause}"
            )

    def after_verdict(self, attempt: Attempt, fault: Fault | None) -> None:
        """One trouble that strikes several features would use up the tries of all."""
        if fault is None:
            self._failures.clear()
        elif fault.verdict == "deferred":
            return
        trouble = fault.trouble if fault else None
        earlier, struck = self._trouble
        struck = [*struck, attempt.name] if trouble == earlier else [attempt.name]
        self._trouble = trouble, struck
        if fault and trouble and len(struck) >= _MOST_OF_ONE_TROUBLE and len(set(struck)) > 1:
            cause = f"{trouble}, {len(struck)} sessions in a row{_last_line(fault.output)}"
            self._stop = self._stop or Stop("no-progress", cause)


def _mishap(ending: Ending) -> str | None:
    if ending.status is None:
        return "it ran out of time"
    return f"it ended with status {ending.status}" if ending.status else None


def _last_line(output: str) -> str:
    _, _, line = gate.readable(output).strip().rpartition("\n")
    return f": {text.clip(text.one_line(line), _CAUSE_CHARACTERS)}" if line else ""
