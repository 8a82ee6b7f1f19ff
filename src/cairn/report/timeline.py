"""The latest sessions and commits, each with the reasoning behind it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cairn.base import clock, text
from cairn.briefing.item import Item, items
from cairn.briefing.session_summary import summarize
from cairn.context import kinds, payloads, sessions
from cairn.context.events import Event
from cairn.context.query import Query, Span
from cairn.git import history
from cairn.workspace import Workspace

_SESSIONS = 60
_COMMITS = 150
_NOTES = 1500
_STEPS_OF_A_SESSION = 40
_CHARACTERS = 1200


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


def entries(workspace: Workspace, with_private: bool) -> tuple[list[Entry], dict[str, int]]:
    """Newest first, and how much is too old to be among them."""
    log = workspace.log
    written = Query(kinds.NOTES, captured=False, with_private=with_private)
    notes, commits = log.select(written, _NOTES), log.select(Query(("commit",)), _COMMITS)
    recent = sessions.recent(log, None, _SESSIONS)
    found = [*map(_session, recent), *_work(workspace, [*notes, *commits]), *_unrecorded_commits(workspace, commits)]
    session_count = log.session_count()
    left_out = {
        "note": log.count(written) - len(notes),
        "commit": log.count(Query(("commit",))) - len(commits),
        "session": session_count - len(recent) if len(recent) == _SESSIONS else 0,
    }
    return sorted(found, key=lambda entry: -entry.time), {noun: count for noun, count in left_out.items() if count > 0}


def _session(session: sessions.Session) -> Entry:
    about = summarize(session)
    told = session.log.select(session.query("request", "plan", "reply", "test", "think")._replace(captured=True), 200)
    # The agent's running commentary gives way first.
    steps = [event for event in told if event.text and (event.kind != "think" or len(told) <= _STEPS_OF_A_SESSION)]
    shown = [_step(event) for event in reversed(steps[:_STEPS_OF_A_SESSION])]
    if len(steps) > _STEPS_OF_A_SESSION:
        shown.insert(0, Item(None, "earlier", "Earlier steps are left out."))
    last = session.last_event
    edited = "Edited " + ", ".join(path.rpartition("/")[2] for path in about.files[:3]) if about.files else ""
    title = about.intent or about.request or edited or f"A {about.agent} session"
    return Entry("session", last.time if last else 0, title, about.author, about.branch, shown, session.id[:8],
                 about.summary, about.state, tuple(about.files))  # fmt: skip


def _step(event: Event) -> Item:
    body = f"{event.text}: {event.payload(payloads.TestRun).verdict}" if event.kind == "test" else event.text
    return Item.of(event)._replace(text=text.clip(body, _CHARACTERS))


def _work(workspace: Workspace, happened: list[Event]) -> Iterator[Entry]:
    """Each commit with the notes since its branch's previous one; and the notes that no commit follows, by day."""
    waiting: dict[str | None, list[Event]] = defaultdict(list)
    previous: dict[str | None, int] = {}
    for event in sorted(happened, key=lambda each: (each.time, each.id)):
        if event.kind != "commit":
            waiting[event.branch].append(event)
            continue
        window = Query(
            ("request",),
            [Span(event.branch or "")],
            since=previous.get(event.branch, event.time - clock.DAY),
            until=event.time,
        )
        asked = [request for request in workspace.log.select(window, 3) if request.text]
        behind = sorted([*asked, *waiting.pop(event.branch, [])], key=lambda each: each.time)
        previous[event.branch] = event.time
        yield Entry(
            "commit",
            event.time,
            event.text,
            event.author,
            event.branch,
            _items(workspace, behind),
            (event.commit or "")[:7],
        )
    for branch, notes in waiting.items():
        days: dict[str, list[Event]] = defaultdict(list)
        for note in notes:
            days[clock.local(note.time)[:10]].append(note)
        for day in days.values():
            lead = next(
                (
                    each
                    for kind in ("milestone", "goal", "decision")
                    for each in day[::-1]
                    if each.kind == kind and each.text
                ),
                day[-1],
            )
            yield Entry(
                "notes",
                day[-1].time,
                text.clip(lead.text, 160) or "Notes",
                day[-1].author,
                branch,
                _items(workspace, day),
            )


def _items(workspace: Workspace, listed: list[Event]) -> list[Item]:
    found = items(workspace.log, listed)
    return [
        item._replace(text=text.clip(item.text, _CHARACTERS), why=item.why and text.clip(item.why, _CHARACTERS))
        for item in found
        if item.text
    ]


def _unrecorded_commits(workspace: Workspace, recorded: list[Event]) -> Iterator[Entry]:
    known = {event.commit for event in recorded}
    for commit in history.commits(workspace.repo, "HEAD", limit=20, merges=False):
        if commit.oid not in known:
            yield Entry("commit", commit.time, history.subject(commit), commit.author, None, [], commit.oid[:7])
