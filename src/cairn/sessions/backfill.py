"""Read transcripts on request: named ones, or all that this project has."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cairn.base import clock, text
from cairn.base.statefile import Untyped
from cairn.context.events import Event
from cairn.hosts.contract import Context
from cairn.sessions import discovery, following, hook_changes, private_times, transcripts, unhooked
from cairn.sessions.discovery import Skipped
from cairn.sessions.transcripts import Transcript
from cairn.workspace import Workspace

_REST_SECONDS = 120


@dataclass
class Read:
    transcripts: int = 0
    events: int = 0
    broken: int = 0
    too_long: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    # The sessions of which something was left out, because it was said without hooks.
    unhooked: set[str] = field(default_factory=set)

    def omissions(self) -> Iterator[tuple[str, str]]:
        """What was not taken in, each with the next step."""
        if self.unhooked:
            yield unhooked.explained(len(self.unhooked))
        yield from discovery.explained(self.skipped)
        if self.broken or self.too_long:
            lines = f"{text.count(self.broken, 'broken line')} and {self.too_long:,} over the limit of 64 MiB"
            yield f"skipped {lines}", "the rest of each transcript was read"


class _Source(NamedTuple):
    agent: str
    path: Path
    defaults: Context
    named: bool
    is_subagent: bool = False


def read_files(
    workspace: Workspace, paths: list[Path] | None, progress: Callable[[int, int], None], everything: bool = False
) -> Read:
    """Read the named transcripts wherever they were recorded or, for None, this project's.

    `everything` adds all of this project's to the named ones. Only it or a name takes in a time without hooks.
    """
    hook_changes.adopt_earlier_setup(workspace)
    private_times.remember(workspace)
    result = Read()
    sources = [_named(workspace, path) for path in paths or ()]
    if everything or paths is None:
        found, result.skipped = discovery.survey(workspace)
        for agent, path, opening in found:
            is_subagent = bool(opening.get("subagent"))
            sources.append(_Source(agent, path, _defaults(workspace, path, opening), False, is_subagent))
    result.transcripts = len(sources)
    for source in list(sources):
        for path in discovery.subagent_files(source.agent, source.path):
            if (obstacle := discovery.unreadable(source.agent, path)) is None:
                sources.append(source._replace(path=path, is_subagent=True))
            elif obstacle not in result.skipped:
                result.skipped.append(obstacle)
    total, done = sum(source.path.stat().st_size for source in sources), 0
    parents: dict[tuple[str, str], Context] = {}
    # A subagent's steps count if its session's turn did, so that is read first.
    for source in sorted(sources, key=lambda source: source.is_subagent):
        session = source.agent, source.defaults["session"]
        parent = parents.get(session) if source.is_subagent else None
        is_asked_for, more = everything or source.named, True
        while more:
            with workspace.locked():
                transcript = Transcript(workspace, source.agent, source.path, source.defaults, parent)
                if is_asked_for:
                    transcript.release()
                    is_asked_for = False  # once is enough
                new, more = transcript.read_chunk()
                if not more:
                    new += _finish(workspace, transcript, source.named)
                result.events += transcript.save(new)
            progress(done + transcript.state["offset"], total)
        done += transcript.state["offset"]
        result.broken += transcript.state["broken"]
        result.too_long += transcript.state["too_long"]
        if not source.is_subagent:
            parents[session] = transcript.turns.context
            result.transcripts -= unhooked.has_left_out_everything(transcript.turns.context)
        if unhooked.has_left_out(transcript.turns.context):
            result.unhooked.add(transcript.turns.context["session"])
    return result


def _named(workspace: Workspace, path: Path) -> _Source:
    agent, opening = transcripts.identify(path)
    foreign = not transcripts.is_ours(workspace, opening.get("cwd", str(workspace.repo.root)))
    return _Source(agent, path.resolve(), _defaults(workspace, path, opening) | {"foreign": foreign}, True)


def _defaults(workspace: Workspace, path: Path, opening: Context) -> Context:
    repo = workspace.repo
    return {"cwd": str(repo.root), "session": opening.get("session", path.stem), "branch": repo.branch()}


def _finish(workspace: Workspace, transcript: Transcript, named: bool) -> list[Event]:
    """Keep watching a transcript that may still grow, and settle one that will not."""
    context, status = transcript.turns.context, transcript.path.stat()
    name, watched = f"{transcript.agent} {context['session']}", following.being_watched(workspace)
    if watched.get(name, {}).get("live") or context.get("subagent"):
        return []
    if time.time() - status.st_mtime < following.WATCH_SECONDS:
        entry = {"agent": transcript.agent, "session": context["session"], "path": str(transcript.path)}
        workspace.state("sessions", Untyped).set(
            name, {**watched.get(name, {}), **entry, "size": status.st_size, "seen": clock.now()}
        )
    return list(transcript.turns.at_rest()) if named or time.time() - status.st_mtime > _REST_SECONDS else []
