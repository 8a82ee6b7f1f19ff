"""Read transcripts on request: named ones, or all that this project has."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cairn import clock, hosts
from cairn.capture import sessions, transcripts
from cairn.capture.transcripts import Transcript
from cairn.context.events import Event
from cairn.hosts.contract import Context
from cairn.workspace import Workspace

_REST_SECONDS = 120


class Read(NamedTuple):
    transcripts: int = 0
    events: int = 0
    broken: int = 0
    too_long: int = 0


def read_files(workspace: Workspace, paths: list[Path] | None, progress: Callable[[int, int], None]) -> Read:
    """Read the named transcripts wherever they were recorded or, for None, all of this project's."""
    found: list[tuple[str, Path, Context]] = []
    for path in paths or ():
        agent, opening = transcripts.identify(path)
        foreign = not transcripts.is_ours(workspace, opening.get("cwd", str(workspace.repo.root)))
        found.append(
            (
                agent,
                path.resolve(),
                {"foreign": foreign, "session": opening.get("session", path.stem), "branch": workspace.repo.branch()},
            )
        )
    for agent in hosts.NAMES if paths is None else ():
        for path in hosts.host(agent).transcripts(workspace.repo):
            opened = transcripts.opening(path, (agent,)) if os.access(path, os.R_OK) and path.is_file() else None
            if opened and transcripts.is_ours(workspace, opened[1].get("cwd", str(workspace.repo.root))):
                found.append(
                    (agent, path, {"session": opened[1].get("session", path.stem), "branch": workspace.repo.branch()})
                )
    named = len(found)
    found += [
        (agent, each, start)
        for agent, path, start in found
        for each in hosts.host(agent).subagent_transcripts(path)
        if each.is_file()
    ]
    total, done, result = sum(path.stat().st_size for _, path, _ in found), 0, Read(named)
    for agent, path, start in found:
        defaults, more = {"cwd": str(workspace.repo.root), **start}, True
        while more:
            with workspace.locked():
                transcript = transcripts.Transcript(workspace, agent, path, defaults)
                new, more = transcript.read_chunk()
                if not more:
                    new += _finish(workspace, transcript, named=paths is not None)
                result = result._replace(events=result.events + transcript.save(new))
            progress(done + transcript.state["offset"], total)
        done += transcript.state["offset"]
        result = result._replace(
            broken=result.broken + transcript.state["broken"], too_long=result.too_long + transcript.state["too_long"]
        )
    return result


def _finish(workspace: Workspace, transcript: Transcript, named: bool) -> list[Event]:
    """Keep watching a transcript that may still grow, and settle one that will not."""
    context, status = transcript.turns.context, transcript.path.stat()
    name, watched = f"{transcript.agent} {context['session']}", sessions.being_watched(workspace)
    if watched.get(name, {}).get("live") or context.get("subagent"):
        return []
    if time.time() - status.st_mtime < sessions.WATCH_SECONDS:
        entry = {"agent": transcript.agent, "session": context["session"], "path": str(transcript.path)}
        workspace.state("sessions").set(
            name, {**watched.get(name, {}), **entry, "size": status.st_size, "seen": clock.now()}
        )
    return list(transcript.turns.at_rest()) if named or time.time() - status.st_mtime > _REST_SECONDS else []
