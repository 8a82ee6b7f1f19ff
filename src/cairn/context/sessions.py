"""What the events say about one agent session."""

import bisect
from functools import cached_property
from typing import NamedTuple

from cairn.base import clock, ids
from cairn.base.errors import CairnError, NotFoundError
from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.log import Log
from cairn.context.query import Query, Span

ACTIVITY = ("request", "reply", "think", "observe", "act", "test")
# Past this, a session whose end nobody recorded is no longer taken to be running.
_QUIET = 12 * clock.HOUR
_MOST_AHEAD = 200
_MOST_CHOICES = 8
TELLING = ("request", "reply", "task", "plan", "act")
MOST_TURNS = 200
_MOST_ACTS = 1000
_PROSE_ENDINGS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt")
_PROSE_NAMES = ("README", "LICENSE", "CHANGELOG", "NOTICE", "AUTHORS")
_BUILD_FILES = ("CMakeLists", "requirements", "constraints")  # which end in .txt


def is_code(path: str) -> bool:
    _, _, name = path.rpartition("/")
    if name.startswith(_BUILD_FILES):
        return True
    return not name.lower().endswith(_PROSE_ENDINGS) and name not in _PROSE_NAMES


class Turn(NamedTuple):
    """A request, and what followed it until the next."""

    request: Event
    acts: list[Event]
    reply: Event | None

    @property
    def edits(self) -> list[str]:
        """A path for each time that it was edited."""
        return [path for act in self.acts for path in act.files]

    @property
    def edited(self) -> bool:
        return bool(self.edits) or (self.reply is not None and self.reply.payload(payloads.Reply).edited)

    @property
    def committed(self) -> bool:
        return any(act.payload(payloads.Action).committed for act in self.acts)

    @property
    def worked(self) -> bool:
        """A commit shows changes that were made by shell."""
        return self.edited or self.committed

    @property
    def last_event(self) -> Event:
        return self.reply or (self.acts[-1] if self.acts else self.request)


class Session:
    def __init__(self, log: Log, identity: str, at: int = clock.FOREVER, with_private: bool = True) -> None:
        self.log = log
        self.id = log.index.marked(identity)
        self.at = at
        self.with_private = with_private

    def query(self, *kinds: str) -> Query:
        """Its requests are those that open a turn."""
        return Query(kinds, session=self.id, until=self.at, with_private=self.with_private, within_turns=False)

    def words(self) -> Query:
        """All that the person said, inside turns too."""
        return self.query("request")._replace(within_turns=True)

    def order(self, event: Event) -> tuple[int, int]:
        """A key that follows the transcript, even where its clock was put back."""
        if event.kind in ("start", "end") and self._setbacks and not clock.is_ahead(event.time):
            return self._setbacks, event.time  # these come from no transcript
        return event.marks.setbacks, event.time

    def is_after(self, event: Event | None, other: Event) -> bool:
        return event is not None and self.order(event) > self.order(other)

    @cached_property
    def _setbacks(self) -> int:
        if not self.log.has_setbacks(self.id, TELLING):
            return 0
        return max((event.marks.setbacks for event in self.log.select(self.query(*TELLING))), default=0)

    def select(self, query: Query, limit: int | None = None, oldest_first: bool = False) -> list[Event]:
        """As the log's, but in the session's own order."""
        if not self._setbacks:
            return self.log.select(query, limit, oldest_first)
        return sorted(self.log.select(query), key=self.order, reverse=not oldest_first)[:limit]

    def latest(self, *kinds: str, captured: bool | None = None) -> Event | None:
        return next(iter(self.select(self.query(*kinds)._replace(captured=captured), 1)), None)

    def earliest(self, *kinds: str) -> Event | None:
        return next(iter(self.select(self.query(*kinds), 1, oldest_first=True)), None)

    def request_of(self, reply: Event) -> Event | None:
        if not self._setbacks:
            return self.log.latest(self.query("request")._replace(until=reply.time))
        requests = self.select(self.query("request"))
        return next((request for request in requests if not self.is_after(request, reply)), None)

    def corrected_time(self, event: Event) -> int:
        """Its own time, unless the clock was put back before or after it. Then the nearest that can be believed."""
        if not self._setbacks:
            return event.time
        told = self.select(self.query(*TELLING), oldest_first=True)
        believable = [other for other in told if not clock.is_ahead(other.time)]
        if clock.is_ahead(event.time):
            return next((other.time for other in believable if self.is_after(other, event)), event.time)
        return max([event.time, *(other.time for other in believable if self.is_after(event, other))])

    @cached_property
    def last_activity(self) -> Event | None:
        return self.latest(*ACTIVITY, captured=True)

    @cached_property
    def last_event(self) -> Event | None:
        return max(filter(None, (self.last_activity, self.latest("start", "end"))), key=self.order, default=None)

    @cached_property
    def start(self) -> Event | None:
        return self.latest("start")

    @cached_property
    def request(self) -> Event | None:
        return self.latest("request")

    @property
    def turn_is_open(self) -> bool:
        """Whether the last request is still without a reply. A subagent may go on working after one."""
        reply = self.latest("reply")
        later = self.latest("request", "think") if reply else self.last_activity
        return bool(later and later.captured and (reply is None or self.is_after(later, reply)))

    @cached_property
    def state(self) -> str:
        end = self.latest("end")
        has_ended = end is not None and not self.is_after(self.request, end)
        reason = end.payload(payloads.End).reason if end and has_ended else None
        if reason == "finalized" or self.closing_note:
            return "finished"
        is_open = self.start is not None and (end is None or self.is_after(self.start, end))
        if is_open and self._is_recently_active():
            return "running"
        return "interrupted" if reason == "killed" or self.turn_is_open else "finished"

    def _is_recently_active(self) -> bool:
        last = self.last_event
        if last is None or clock.is_ahead(last.time):
            return False
        return self.at - last.time < _QUIET or not clock.has_come(last.time + _QUIET)

    @cached_property
    def closing_note(self) -> Event | None:
        """What `--finalize` wrote, if the session has taken no request since."""
        note = self.latest("end", captured=False)
        return note if note and not self.is_after(self.request, note) else None

    @cached_property
    def intent(self) -> Event | None:
        opening = self.select(self.query("request", "plan"), 100, oldest_first=True)
        return next((event for event in opening if event.payload(payloads.Intent).intent), None)

    @cached_property
    def is_headless(self) -> bool:
        opening = self.earliest("request")
        return opening is not None and opening.payload(payloads.Request).headless

    @cached_property
    def is_helper(self) -> bool:
        """One question from a program, such as another tool's summariser, that changed nothing."""
        return self.is_headless and len(self.turns) == 1 and not self.has_worked

    @cached_property
    def has_worked(self) -> bool:
        """Whether it did more than read and talk. Agents keep task lists for reading too, and edit by shell."""
        if self.files or self.closing_note or self.latest("plan") or self.unfinished_tasks:
            return True
        # With no intent, it was only asked to commit the work of another session.
        return self.intent is not None and any(act.payload(payloads.Action).committed for act in self.acts)

    @cached_property
    def acts(self) -> list[Event]:
        """The latest first."""
        return self.select(self.query("act"), _MOST_ACTS)

    @cached_property
    def turns(self) -> list[Turn]:
        """The latest `MOST_TURNS`, in order."""
        requests = self.select(self.query("request"), MOST_TURNS)[::-1]
        starts = [self.order(request) for request in requests]
        turns = [Turn(request, [], None) for request in requests]
        for event in reversed([*self.select(self.query("reply"), MOST_TURNS), *self.acts]):
            position = bisect.bisect_right(starts, self.order(event)) - 1
            if position >= 0 and event.kind == "act":
                turns[position].acts.append(event)
            elif position >= 0:
                turns[position] = turns[position]._replace(reply=event)
        return turns

    def turn_before(self, request: Event) -> Turn | None:
        earlier = [turn for turn in self.turns if self.is_after(request, turn.request)]
        return earlier[-1] if earlier else None

    @cached_property
    def main_reply(self) -> Event | None:
        """The reply of the last turn that edited something, or else the last reply."""
        replies = [reply for reply in self.select(self.query("reply"), 50) if reply.text]
        editing = [reply for reply in replies if reply.payload(payloads.Reply).edited]
        return (editing or replies)[0] if replies else None

    @cached_property
    def files(self) -> list[str]:
        """The paths that it changed, the latest first."""
        return list(dict.fromkeys(path for act in self.acts for path in act.files))

    @cached_property
    def tasks(self) -> list[Event]:
        """The latest state of each task in the host's list, in the list's order."""
        latest = {task.key: task for task in reversed(self.select(self.query("task"), 1000))}
        return sorted(latest.values(), key=lambda task: (task.payload(payloads.TaskState).position, task.time))

    @property
    def completed_tasks(self) -> list[Event]:
        return [task for task in self.tasks if task.status == "completed"]

    @property
    def unfinished_tasks(self) -> list[Event]:
        return [task for task in self.tasks if task.status in ("open", "in-progress")]


