"""One run for one session: whether it is worth a call and allowed, the call, and storing what it gave."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from cairn.base import clock, ids, text
from cairn.base.errors import CairnError, LimitError, NotFoundError
from cairn.base.locks import Lock
from cairn.base.statefile import StateFile
from cairn.context import kinds, sessions
from cairn.context.events import Event
from cairn.context.index.findings import Wanted
from cairn.context.sessions import Session
from cairn.context.state import State
from cairn.distill import asking, digest, one_shot, prompt, proposals
from cairn.distill.asking import Distiller
from cairn.distill.digest import Passage
from cairn.knowledge import standing
from cairn.workspace import Workspace

_SESSIONS_LOOKED_AT = 50
_SESSIONS_REMEMBERED = 1000


class Run(NamedTuple):
    proposals: list[Event]  # those that stand
    added: int = 0
    dropped: int = 0
    skipped: str | None = None  # why no agent was asked: empty or unchanged


class _Done(NamedTuple):
    """How far a session had got when it was last distilled."""

    passages: int = 0
    until: int = 0
    by: str = ""  # a hash, since a command may hold a key


class _Calls(NamedTuple):
    times: tuple[int, ...] = ()


def one_at_a_time(workspace: Workspace) -> AbstractContextManager[None]:
    """Not the clone's lock, which every hook and command needs while the agent thinks."""
    return Lock(workspace.repo.state_dir / "distill.lock", "a session is being distilled in this clone").held(0)


def latest_session(workspace: Workspace) -> Session:
    """Of those that were captured in this clone: this branch's latest, or else any branch's."""
    for spans in (State(workspace.log, workspace.repo.branch()).spans, None):
        for session in sessions.recent(workspace.log, spans, _SESSIONS_LOOKED_AT):
            if session.last_activity and not session.last_activity.abridged and not session.last_activity.received:
                return session
    raise NotFoundError("there is no session to distil", "`cairn capture session` reads this project's transcripts")


def usual_distiller(workspace: Workspace, session: Session) -> Distiller:
    """The setting, or else the session's own host, whose model has seen all of it before."""
    if workspace.config["distill"]:
        return Distiller.from_setting(workspace.config["distill"])
    last = session.last_activity
    if last and last.agent in one_shot.HOSTS and not last.received:
        return Distiller(agent=last.agent)
    raise CairnError("cairn does not know which agent to ask about this session", "give --agent or --command")


def by_hand(
    workspace: Workspace, session: Session, distiller: Distiller, again: bool, on_status: Callable[[str], None]
) -> Run:
    if not workspace.writable:
        raise CairnError(".git is read-only here, so nothing could be stored", "run this outside the sandbox")
    with one_at_a_time(workspace):
        told = digest.passages(workspace, session)
        if not told:
            return Run([], skipped="empty")
        done = _done(workspace).read().get(session.id, _Done())
        if not again and done.by == _hash(distiller) and not _has_gained(told, done):
            return Run(_candidates(workspace, session, _standing(session, "proposal")), skipped="unchanged")
        return _distil(workspace, session, distiller, told, on_status)


def unattended(workspace: Workspace, session: Session, distiller: Distiller) -> None:
    """Nobody asked for this session in particular, so a call has to be worth its cost. Hold `one_at_a_time`."""
    if session.is_headless or session.state == "running":
        return
    told = digest.passages(workspace, session)
    done = _done(workspace).read().get(session.id, _Done())
    if not digest.is_trivial(told) and _has_gained(told, done):
        _distil(workspace, session, distiller, told, lambda _: None)


def _distil(
    workspace: Workspace, session: Session, distiller: Distiller, told: list[Passage], on_status: Callable[[str], None]
) -> Run:
    shown = digest.fitted(told)
    question = prompt.write(shown, _known(session, told))
    _count_call(workspace)
    on_status(
        f"Asking {distiller.title} about session {ids.short(session.id)} ({text.count(len(question), 'character')})."
    )
    workspace.log.index.close()  # a purge may replace it meanwhile
    items = asking.ask(distiller, question, workspace.repo.root, workspace.config["distill_timeout"])
    run = _store(workspace, session, proposals.check(items, shown, workspace.repo.root))
    done = _done(workspace).read() | {session.id: _Done(len(told), _until(told), _hash(distiller))}
    _done(workspace).write(dict(list(done.items())[-_SESSIONS_REMEMBERED:]))
    return run


def _store(workspace: Workspace, session: Session, proposed: proposals.Proposed) -> Run:
    log = workspace.log
    with workspace.locked():
        log.index.outdate()
        # A source may have been forgotten while the agent was thinking.
        sources = log.get(event.marks.quotes or "" for event in proposed.accepted)
        backed = [event for event in proposed.accepted if event.marks.quotes in sources]
        earlier = _earlier(session, backed)
        firsts = [next((old for old in earlier if proposals.repeats(event, old)), event) for event in backed]
        added = log.record(firsts)
    dropped = proposed.dropped + len(proposed.accepted) - len(backed)
    stored = log.get(event.id for event in firsts)
    listed = {event.id: stored[event.id] for event in firsts if event.id in stored}
    candidates = _candidates(workspace, session, list(listed.values()))
    new = {event.id for event in added}
    return Run(candidates, sum(event.id in new for event in candidates), dropped)


def _earlier(session: Session, proposed: list[Event]) -> list[Event]:
    """The session's proposals, whatever became of them. A forgotten one is found through its source."""
    quoting = [event for each in proposed for event in session.log.with_same_text(each.marks.quotes or "")]
    return [*session.select(session.query("proposal")), *(event for event in quoting if event.kind == "proposal")]


def _candidates(workspace: Workspace, session: Session, proposed: list[Event]) -> list[Event]:
    """Those that `review` would offer."""
    offered = {finding.id for finding in standing.found(workspace, Wanted(sessions=[session.id]))}
    return [event for event in proposed if event.id in offered]


def _known(session: Session, told: list[Passage]) -> list[Event]:
    """The session's shared notes, and earlier proposals whose sources may still be shown, kept and dropped ones too."""
    sources = {passage.source.id for passage in told}
    notes = [note for note in _standing(session, *kinds.KNOWLEDGE) if not note.private and not note.captured]
    earlier = session.select(session.query("proposal"), oldest_first=True)
    return notes + [event for event in earlier if event.marks.quotes in sources]


def _standing(session: Session, *wanted_kinds: str) -> list[Event]:
    return list(filter(session.log.is_live, session.select(session.query(*wanted_kinds), oldest_first=True)))


def _count_call(workspace: Workspace) -> None:
    """Before it is made, since one that fails may have cost as much."""
    file = workspace.state("distill-calls", _Calls)
    now = clock.now()
    recent = [moment for moment in file.read().times if abs(now - moment) < clock.DAY]
    allowed = workspace.config["distill_calls"]
    if len(recent) >= allowed:
        cause = f"distilling has reached its limit of {text.count(allowed, 'call')} a day"
        raise LimitError(cause, "wait, or raise it with `cairn config distill_calls NUMBER`")
    file.write(_Calls((*recent, now)))


def _done(workspace: Workspace) -> StateFile[dict[str, _Done]]:
    return workspace.state("distilled", dict[str, _Done])


def _has_gained(told: list[Passage], done: _Done) -> bool:
    return len(told) > done.passages or _until(told) > done.until


def _until(told: list[Passage]) -> int:
    return max((passage.source.time for passage in told), default=0)


def _hash(distiller: Distiller) -> str:
    return hashlib.sha256((distiller.agent or distiller.command).encode(errors="replace")).hexdigest()[:16]
