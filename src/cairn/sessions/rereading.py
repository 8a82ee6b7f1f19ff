"""Read once more what cairn 0.1 has read, for what it passed over.

That is the person's words inside turns, approvals, some plans, linked pull requests, workflows' subagents, and all
subagents' reports. They are taken only where their turn's request stands in the log, so what was left out, forgotten or
purged stays out.
"""

import bisect
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cairn import hosts
from cairn.base.errors import describe
from cairn.context.events import Event
from cairn.hosts.contract import Context
from cairn.sessions import (
    additions,
    bookmarks,
    contents,
    discovery,
    hook_changes,
    misread,
    pull_requests,
    rereading_progress,
)
from cairn.sessions.bookmarks import Bookmark
from cairn.sessions.rereading_progress import Progress
from cairn.sessions.transcripts import Transcript
from cairn.workspace import Workspace

_SECONDS_AT_ONCE = 20
# What the first reading was told, since a transcript may not say it.
_SURROUNDINGS = ("session", "branch", "cwd", "foreign")


class _Turn(NamedTuple):
    request: Event
    passed_over: list[Event]


def of_all(workspace: Workspace) -> None:
    """For a while; the next call goes on. It holds the clone's lock only to store what it has found."""
    file = rereading_progress.file(workspace)
    progress = file.read()
    if not workspace.writable:
        return
    hook_changes.adopt_earlier_setup(workspace)
    known = {bookmark.path: bookmark for bookmark in (*bookmarks.read_all(workspace.repo), *_stand_ins(workspace))}
    deadline = time.monotonic() + _SECONDS_AT_ONCE
    for path in sorted(path for path in known if path > progress.last):
        _read_again(workspace, bookmarks.read(workspace.repo, Path(path)) or known[path])
        if time.monotonic() > deadline:
            file.write(Progress(last=path))
            return
    file.write(Progress(is_done=True))


def of_one(workspace: Workspace, path: Path) -> int:
    """Returns how many events were new."""
    saved = bookmarks.read(workspace.repo, path)
    return _read_again(workspace, saved) if saved else 0


def _stand_ins(workspace: Workspace) -> Iterator[Bookmark]:
    """For bookmarks that are gone, as after a purge. Then only the log can say how much of a transcript was read."""
    found, _ = discovery.survey(workspace, only_plain=True)  # 0.1 read no others
    for agent, path, opening in found:
        if not opening.get("subagent"):
            context = discovery.surroundings(workspace, agent, path, opening)
            yield Bookmark(str(path), agent, path.stat().st_size, context=context)


def _read_again(workspace: Workspace, saved: Bookmark) -> int:
    if saved.is_current or saved.agent not in hosts.NAMES or not contents.exists(Path(saved.path)):
        return 0
    defaults = {name: value for name, value in saved.context.items() if name in _SURROUNDINGS}
    transcript = Transcript(workspace, saved.agent, Path(saved.path), defaults)
    try:
        turns = _turns(transcript, saved.offset)
        _add_by_time(turns, _of_subagents(workspace, transcript, defaults))
    except OSError as error:
        workspace.warn(f"cannot read a transcript: {describe(error)}")
        return 0
    with workspace.locked():
        added = workspace.log.record(pull_requests.told_once(workspace.log, list(_standing(workspace, turns))))
        misread.note_sent_by_hooks(workspace.repo.state_dir, list(workspace.log.get(transcript.turns.sent_by_hooks)))
        _mark(workspace, transcript)
    return len(added)


def _turns(transcript: Transcript, end: int) -> list[_Turn]:
    turns: list[_Turn] = []
    for event in transcript.replay(end):
        if event.kind == "request" and not event.within:
            turns.append(_Turn(event, []))
        elif turns and additions.is_one(event):
            turns[-1].passed_over.append(event)
    return turns


def _add_by_time(turns: list[_Turn], found: Iterable[Event]) -> None:
    in_order = sorted(turns, key=lambda turn: turn.request.time)
    for event in found if turns else ():
        if begun := bisect.bisect_right(in_order, event.time, key=lambda turn: turn.request.time):
            in_order[begun - 1].passed_over.append(event)


def _of_subagents(workspace: Workspace, parent: Transcript, defaults: Context) -> Iterator[Event]:
    context = parent.turns.context
    for path in discovery.subagent_files(parent.agent, parent.path):
        if discovery.unreadable(parent.agent, path, whole=True):
            continue
        was_read = bookmarks.read(workspace.repo, path) is not None
        for event in Transcript(workspace, parent.agent, path, defaults, context).replay(contents.size(path)):
            # What is later than the session's last record may belong to a turn that was never read.
            if event.time <= context.get("time", 0) and (additions.is_one(event) or not was_read):
                yield event


def _standing(workspace: Workspace, turns: list[_Turn]) -> Iterator[Event]:
    stored = workspace.log.get(turn.request.id for turn in turns if turn.passed_over)
    for turn in turns:
        request = stored.get(turn.request.id)
        if request is None or request.abridged:
            continue
        for event in turn.passed_over:
            # Where a transcript does not follow the branch, only the first reading knew it.
            yield event._replace(branch=request.branch) if event.branch == turn.request.branch else event


def _mark(workspace: Workspace, transcript: Transcript) -> None:
    """The session may have been read on meanwhile, by this version."""
    if latest := bookmarks.read(workspace.repo, transcript.path):
        context = {"headless": bool(transcript.turns.context.get("headless"))} | latest.context
        bookmarks.write(workspace.repo, transcript.path, latest._replace(context=context).made_current())
