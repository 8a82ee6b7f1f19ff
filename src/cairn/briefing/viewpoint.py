"""Where a briefing is seen from: a branch, a moment, and the code that goes with them."""

import itertools
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from cairn.base import clock
from cairn.clone import exchanges
from cairn.clone.exchanges import Exchanges
from cairn.context import kinds, links, payloads, sessions
from cairn.context.events import Event
from cairn.context.lineage import covers
from cairn.context.sessions import Session
from cairn.context.state import State
from cairn.git import history, worktree
from cairn.git.records import Commit
from cairn.knowledge.attempts import Attempts
from cairn.sessions import intent
from cairn.workspace import Workspace

_RECENT_ON_DEFAULT = 5
_MOST_OWN_COMMITS = 1000
_RECENT_SESSIONS = 3
_SESSIONS_SEARCHED = 25
_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


class Viewpoint:
    def __init__(
        self,
        workspace: Workspace,
        branch: str | None = None,
        at: str | None = None,
        with_private: bool = True,
        own_session: str | None = None,
    ) -> None:
        self.workspace = workspace
        self.repo = repo = workspace.repo
        self.log = workspace.log
        self.own_session = own_session
        self.at_commit = repo.commit(at) if at else None
        current, moment = repo.branch(), clock.FOREVER
        if self.at_commit:
            moment = links.moment_of(self.log, repo, self.at_commit)
            if branch is None and (recorded := links.snapshot_of(self.log, repo, self.at_commit)):
                branch = recorded.branch
        self.branch = workspace.branch_named(branch)
        self.is_checked_out = self.branch == current and not at
        self.state = State(self.log, self.branch, moment, with_private)
        self.attempts = Attempts(self.log, moment)
        self.answers: dict[tuple[object, ...], Any] = {}  # for `once`
        # What a prepared briefing rests on: files of the work tree, and sessions that were taken for someone else's.
        self.consulted_paths: set[str] = set()
        self.consulted_sessions: set[str] = set()

    def is_own_session(self, session: str | None) -> bool:
        if session is None:
            return False
        self.consulted_sessions.add(session)
        return session == self.own_session

    def of_branch(self, branch: str) -> "Viewpoint":
        """Another branch, for the same reader and the same moment."""
        other = Viewpoint(self.workspace, f"refs/heads/{branch}", with_private=self.state.with_private)
        other.consulted_paths = self.consulted_paths
        if self.at_commit:
            other.state = State(self.log, branch, self.state.at, self.state.with_private)
        return other

    @property
    def is_own_present(self) -> bool:
        """Whether the state of this clone matters: it does not for an earlier moment, or for someone else to read."""
        return not self.at_commit and self.state.with_private

    @cached_property
    def is_known(self) -> bool:
        return bool(self.tip or self.is_checked_out or self.log.latest(self.state.on_branch(*kinds.ACTIVITY)))

    @property
    def is_default(self) -> bool:
        default = self.workspace.default_branch.name
        return self.branch == default or default is None

    @cached_property
    def tip(self) -> str | None:
        """The branch's commit, if this clone has its code."""
        if self.at_commit or self.is_checked_out:
            return self.at_commit or self.repo.head()
        return history.branch_tip(self.repo, self.branch) if self.branch else None

    @cached_property
    def code_tips(self) -> list[str]:
        """Where the branch's work is now: on the branch or, once that is merged and gone, where it went."""
        if self.tip:
            return [self.tip]
        merged_into = {event.branch for event in self.state.lineage.merges(self.branch) if event.branch}
        return [tip for name in sorted(merged_into) if (tip := history.branch_tip(self.repo, name))]

    @cached_property
    def own_commits(self) -> list[Commit]:
        """Newest first. The default branch owns all history, so its latest few stand in."""
        if self.tip is None:
            return []
        if self.is_default:
            return history.commits(self.repo, self.tip, limit=_RECENT_ON_DEFAULT, merges=False)
        others = self.workspace.default_branch.tips
        return history.commits(self.repo, self.tip, without=others, limit=_MOST_OWN_COMMITS, merges=False)

    @cached_property
    def uncommitted(self) -> list[str]:
        return worktree.changed_paths(self.repo) if self.is_checked_out else []

    @cached_property
    def sessions(self) -> list[Session]:
        """The branch's last few, the latest first, and the last that worked. Helpers count if there is no other."""
        found = self._recent(_RECENT_SESSIONS)
        if len(found) == _RECENT_SESSIONS and not any(map(has_worked, found)):
            found = self._recent(_SESSIONS_SEARCHED)
        found = [session for session in found if not session.is_helper or has_worked(session)] or found
        latest, earlier = found[:_RECENT_SESSIONS], found[_RECENT_SESSIONS:]
        if any(map(has_worked, latest)):
            return latest
        return [*latest, *itertools.islice(filter(has_worked, earlier), 1)]

    def _recent(self, limit: int) -> list[Session]:
        return sessions.recent(self.log, self.state.spans, limit, self.state.at, self.state.with_private)

    @cached_property
    def main_session(self) -> Session | None:
        """The one to resume from: the latest that worked, which those that only read since do not displace."""
        if not self.sessions:
            return None
        if _has_begun_work(self.sessions[0]):
            return self.sessions[0]
        working = filter(has_worked, self.sessions)
        found = next(working, self.sessions[0])
        return found if self.is_still_here(found) else self.sessions[0]

    @property
    def later_session(self) -> Session | None:
        """The latest session, if it is not the main one."""
        return self.sessions[0] if self.sessions and self.sessions[0] is not self.main_session else None

    def is_still_here(self, session: Session) -> bool:
        """False once the session has moved on to another branch, taking its open work along."""
        return session.last_activity is None or covers(self.state.spans, session.last_activity)

    def is_on_default_branch(self, event: Event) -> bool:
        default = self.state.lineage.spans(self.workspace.default_branch.name)
        return covers(default, event) or event.branch in ("main", "master")

    def could_lead_here(self, event: Event) -> bool:
        """Work often starts on the default branch, and gets its own afterwards."""
        return covers(self.state.spans, event) or self.is_on_default_branch(event)

    @cached_property
    def exchanges(self) -> Exchanges:
        return exchanges.with_team(self.repo)


def has_worked(session: Session) -> bool:
    return session.has_worked or has_worked_by_shell(session)


def has_worked_by_shell(session: Session) -> bool:
    """Such edits leave no trace, but it was asked for a change, ran commands and ticked off a task."""
    return _was_asked_for_work(session) and bool(session.acts and session.completed_tasks)


def _was_asked_for_work(session: Session) -> bool:
    return session.intent is not None and intent.asks_for_work(session.intent.text)


def _has_begun_work(session: Session) -> bool:
    """It was asked for a change, and was cut off or asked back before its first edit."""
    if not _was_asked_for_work(session):
        return False
    reply = session.latest("reply")
    return session.turn_is_open or (reply is not None and bool(reply.payload(payloads.Reply).question))


def once(
    question: Callable[Concatenate[Viewpoint, _Arguments], _Answer],
) -> Callable[Concatenate[Viewpoint, _Arguments], _Answer]:
    """Answer a question once for each viewpoint, so that sections can ask each other in any order."""

    @wraps(question)
    def answer(view: Viewpoint, /, *arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Answer:
        key = (question, *arguments, *named.items())
        if key not in view.answers:
            view.answers[key] = question(view, *arguments, **named)
        found: _Answer = view.answers[key]
        return found

    return answer
