"""A session as a story: what was asked, decided, changed and tested."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from cairn import hosts
from cairn.base import clock, machine, values
from cairn.base.people import is_someone_else
from cairn.briefing.item import Item, items
from cairn.briefing.session_summary import summarize
from cairn.context import kinds, payloads
from cairn.context.events import Event, by_time
from cairn.context.index.findings import Wanted
from cairn.context.query import Query
from cairn.context.sessions import Session
from cairn.hosts import zstd_files
from cairn.knowledge import excerpts, standing
from cairn.recall.show import notes, session_commits, shortening
from cairn.recall.show.shown import Shown, ShownSession
from cairn.workspace import Workspace

# These are told elsewhere in the story, or say nothing. Any other captured kind is a step, a later version's too.
_NO_STEPS = ("start", "end", "approval", "task", "proposal")
_DETAIL = ("observe", "think", "act", "test", "summary")


def story(workspace: Workspace, session: Session, everything: bool) -> Shown:
    events = session.select(Query(session=session.id), oldest_first=True)
    captured = [event for event in events if event.captured]
    told = [event for event in captured if event.text and event.kind not in _NO_STEPS]
    summary = summarize(session)._replace(files=tuple(session.files))
    if session.last_event is None:  # only notes tell of it
        last = events[-1]
        when = clock.to_datetime(last.time)
        summary = summary._replace(agent=last.agent, author=last.author, branch=last.branch, time=when)
    whole = ShownSession(
        summary=summary,
        started=clock.to_datetime(events[0].time),
        steps=tuple(map(_step, told) if everything else _main_steps(told)),
        notes=tuple(_notes(workspace, session, events)),
        tasks=tuple(map(Item.of, session.unfinished_tasks)),
        tests=tuple(map(_step, _last_runs(captured))),
        commits=tuple(session_commits.made_in(workspace, session, events)),
        reopen=_reopening(workspace, session, summary.agent, summary.author),
        omitted=values.frozen({}),
    )
    return Shown("session", whole if everything else shortening.fitted(whole))


def _step(event: Event) -> Item:
    item, details = Item.of(event), notes.details(event)
    return item.remarked("failed") if details.get("outcome") == "failed" else item


def _main_steps(told: list[Event]) -> Iterator[Item]:
    """Without commands and narration, and with each run of edits as one step."""
    edits: list[Event] = []
    for event in told:
        if event.kind == "act" and event.files:
            edits.append(event)
        elif event.kind not in _DETAIL:
            yield from _as_one(edits)
            edits = []
            yield _step(event)
    yield from _as_one(edits)
    # Where it stopped in the middle of a turn, its last words say how far it had got.
    last_words = [event for event in told if event.kind in ("request", "reply", "think")][-1:]
    yield from (_step(event) for event in last_words if event.kind == "think")


def _as_one(edits: list[Event]) -> Iterator[Item]:
    if edits:
        paths = dict.fromkeys(path for edit in edits for path in edit.files)
        yield Item.of(edits[0])._replace(text=f"edited {', '.join(paths)}", files=())


def _notes(workspace: Workspace, session: Session, events: list[Event]) -> Iterator[Item]:
    log = workspace.log
    written = [event for event in events if not event.captured and event.kind in kinds.NOTES]
    quoted = standing.found(workspace, Wanted(grades=(excerpts.QUOTED,), sessions=[session.id]))
    listed = sorted([*written, *quoted], key=by_time)
    for event, item in zip(listed, items(log, listed), strict=True):
        item = item._replace(remarks=(), quote=None)  # they would name this session
        yield item if log.is_live(event) else item.remarked("closed or replaced")


def _last_runs(captured: list[Event]) -> list[Event]:
    last = {event.text: event for event in captured if event.kind == "test"}
    return sorted(last.values(), key=by_time)


def _reopening(workspace: Workspace, session: Session, agent: str | None, author: str | None) -> str | None:
    """A host can reopen only what it has itself."""
    if agent not in hosts.NAMES or is_someone_else(author, workspace.repo.author):
        return None
    host = hosts.host(agent)
    # No quoting keeps a host from reading a dash as an option, or a terminal from acting on a control.
    if host.resume_command is None or session.id.startswith("-") or not session.id.isprintable():
        return None
    place = session.start.payload(payloads.Start) if session.start else payloads.Start()
    if place.machine:
        is_here = machine.is_this(place.machine_id, place.machine)
    else:
        is_here = any(_is_named_after(path, session.id) for path in host.transcripts(workspace.repo))
    return f"{host.resume_command} {shlex.quote(session.id)}" if is_here else None


def _is_named_after(transcript: Path, session: str) -> bool:
    """A host puts the id, or its start, at the end of the file's name, or names its directory after it."""
    stem = zstd_files.plain_name(transcript).stem
    return session in (stem, transcript.parent.name) or stem.endswith((f"-{session}", f"-{session[:8]}"))
