"""The latest test run. Only that: most sessions have a failure somewhere, and few end on one."""

from cairn.base import clock, text
from cairn.briefing.model import Fact, Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import payloads
from cairn.context.events import Event

_PROSE_SUFFIXES = (".md", ".rst", ".txt")


def select(view: Viewpoint, limit: int | None) -> Part:
    event = _latest_run(view)
    if event is None:
        return Part()
    run, is_outdated = event.payload(payloads.TestRun), _was_code_edited_after(view, event)
    verdict, failed = run.verdict or "unknown", run.failed[:5]
    if verdict == "unknown":
        outcome = "ran, result unknown"
    else:
        outcome = f"{verdict}: {', '.join(failed)}" if failed else verdict
    remarks = [clock.age(event.time)]
    if is_outdated:
        remarks.append("code was edited after this run")
    details = {
        "command": text.clip(event.text, 200),
        "verdict": verdict,
        "failed": failed,
        "time": clock.to_datetime(event.time),
        "edited_since": is_outdated,
    }
    return Part(facts=[Fact("Tests", f"`{event.text}` {outcome}", tuple(remarks))], details={"tests": details})


def _latest_run(view: Viewpoint) -> Event | None:
    """On the branch, or in the last session before that moved here."""
    runs = view.log.most_recent(view.state.on_branch("test"), 1)
    if view.sessions and view.is_still_here(view.sessions[0]) and (run := view.sessions[0].latest("test")):
        runs.append(run)
    return max(runs, key=view.log.believed_time, default=None)


def _was_code_edited_after(view: Viewpoint, run: Event) -> bool:
    later = view.log.select(view.state.on_branch("act")._replace(since=view.log.believed_time(run)), 200)
    return any(not path.endswith(_PROSE_SUFFIXES) for act in later for path in act.files)
