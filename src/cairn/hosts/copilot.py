"""GitHub Copilot CLI.

It gets no permission rule. The host knows a command by its first word, so an approval would cover `cairn push` too.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.base import host_homes
from cairn.git.repo import Repo
from cairn.hosts import copilot_events, hook_lines, settings
from cairn.hosts.contract import Host, Trouble, Wiring
from cairn.hosts.flat_hooks import Files, FlatHooks

_EVENTS = ("sessionStart", "userPromptSubmitted", "agentStop", "sessionEnd")
_OPTIONAL_EVENTS = ("subagentStart",)
_PROJECT_SETTINGS = (".github/copilot/settings.local.json", ".github/copilot/settings.json")


def home() -> Path:
    return Path(host_homes.copilot())


def _handlers(wiring: Wiring) -> dict[str, dict[str, Any]]:
    """A payload does not name its event, so the line does."""
    return {
        event: {"type": "command", "bash": hook_lines.hook_line(wiring, "copilot", event), "timeoutSec": 15}
        for event in (*_EVENTS, *_OPTIONAL_EVENTS)
    }


_HOOKS = FlatHooks(
    in_project=lambda root: Files(root / ".github" / "hooks" / "cairn.json", root / ".github" / "mcp.json"),
    in_home=lambda: Files(home() / "hooks" / "cairn.json", home() / "mcp-config.json"),
    handlers=_handlers,
    advice="Start `copilot` here and trust the folder when it asks. Until then it skips these hooks.",
    events=_EVENTS,
    optional_events=_OPTIONAL_EVENTS,
)


def trouble(repo: Repo) -> Trouble | None:
    layers = (*(repo.root / name for name in _PROJECT_SETTINGS), home() / "settings.json")
    return settings.all_hooks_disabled(layers) or _HOOKS.trouble(repo)


def transcripts(_: Repo) -> Iterator[Path]:
    """Each session of any project has a folder, where the agent keeps files of its own too."""
    sessions = home() / "session-state"
    try:
        names = sorted(os.listdir(sessions))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError:
        yield sessions
        return
    yield from filter(os.path.lexists, (sessions / name / "events.jsonl" for name in names))


HOST = Host(
    title="Copilot CLI",
    resume_command="copilot --resume",
    shell_variable="COPILOT_CLI",
    session_variable="COPILOT_AGENT_SESSION_ID",
    is_present=lambda: home().is_dir() or bool(shutil.which("copilot")),
    install=_HOOKS.install,
    remove=_HOOKS.remove,
    hook_files=_HOOKS.hook_files,
    for_user=_HOOKS.for_user(lambda: settings.all_hooks_disabled([home() / "settings.json"])),
    trouble=trouble,
    lacking=_HOOKS.lacking,
    read=copilot_events.read,
    transcripts=transcripts,
    transcripts_span_projects=True,
    writes_late=True,
)