def recent(
    log: Log, spans: list[Span] | None, limit: int | None, at: int = clock.FOREVER, with_private: bool = True
) -> list[Session]:
    """The sessions that were active on the branch, the latest first."""
    signs = Query(("request", "reply", "end"), spans, with_private=with_private)
    last_active: dict[str, int] = {}
    until = min(at, clock.horizon())
    while limit is None or len(last_active) < limit:
        page = log.select(signs._replace(until=until), 40 if limit else 2000)
        if not page:
            break
        for event in page:
            if event.session and _is_work(event):
                last_active.setdefault(event.session, event.time)
        until = page[-1].time - 1
    # One that a wrong clock dated ahead would otherwise be the latest until that date.
    for event in log.select(signs._replace(since=clock.horizon(), until=at), _MOST_AHEAD if limit else None):
        if event.session and _is_work(event) and event.session not in last_active:
            last_active[event.session] = log.believed_time(event)
    if spans:
        # A session can move to a branch in the middle of a turn, and so have no request there.
        for act in log.most_recent(signs._replace(kinds=("act",), until=at), 20):
            if act.session and act.captured:
                last_active[act.session] = max(log.believed_time(act), last_active.get(act.session, 0))
    latest_first = sorted(last_active, key=lambda name: last_active[name], reverse=True)
    return [Session(log, name, at, with_private) for name in latest_first[:limit]]


def _is_work(event: Event) -> bool:
    """A session that ended before anything was asked is not work to resume."""
    if event.kind == "end":
        return not event.captured  # someone finalized it
    return event.captured


def in_full(log: Log, name: str) -> str:
    """For a name that may be a new session's. It means a known one only if it is as long as that is printed."""
    found = log.sessions_starting_with(name, limit=1)
    return find(log, name).id if found and name.startswith(ids.short(found[0])) else name


def find(log: Log, abbreviation: str, with_private: bool = True) -> Session:
    found = log.sessions_starting_with(abbreviation, limit=_MOST_CHOICES)
    if not found:
        raise NotFoundError(f"no session has the id {abbreviation}", "`cairn recall sessions` lists them")
    if len(found) > 1 and found[0] != abbreviation:
        raise CairnError(
            f"the session id {abbreviation} is ambiguous ({ids.listed(map(log.index.marked, found))})",
            "give more of it",
        )
    return Session(log, found[0], with_private=with_private)
