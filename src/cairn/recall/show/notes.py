"""One event or finding, with its history and its source."""

from collections.abc import Callable, Iterable

from cairn.base import values
from cairn.base.errors import CairnError
from cairn.base.people import is_someone_else
from cairn.briefing.item import Item, items
from cairn.briefing.session_summary import summarize
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import forms, kinds, payloads
from cairn.context.events import Event, by_time
from cairn.context.index import findings
from cairn.context.index.findings import Wanted
from cairn.context.lineage import Lineage
from cairn.context.log import Log
from cairn.context.query import Query
from cairn.context.sessions import Session
from cairn.git import history
from cairn.knowledge import excerpts, standing
from cairn.recall import knowledge
from cairn.recall.show.shown import Shown, ShownNote
from cairn.workspace import Workspace

# A branch's goals are one chain, however many there were.
_LONGEST_HISTORY = 20
_COMMITS_AFTER = 20


def starting_with(workspace: Workspace, prefix: str, limit: int) -> list[Event]:
    """Events and findings. A proposal is shown only as the finding that it gives, which goes when its source does."""
    log = workspace.log
    stored = [event for event in log.starting_with(prefix, limit) if event.kind != "proposal"]
    stored = [forms.now(log, event) for event in stored] or _brought_back(log, prefix)
    wanted = Wanted(standing.recent_commits(workspace), prefix=prefix, with_any_commit=True)
    found = [*stored, *standing.found(workspace, wanted), *findings.reviewed(log.index, prefix)]
    return list({event.id: event for event in found}.values())


def _brought_back(log: Log, prefix: str) -> list[Event]:
    """The id that a note had when it was hidden still leads to it."""
    try:
        found = forms.find(log, prefix)
    except CairnError:
        return []
    return [found] if forms.is_written(found) else []


def note(workspace: Workspace, event: Event) -> Shown:
    log = workspace.log
    earlier = _chain(event, lambda later: _by_ids(log, later.replaces))
    later = _chain(event, lambda earlier: log.replacing(excerpts.names(earlier)))
    session = Session(log, event.session) if event.session else None
    shown = ShownNote(
        item=_item(workspace, event),
        stands=log.is_live(event) and not later,
        replaces=tuple(items(log, earlier)),
        replaced_by=tuple(items(log, later)),
        pins=tuple(items(log, _pins(log, [event, *earlier]))),
        sources=tuple(items(log, _sources(log, event))),
        next_commit=_next_commit(log, event),
        in_session=summarize(session) if session and session.last_event else None,
        details=values.frozen(details(event)),
    )
    return Shown("note", shown)


def details(event: Event) -> dict[str, str]:
    """What its `data` adds for a reader."""
    found = {}
    if event.kind == "test":
        run = event.payload(payloads.TestRun)
        found = {"verdict": run.verdict, "failed": ", ".join(run.failed), "output": run.output}
    elif event.kind == "act":
        action = event.payload(payloads.Action)
        found = {"outcome": action.outcome or "", "message": action.message, "output": action.output}
    elif event.kind == "request":
        request = event.payload(payloads.Request)
        found = {"refused": request.refused, "meaning": request.meaning, "passed_over": ", ".join(request.passed_over)}
    elif event.kind in ("task", "checkpoint"):
        found = {"status": event.status or ""}
    elif event.kind == "message":
        found = {"to": event.key or ""}
    elif event.kind == "evidence":
        evidence = event.payload(payloads.Evidence)
        verdict = "passed" if evidence.passed else "failed"
        found = {"verdict": verdict, "command": evidence.command or "", "output": evidence.output}
    return {name: value for name, value in found.items() if value}


def _item(workspace: Workspace, event: Event) -> Item:
    is_written = not event.captured and event.kind in kinds.NOTES and event.kind not in kinds.CLOSINGS
    if is_written or event.grade:
        (item,) = knowledge.checked(Viewpoint(workspace), [event])
    else:
        (item,) = items(workspace.log, [event])
    if event.abridged:
        item = item.remarked("only this much of it was shared")
    if event.commit and not history.lookup(workspace.repo, [event.commit]):
        item = item.remarked("this clone does not have the commit")
    return item


def _chain(start: Event, neighbours: Callable[[Event], list[Event]]) -> list[Event]:
    """The nearest first."""
    reached, seen = [start], {start.id}
    for event in reached:
        if len(reached) > _LONGEST_HISTORY:
            break
        for neighbour in neighbours(event):
            if neighbour.id not in seen:
                seen.add(neighbour.id)
                reached.append(neighbour)
    return reached[1 : _LONGEST_HISTORY + 1]


def _by_ids(log: Log, ids: Iterable[str]) -> list[Event]:
    found = []
    for name in ids:
        stored = [event for event in log.get([name]).values() if event.kind != "proposal"]
        found += stored or findings.reviewed(log.index, name)[:1]
    return found


def _pins(log: Log, forms: list[Event]) -> list[Event]:
    """A pin passes to the note that replaces its own, but not to the next goal."""
    held = forms[:1] if forms[0].kind == "goal" else forms
    return sorted((pin for form in held for pin in log.select(Query(("pin", "unpin"), key=form.id))), key=by_time)


def _sources(log: Log, event: Event) -> list[Event]:
    quoted = findings.sources(event) if event.grade else event.marks.quoted
    return sorted((source for source in log.get(quoted).values() if source.kind != "proposal"), key=by_time)


def _next_commit(log: Log, event: Event) -> Item | None:
    if event.captured or event.kind not in kinds.REASONS:
        return None
    later = Query(("commit",), Lineage(log).spans(event.branch, event.time), since=event.time)
    for commit in log.select(later, _COMMITS_AFTER, oldest_first=True):
        if not is_someone_else(commit.author, event.author or ""):
            return Item.of(commit)._replace(id=commit.commit)
    return None
