"""Cursor, from its documentation: it has not been run against the real program.

It gets no permission rule. An allowlist in a file would replace the one in the person's settings.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.base import host_homes
from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.hosts import cursor_folders, cursor_transcript, fields, hook_lines
from cairn.hosts.contract import Host, Wiring
from cairn.hosts.flat_hooks import Files, FlatHooks

_EVENTS = ("sessionStart", "beforeSubmitPrompt", "afterAgentResponse", "stop", "sessionEnd")


def home() -> Path:
    return Path(host_homes.cursor())


def _files(folder: Path) -> Files:
    return Files(folder / "hooks.json", folder / "mcp.json")


def _handlers(wiring: Wiring) -> dict[str, dict[str, Any]]:
    # Its command-line agent appends the payload as a here-document, which would reach only the line's last command.
    line = f"( {hook_lines.hook_line(wiring, 'cursor')} )"
    return {event: {"command": line, "timeout": 15} for event in _EVENTS}


_HOOKS = FlatHooks(
    in_project=lambda root: _files(root / ".cursor"),
    in_home=lambda: _files(home()),
    handlers=_handlers,
    advice="Open the top of this worktree in Cursor and trust the workspace. It runs these hooks only there.",
    events=_EVENTS,
)


def transcripts(repo: Repo) -> Iterator[Path]:
    """Only of sessions at the top of a worktree. A subdirectory's folder cannot be told from another project's."""
    for root in worktree.roots(repo):
        for path in fields.transcript_files(Path(host_homes.cursor_transcripts(str(root))), deep=True):
            if path.parent.name != "subagents":
                yield path


HOST = Host(
    title="Cursor",
    shell_variable="CURSOR_AGENT",
    session_variable="CURSOR_CONVERSATION_ID",
    is_present=lambda: home().is_dir() or any(map(shutil.which, ("cursor", "cursor-agent"))),
    install=_HOOKS.install,
    remove=_HOOKS.remove,
    hook_files=_HOOKS.hook_files,
    for_user=_HOOKS.for_user(),
    trouble=_HOOKS.trouble,
    read=cursor_transcript.read,
    transcripts=transcripts,
    possible_starts=cursor_folders.projects_of,
    is_undated=True,
    trailer="turn_ended",
)
