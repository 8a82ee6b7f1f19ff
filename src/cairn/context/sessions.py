"""What the events say about one agent session."""

from functools import cached_property

from cairn import clock, text
from cairn.context.events import Event
from cairn.context.log import Log, Query, Span
from cairn.errors import CairnError, NotFoundError

ACTIVITY = ("request", "reply", "think", "observe", "act", "test")
# Past this, a session whose end nobody recorded is no longer taken to be running.
_QUIET = 12 * clock.HOUR
_MOST_AHEAD = 200


class Session:
    def __init__(self, log: Log, identity: str, at: int = clock.FOREVER) -> None:
        self.log = log
        self.id = identity
        self.at = at

    def query(self, *kinds: str) -> Query:
        return Query(kinds, session=self.id, until=self.at)

    def latest(self, *kinds: str) -> Event | None:
        return self.log.latest(self.query(*kinds))

    @cached_property
    def last_activity(self) -> Event | None:
        return self.log.latest(self.query(*ACTIVITY)._replace(captured=True))

    @cached_property
    def last_event(self) -> Event | None:
        return max(filter(None, (self.last_activity, self.latest("start", "end"))), key=lambda e: e.time, default=None)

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
        return bool(later and later.captured and (reply is None or later.time > reply.time))

    @cached_property
    def state(self) -> str:
        end, last = self.latest("end"), self.last_event
        reason = end.word("reason") if end and not (self.request and self.request.time > end.time) else None
        if reason == "finalized" or self.closing_note:
            return "finished"
        is_open = self.start and (end is None or self.start.time > end.time)
        if is_open and last and not clock.is_ahead(last.time) and min(self.at, clock.now()) - last.time < _QUIET:
            return "running"
        return "interrupted" if reason == "killed" or self.turn_is_open else "finished"

    @cached_property
    def closing_note(self) -> Event | None:
        """What `--finalize` wrote, if the session has taken no request since."""
        note = self.log.latest(self.query("end")._replace(captured=False))
        return note if note and not (self.request and self.request.time > note.time) else None

    @cached_property
    def intent(self) -> Event | None:
        opening = self.log.select(self.query("request", "plan"), 100, oldest_first=True)
        return next((event for event in opening if event.word("intent")), None)

    @cached_property
    def main_reply(self) -> Event | None:
        """The reply of the last turn that edited something, or else the last reply."""
        replies = [reply for reply in self.log.select(self.query("reply"), 50) if reply.text]
        return next((reply for reply in replies if reply.data.get("edited")), next(iter(replies), None))

    @cached_property
    def files(self) -> list[str]:
        """The paths that it changed, the latest first."""
        return list(dict.fromkeys(path for act in self.log.select(self.query("act"), 300) for path in act.files))

    @cached_property
    def tasks(self) -> list[Event]:
        """The latest state of each task in the host's list, in the list's order."""
        latest = {task.key: task for task in reversed(self.log.select(self.query("task"), 1000))}
        return sorted(latest.values(), key=lambda task: (task.number("position") or 0, task.time))


def recent(log: Log, spans: list[Span] | None, limit: int | None, at: int = clock.FOREVER) -> list[Session]:
    """The sessions that were active on the branch, the latest first."""
    kinds = ("request", "reply", "end")
    found: dict[str, int] = {}
    until = min(at, clock.horizon())
    while (limit is None or len(found) < limit) and (
        page := log.select(Query(kinds, spans, until=until), 40 if limit else 2000)
    ):
        for event in page:
            if event.session and _is_work(event):
                found.setdefault(event.session, event.time)
        until = page[-1].time - 1
    # One that a wrong clock dated ahead would otherwise be the latest until that date.
    for event in log.select(Query(kinds, spans, since=clock.horizon(), until=at), _MOST_AHEAD if limit else None):
        if event.session and _is_work(event) and event.session not in found:
            found[event.session] = log.believed_time(event)
    # A session can move to a branch in the middle of a turn, and so have no request there.
    for act in log.most_recent(Query(("act",), spans, until=at), 20) if spans else ():
        if act.session and act.captured:
            found[act.session] = max(log.believed_time(act), found.get(act.session, 0))
    return [Session(log, each, at) for each in sorted(found, key=found.__getitem__, reverse=True)[:limit]]


def _is_work(event: Event) -> bool:
    """A session that ended before anything was asked is not work to resume."""
    return event.captured != (event.kind == "end")


def find(log: Log, abbreviation: str) -> Session:
    prefix = text.well_formed(abbreviation)
    sql = "SELECT DISTINCT session FROM events WHERE session >= ? AND session < ? ORDER BY session LIMIT 2"
    found = [row[0] for row in log.index.rows(sql, (prefix, prefix + "\U0010ffff"))]
    if not found:
        raise NotFoundError(f"no session has the id {abbreviation}", "`cairn recall sessions` lists them")
    if len(found) > 1 and found[0] != prefix:
        raise CairnError(f"the session id {abbreviation} is ambiguous", "give more of it")
    return Session(log, found[0])
