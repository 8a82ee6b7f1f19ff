"""What a first push would publish, in a few lines for a person to agree to."""

from cairn.base import clock, text
from cairn.base.errors import CairnError, ConsentError
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.query import Query
from cairn.sharing import destinations, exchange
from cairn.sharing import remote as remotes
from cairn.sharing.remote import Remote
from cairn.workspace import Workspace

_OF_A_SESSION = {
    "summary": "its intent, tasks, changed paths, test results, summaries and the machine's name",
    "full": "everything",
}
_NAMES_SHOWN = 5


def request(workspace: Workspace, remote: Remote, only: str | None = None) -> ConsentError | None:
    """None if this clone has pushed there before, or has nothing to push."""
    if not destinations.is_new(workspace, remote, only):
        return None
    report = exchange.Report(remote)
    exchange.preview_push(workspace, exchange.Options(only), report)
    if not report.sent_anything:
        return None
    details = [*_notes(report.sent.events), *_sessions(workspace, remote, report.sent.events), *_memory(report)]
    if report.purges_sent:
        details.append(f"{text.count(report.purges_sent, 'purge')}, which every clone carries out at its next pull")
    flag = " --personal" if remote.personal else ""
    opening = f"This is the first push from this clone to {remote.label}. Anyone who can read that will see:"
    closing = [*_staying(report), f"`cairn push{flag} --dry-run` lists every item."]
    lines = (opening, *(f"  {line}" for line in details), *closing)
    return ConsentError(f"this is the first push to {remote.label}", lines, question=f"Push to {remote.label}?")


def request_for_hooks(workspace: Workspace) -> ConsentError | None:
    """Hooks push with nobody there, so this is asked beforehand. None if they would push nowhere new."""
    details: list[str] = []
    for personal in (False, True) if workspace.config["personal_remote"] else (False,):
        try:
            remote = remotes.choose(workspace, None, personal)
            if destinations.is_new(workspace, remote, None):
                summary = request(workspace, remote)
                details += summary.details if summary else [f"Nothing waits to go to {remote.label} yet."]
        except CairnError as error:
            details.append(f"What the first push will publish cannot be shown, because {error.cause}.")
    if not details:
        return None
    question = "Let the hooks push notes, memory and sessions, past ones too, from now on?"
    return ConsentError("the hooks would push with nobody looking", tuple(details), question=question)


def _notes(events: list[Event]) -> list[str]:
    written = [event for event in events if not event.captured]
    counts = {
        "note": sum(event.kind in kinds.NOTES for event in written),
        "commit link": sum(event.kind == "commit" for event in written),
    }
    listed = [text.count(number, noun) for noun, number in counts.items() if number]
    lines = [f"{' and '.join(listed)}, with their authors' names"] if listed else []
    if counts["commit link"]:
        lines.append("  a link has its commit's subject, even if git has not pushed that commit")
    return lines


def _sessions(workspace: Workspace, remote: Remote, events: list[Event]) -> list[str]:
    """Only a hook records a session's start, so one without it was read from an old transcript."""
    began: dict[str, int] = {}
    for event in events:
        if event.captured and event.session:
            began[event.session] = min(event.time, began.get(event.session, event.time))
    past = [time for session, time in began.items() if not workspace.log.latest(Query(("start",), session=session))]
    lines = []
    if len(began) > len(past):
        lines.append(f"{text.count(len(began) - len(past), 'session')} that the hooks recorded")
    if past:
        since = clock.local(min(past), clock.DATE)
        lines.append(f"{text.count(len(past), 'past session')}, read from transcripts that go back to {since}")
    if lines:
        extent = _OF_A_SESSION.get("full" if remote.personal else workspace.config["share_sessions"], "")
        lines.append(f"  of each: {extent}")
    if lines and not remote.personal:
        lines.append("  to leave out one: `cairn forget --session ID`")
        lines.append("  to leave out all: `cairn config share_sessions none`")
    return lines


def _memory(report: exchange.Report) -> list[str]:
    lines = []
    for memory in report.published:
        if paths := [change.path for change in memory.changes]:
            names = text.elided(paths, _NAMES_SHOWN)
            lines.append(f"{text.count(len(paths), 'memory file')}, with secrets masked: {names}")
    return lines


def _staying(report: exchange.Report) -> list[str]:
    held = [file.path for memory in report.published for file in memory.held]
    staying = [text.first_few(held, _NAMES_SHOWN)] if held else []
    if private := report.sent.held["private"]:
        staying.append(text.count(private, "private note"))
    return [f"Held back: {'; '.join(staying)}."] if staying else []
