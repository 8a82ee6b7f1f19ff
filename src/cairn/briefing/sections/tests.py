"""The latest test run, and an earlier failure that no run since has covered."""

from cairn.base import clock, text
from cairn.briefing import ages
from cairn.briefing.model import Fact, Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import payloads, sessions
from cairn.context.events import Event
from cairn.sessions import suites

_MOST_RUNS = 30
_REMEMBERED = 14 * clock.DAY


def select(view: Viewpoint, limit: int | None) -> Part:
    runs = _runs(view)
    if not runs:
        return Part()
    fact, details = _described(view, runs[0])
    failure = _standing_failure(view, runs)
    if failure is None:
        return Part(facts=[fact], details={"tests": details})
    failing, about_failure = _described(view, failure)
    failing = failing._replace(remarks=(*failing.remarks, "not seen to pass since"))
    return Part(facts=[failing, fact], details={"tests": details, "failing_tests": about_failure})


def _described(view: Viewpoint, event: Event) -> tuple[Fact, dict[str, object]]:
    run, is_outdated = event.payload(payloads.TestRun), _was_code_edited_after(view, event)
    remarks = [ages.of(event.time)]
    if run.directory:
        remarks.append(f"in {run.directory}")
    if is_outdated:
        remarks.append("code was edited after this run")
    details = {
        "command": text.clip(event.text, 200),
        "verdict": run.verdict or "unknown",
        "failed": run.first_failed,
        "time": clock.to_datetime(event.time),
        "edited_since": is_outdated,
    }
    return Fact("Tests", f"`{event.text}` {run.outcome}", tuple(remarks)), details


def _runs(view: Viewpoint) -> list[Event]:
    """On the branch, or in the main session before that moved here. The latest first."""
    runs = view.log.most_recent(view.state.on_branch("test"), _MOST_RUNS)
    session = view.main_session
    if session and view.is_still_here(session):
        runs += (run for run in session.select(session.query("test"), _MOST_RUNS) if run not in runs)
    return sorted(runs, key=view.log.believed_time, reverse=True)


def _standing_failure(view: Viewpoint, runs: list[Event]) -> Event | None:
    """A later run speaks for a failure only if it ran all the same tests, and gave a verdict."""
    since = view.log.believed_time(runs[0]) - _REMEMBERED
    judged: list[Event] = []
    for run in runs:
        verdict = run.payload(payloads.TestRun).verdict
        is_open = verdict == "failed" and not any(_covers(later, run) for later in judged)
        if is_open and run is not runs[0] and run.time >= since:
            return run
        if verdict in ("passed", "failed"):
            judged.append(run)
    return None


def _covers(run: Event, other: Event) -> bool:
    directory, other_directory = run.payload(payloads.TestRun).directory, other.payload(payloads.TestRun).directory
    return suites.covers(run.text, other.text, directory, other_directory)


def _was_code_edited_after(view: Viewpoint, run: Event) -> bool:
    later = view.log.select(view.state.on_branch("act")._replace(since=view.log.believed_time(run)), 200)
    return any(sessions.is_code(path) for act in later for path in act.files)
