"""Find this project's transcripts, and say which of them cannot be read."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cairn import hosts
from cairn.base import text
from cairn.hosts.contract import Context
from cairn.sessions import transcripts
from cairn.workspace import Workspace

_NAMED = 3
_COMPRESSED = "compressed"
_UNREADABLE = "unreadable"
_NOT_UNDERSTOOD = "in a form that cairn does not understand"
_PLACELESS = "silent on where the session ran"
_HINTS = {
    _COMPRESSED: "decompress a copy (`zstd -d` for .zst), then run `cairn capture session FILE`",
    _UNREADABLE: "check the permissions, then run `cairn capture session`",
    _NOT_UNDERSTOOD: "the host's format may have changed; upgrade cairn",
    _PLACELESS: "if one is this project's, run `cairn capture session FILE`",
}


class Found(NamedTuple):
    agent: str
    path: Path
    opening: Context


class Skipped(NamedTuple):
    agent: str
    path: Path
    reason: str


def survey(workspace: Workspace) -> tuple[list[Found], list[Skipped]]:
    found: list[Found] = []
    skipped: list[Skipped] = []
    for agent in hosts.NAMES:
        for path in hosts.host(agent).transcripts(workspace.repo):
            outcome = _examine(workspace, agent, path)
            if isinstance(outcome, Found):
                found.append(outcome)
            elif outcome:
                skipped.append(outcome)
    for transcript in found:
        for path in subagent_files(transcript.agent, transcript.path):
            if obstacle := unreadable(transcript.agent, path):
                skipped.append(obstacle)
    return found, skipped


def surroundings(workspace: Workspace, path: Path, opening: Context) -> Context:
    """What holds for a transcript until it says otherwise."""
    repo = workspace.repo
    return {"cwd": str(repo.root), "session": opening.get("session", path.stem), "branch": repo.branch()}


def subagent_files(agent: str, path: Path) -> list[Path]:
    return list(hosts.host(agent).subagent_transcripts(path))


def unreadable(agent: str, path: Path) -> Skipped | None:
    """Why the file cannot be read as lines of text, if it cannot."""
    try:
        if not os.path.isfile(path):  # opening a pipe would wait for ever
            return Skipped(agent, path, _UNREADABLE)
        return Skipped(agent, path, _COMPRESSED) if transcripts.is_compressed(path) else None
    except OSError:
        return Skipped(agent, path, _UNREADABLE)


def _examine(workspace: Workspace, agent: str, path: Path) -> Found | Skipped | None:
    """None for a file that is another project's, or that has nothing to take in."""
    host = hosts.host(agent)
    if obstacle := unreadable(agent, path):
        is_a_copy = obstacle.reason == _COMPRESSED and path.suffix != ".jsonl" and path.with_suffix("").is_file()
        return None if is_a_copy else obstacle
    opened = transcripts.opening(path, (agent,))
    if opened is None:
        return None if transcripts.holds_no_conversation(path, agent) else Skipped(agent, path, _NOT_UNDERSTOOD)
    context = opened.context
    if "cwd" not in context and host.transcripts_span_projects:
        return Skipped(agent, path, _PLACELESS)
    is_ours = transcripts.is_ours(workspace, context.get("cwd", str(workspace.repo.root)))
    return Found(agent, path, context) if is_ours else None


def explained(skipped: Sequence[Skipped]) -> Iterator[tuple[str, str]]:
    """One statement and one next step for each agent and reason."""
    groups: dict[tuple[str, str], list[Path]] = {}
    for file in skipped:
        groups.setdefault((file.agent, file.reason), []).append(file.path)
    for (agent, reason), paths in groups.items():
        host = hosts.host(agent)
        what = text.count(len(paths), f"{host.title} transcript")
        whose = " that may be this project's" if host.transcripts_span_projects else ""
        names = ", ".join(map(str, paths[:_NAMED]))
        if len(paths) > _NAMED:
            names += f" and {len(paths) - _NAMED:,} more, which `cairn capture session --json` lists"
        yield f"skipped {what}{whose}, {reason}: {names}", _HINTS[reason]
