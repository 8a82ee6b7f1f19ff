"""The latest sessions and commits, each with the reasoning behind it."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cairn.base import clock, ids, text
from cairn.briefing.item import Item, items, with_fate
from cairn.briefing.session_summary import summarize
from cairn.context import kinds, payloads, sessions
from cairn.context.events import Event, by_time
from cairn.context.query import Query, Span
from cairn.git import history
from cairn.knowledge.attempts import Attempts
from cairn.workspace import Workspace

_SESSIONS = 60
_COMMITS = 150
_NOTES = 1500
_UNRECORDED_COMMITS = 20
_EVENTS_OF_A_SESSION = 200
_STEPS_OF_A_SESSION = 40
_REQUESTS_OF_A_COMMIT = 3
_CHARACTERS = 1200
_TITLE_CHARACTERS = 160


class Entry(NamedTuple):
    kind: str  # session, commit or notes
    time: int
    title: str
    author: str | None
    branch: str | None
    steps: list[Item]
    id: str = ""
    summary: str = ""
    state: str = ""
    files: tuple[str, ...] = ()


def entries(workspace: Workspace, with_private: bool) -> tuple[list[Entry], Counter[str]]:
    """Newest first, and how much is too old to be among them."""
    log = workspace.log
    written = Query(kinds.NOTES, captured=False, with_private=with_private)
    notes = log.select(written, _NOTES)
    commits = log.select(Query(("commit",)), _COMMITS)
    recent = sessions.recent(log, None, _SESSIONS)
    shown = [*map(_session, recent), *_work(workspace, [*notes, *commits]), *_unrecorded_commits(workspace, commits)]
    session_count = log.session_count()
    beyond = {
        "note": log.count(written) - len(notes),
        "commit": log.count(Query(("commit",))) - len(commits),
        "session": session_count - len(recent) if len(recent) == _SESSIONS else 0,
    }
    left_out = Counter({noun: count for noun, count in beyond.items() if count > 0})
    return sorted(shown, key=lambda entry: -entry.time), left_out


def _session(session: sessions.Session) -> Entry:
    about = summarize(session)
    steps = _steps(session)
    last = session.last_event
    return Entry(
        kind="session",
        time=last.time if last else 0,
        title=about.intent or about.request or _edits(about.files) or f"A {about.agent} session",
        author=about.author,
        branch=about.branch,
        steps=steps,
        id=ids.short(session.id),
        summary=about.summary,
        state=about.state,
        files=tuple(about.files),
    )


def _edits(paths: Sequence[str]) -> str:
    names = [posixpath.basename(path) for path in paths[:3]]
    return f"Edited {', '.join(names)}" if names else ""


def _steps(session: sessions.Session) -> list[Item]:
    captured = session.query("request", "plan", "reply", "test", "think")._replace(captured=True, within_turns=True)
    told = session.log.select(captured, _EVENTS_OF_A_SESSION)
    # The agent's running commentary gives way first.
    steps = [event for event in told if event.text and (event.kind != "think" or len(told) <= _STEPS_OF_A_SESSION)]
    shown = [_step(event) for event in reversed(steps[:_STEPS_OF_A_SESSION])]
    if len(steps) > _STEPS_OF_A_SESSION:
        shown.insert(0, Item(None, "earlier", "Earlier steps are left out."))
    return shown


def _step(event: Event) -> Item:
    body = f"{event.text}: {event.payload(payloads.TestRun).outcome}" if event.kind == "test" else event.text
    return Item.of(event)._replace(text=text.clip(body, _CHARACTERS))


def _work(workspace: Workspace, happened: list[Event]) -> Iterator[Entry]:
    """Each commit with the notes since its branch's previous one; and the notes that no commit follows, by day."""
    attempts = Attempts(workspace.log)
    waiting: dict[str | None, list[Event]] = defaultdict(list)
    previous: dict[str | None, int] = {}
    for event in sorted(happened, key=by_time):
        # A session that was set aside is like a branch of its own.
        attempt = attempts.set_aside_with(event)
        lane = attempt.ending.id if attempt else event.branch
        if event.kind == "commit":
            since = previous.get(lane, event.time - clock.DAY)
            lanes = [lane, *(landed.ending.id for landed in attempts.landed_by(event))]
            behind = [note for name in lanes for note in waiting.pop(name, [])]
            yield _commit(workspace, attempts, event, behind, since)
            previous[lane] = event.time
        else:
            waiting[lane].append(event)
    for notes in waiting.values():
        days: dict[str, list[Event]] = defaultdict(list)
        for note in notes:
            days[clock.local(note.time, clock.DATE)].append(note)
        for day in days.values():
            yield _day(workspace, attempts, day)


def _commit(workspace: Workspace, attempts: Attempts, commit: Event, notes: list[Event], since: int) -> Entry:
    window = Query(("request",), [Span(commit.branch or "")], since=since, until=commit.time)
    asked = [request for request in workspace.log.select(window, _REQUESTS_OF_A_COMMIT) if request.text]
    asked = [request for request in asked if attempts.set_aside_with(request) == attempts.set_aside_with(commit)]
    behind = sorted([*asked, *notes], key=lambda event: event.time)
    short_id = (commit.commit or "")[:7]
    steps = _items(workspace, attempts, behind)
    return Entry("commit", commit.time, commit.text, commit.author, commit.branch, steps, short_id)


def _day(workspace: Workspace, attempts: Attempts, notes: list[Event]) -> Entry:
    last = notes[-1]
    title = text.clip(_leading(notes).text, _TITLE_CHARACTERS) or "Notes"
    if attempts.is_discarded(last):
        title = f"Set aside: {title}"
    return Entry("notes", last.time, title, last.author, last.branch, _items(workspace, attempts, notes))


def _leading(notes: list[Event]) -> Event:
    """The latest note of the weightiest kind."""
    for kind in ("milestone", "goal", "decision"):
        if of_kind := [note for note in notes if note.kind == kind and note.text]:
            return of_kind[-1]
    return notes[-1]


def _items(workspace: Workspace, attempts: Attempts, events: list[Event]) -> list[Item]:
    pairs = zip(items(workspace.log, events), events, strict=True)
    return [_clipped(with_fate(item, event, attempts)) for item, event in pairs if item.text]


def _clipped(item: Item) -> Item:
    why = text.clip(item.why, _CHARACTERS) if item.why else item.why
    return item._replace(text=text.clip(item.text, _CHARACTERS), why=why)


def _unrecorded_commits(workspace: Workspace, recorded: list[Event]) -> Iterator[Entry]:
    known = {event.commit for event in recorded}
    for commit in history.commits(workspace.repo, "HEAD", limit=_UNRECORDED_COMMITS, merges=False):
        if commit.oid not in known:
            yield Entry("commit", commit.time, history.shown_subject(commit), commit.author, None, [], commit.oid[:7])
