"""What captured sessions add to a briefing: an inferred goal, live tasks, the last session and the last test run."""

import re
from functools import cached_property

from cairn.base import clock, machine, text
from cairn.base.people import email_of, name_of
from cairn.briefing import session_summary
from cairn.briefing.model import Briefing, Fact, Item
from cairn.briefing.session_summary import summarize
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import payloads, sessions
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.context.log import Query
from cairn.context.sessions import Session
from cairn.sessions import intent

_SESSIONS = 3


class Captured:
    def __init__(self, view: Viewpoint) -> None:
        self._view = view
        self._log = view.log
        self.sessions = sessions.recent(view.log, view.state.spans, _SESSIONS, view.state.at)

    def goal(self) -> Item | None:
        """The latest plan's title, or else the earliest request that is not a chore."""
        view = self._view
        if view.is_default:
            # Everything passes through the default branch, so only its latest session says what it is about now.
            latest = [each for each in self.sessions if not _only_continues(each)][:1]
            latest = [each for each in latest if self._is_here(each)]
            stated = [event for each in latest for event in self._stated(each.query("request", "plan"))]
        else:
            stated = self._stated(view.state.on_branch("request")) + self._log.select(view.state.on_branch("plan"), 5)
            stated += self._carried(from_anywhere=not stated)
        plans = [event for event in stated if event.kind == "plan" and event.payload(payloads.Intent).intent]
        requests = [event for event in stated if event.kind == "request"]
        source = max(plans, key=self._log.believed_time, default=None) or min(requests, key=_time, default=None)
        return source and _inferred(source, "goal", source.payload(payloads.Intent).intent)

    def _stated(self, query: Query) -> list[Event]:
        return [
            event for event in self._log.select(query, 60, oldest_first=True) if event.payload(payloads.Intent).intent
        ]

    def _carried(self, from_anywhere: bool) -> list[Event]:
        """A session that moved here from the default branch brings its intent along; from another, as a last resort."""
        view = self._view
        first = next(
            iter(self._log.select(view.state.on_branch("request", "reply", "act")._replace(captured=True), 1, True)),
            None,
        )
        if first is None or first.session is None:
            return []
        default = view.state.lineage.spans(view.workspace.default_branch[0])
        before = self._stated(Query(("request", "plan"), session=first.session, until=first.time))
        return [
            event for event in before if from_anywhere or covers(default, event) or event.branch in ("main", "master")
        ]

    def _is_here(self, session: Session) -> bool:
        """False once the session has moved on to another branch, taking its open work along."""
        return session.last_activity is None or covers(self._view.state.spans, session.last_activity)

    @cached_property
    def tasks(self) -> tuple[list[Item], list[Item]]:
        """The open and the completed tasks of the hosts' own lists."""
        listed = [session for session in self.sessions if self._is_here(session)]
        completed = {task.text: task for each in listed for task in each.tasks if task.status == "completed"}
        live: dict[str, Event] = {}
        for session in (each for each in listed if each.tasks and not self._is_stale(each)):
            for task in session.tasks:
                if task.status in ("open", "in-progress") and task.text not in completed:
                    live.setdefault(task.text, task)
        still_open = sorted(filter(self._is_undismissed, live.values()), key=lambda t: t.status != "in-progress")
        done = completed.values()
        return [_inferred(task, "task", task.text) for task in still_open], [
            _inferred(task, "task", task.text) for task in done
        ]

    def _is_undismissed(self, event: Event) -> bool:
        """`capture done` closes a task in whichever state it was named."""
        states = self._log.select(Query(("task",), session=event.session, key=event.key)) if event.key else [event]
        return all(map(self._log.is_live, states))

    def _is_stale(self, session: Session) -> bool:
        """Agents forget to tick their lists off: a commit and a finished turn after the last update outdate one."""
        last_update = max(session.tasks, key=session.order)
        updated = session.corrected_time(last_update)
        replies = self._log.select(self._since(updated, "reply"), 2)
        # The last box is the one most often left: the work on it was done, and the conversation moved on.
        unticked = [task.status for task in session.tasks if task.status not in ("completed", "removed")]
        moved_on = session.is_after(session.request, last_update)
        only_last = unticked == ["in-progress"] and len(session.tasks) > 1 and not session.turn_is_open
        if only_last and (moved_on or any(intent.claims_completion(reply.text) for reply in replies)):
            return True
        return bool(replies) and self._committed_since(updated)

    def _since(self, moment: int, kind: str) -> Query:
        """Without what is dated ahead, which would outdate every list until that date."""
        state = self._view.state
        return state.on_branch(kind)._replace(since=moment, until=min(state.at, clock.horizon()))

    def _committed_since(self, moment: int) -> bool:
        view = self._view
        later = self._since(moment, "commit")
        if self._log.latest(later) or any(moment < commit.time <= later.until for commit in view.own_commits[:1]):
            return True
        return any(
            act.payload(payloads.Action).committed for act in self._log.select(later._replace(kinds=("act",)), 200)
        )

    def next_step(self) -> Item | None:
        """An interrupted request, or else the question that the agent ended on."""
        session = next(iter(self.sessions), None)
        if session is None or not self._is_here(session) or session.closing_note:
            return None
        if session.turn_is_open and session.request:
            asked = session_summary.asked(session.request)
            if (
                not asked
                or not self._log.is_live(session.request)
                or (session.state == "running" and not self._is_own(session))
            ):
                return None
            return _inferred(session.request, "request", asked, "the request that was interrupted")
        reply = session.latest("reply")
        if reply is None or not (question := reply.payload(payloads.Reply).question) or not self._log.is_live(reply):
            return None
        if intent.offers_to_commit(question) and not self._view.uncommitted:
            return None
        return _inferred(reply, "question", question, "waiting on you")

    def _is_own(self, session: Session) -> bool:
        return session.id == self._view.own_session

    def add_last(self, briefing: Briefing) -> None:
        if not self.sessions:
            return
        last = self.sessions[0]
        began = next(iter(last.select(last.query("start", "request"), 1, oldest_first=True)), None)
        parallel = [
            each
            for each in self.sessions[1:]
            if each.state == "running" or (began and self._was_active_after(each, began))
        ]
        briefing.facts += [self._fact(session) for session in (last, *parallel)]
        briefing.details["last_session"] = summarize(last).to_json()
        briefing.details["parallel_sessions"] = [summarize(session).to_json() for session in parallel]

    def _was_active_after(self, session: Session, event: Event) -> bool:
        believed = self._log.believed_time
        return session.last_activity is not None and believed(session.last_activity) > believed(event)

    def _fact(self, session: Session) -> Fact:
        about, last = summarize(session), session.last_event
        parts = [", ".join(filter(None, (about.agent, clock.age(last.time) if last else None, about.state)))]
        if len(about.request) > 15 or (about.request and (session.turn_is_open or not about.summary)):
            parts.append(f"asked: {about.request}")
        if session.turn_is_open and (action := session.latest("act")):
            parts.append(f"last action: {text.clip(action.text, 100)}")
        if about.summary:
            parts.append(f"said: {about.summary}")
        if (
            (reply := session.latest("reply"))
            and reply != session.main_reply
            and reply.text
            and not session.closing_note
        ):
            parts.append(f"and last: {text.clip(intent.summary(reply.text), 120)}")
        files = session.files
        remarks = ["this session"] if self._is_own(session) else []
        if last and email_of(last.author) != email_of(self._view.repo.author):
            remarks.append(name_of(last.author))
        place = session.start.payload(payloads.Start) if session.start else payloads.Start()
        if place.machine and not machine.is_this(place.machine_id, place.machine):
            remarks.append(f"on {place.machine}")
        if place.worktree and place.worktree != self._view.repo.root.name:
            remarks.append(f"in {place.worktree}")
        if session.last_activity and not self._is_here(session):
            remarks.append(f"moved to {session.last_activity.branch}")
        if files:
            remarks.append("edited " + ", ".join(files[:3]) + (f" and {len(files) - 3} more" if len(files) > 3 else ""))
        return Fact("Last", " · ".join(parts), tuple(text.clip(remark, 200) for remark in remarks))

    def add_tests(self, briefing: Briefing) -> None:
        """Only the latest run: most sessions have a failure somewhere, and few end on one."""
        runs: list[Event | None] = [*self._log.most_recent(self._view.state.on_branch("test"), 1)]
        runs += [session.latest("test") for session in self.sessions[:1] if self._is_here(session)]
        if (run := max(filter(None, runs), key=self._log.believed_time, default=None)) is None:
            return
        later = self._log.select(self._view.state.on_branch("act")._replace(since=self._log.believed_time(run)), 200)
        edited = any(not re.search(r"\.(md|rst|txt)$", path) for act in later for path in act.files)
        verdict, failed = run.payload(payloads.TestRun).verdict or "unknown", run.payload(payloads.TestRun).failed[:5]
        outcome = (
            "ran, result unknown" if verdict == "unknown" else verdict + (f": {', '.join(failed)}" if failed else "")
        )
        remarks = (clock.age(run.time), *(["code was edited after this run"] if edited else []))
        briefing.facts.append(Fact("Tests", f"`{run.text}` {outcome}", remarks))
        briefing.details["tests"] = {
            "command": text.clip(run.text, 200),
            "verdict": verdict,
            "failed": failed,
            "time": clock.rfc3339(run.time),
            "edited_since": edited,
        }


def _only_continues(session: Session) -> bool:
    """A session that was told no more than "carry on" is about whatever the one before it was."""
    opening = session.select(session.query("request"), 1, oldest_first=True)
    return session.intent is None and all(not each.text or intent.is_continuation(each.text) for each in opening)


def _inferred(event: Event, kind: str, body: str, remark: str | None = None) -> Item:
    return Item.of(event)._replace(kind=kind, text=body, commit=None).flagged("inferred", remark)


def _time(event: Event) -> int:
    return event.time
