"""What the prompt's hook needs besides the index: whether recall is on, and what each session has been given.

Hooks import this, so it stays light. It holds ids and no text, so a purge has nothing to remove here.
"""

import json
import os

from cairn.base import old_files
from cairn.clone import spool
from cairn.git.locate import Location

FIRST_PROMPT = "prompted"  # among what a session was given, once it has had its first real prompt
_OFFERED = "offered "  # before an id that a prompt brought to mind
_KEPT_SECONDS = 90 * 24 * 3600


def note_settings(location: Location, is_on: bool, command: str, sources: list[str]) -> None:
    """Parsing the settings' files would take the hook longer than its search."""
    settings = {"on": is_on, "command": command, "sources": {path: _stamp(path) for path in sources}}
    if settings != _settings(location):
        draft = f"{_settings_file(location)}.{os.urandom(4).hex()}.tmp"
        with open(draft, "w", encoding="ascii") as file:
            json.dump(settings, file)
        os.rename(draft, _settings_file(location))


def command_if_on(location: Location) -> str | None:
    """How the agent's shell reaches cairn. None if recall is off, or may have been switched off since it was noted."""
    match _settings(location):
        case {"on": True, "command": str(command), "sources": dict(sources)}:
            return command if all(stamp == _stamp(path) for path, stamp in sources.items()) else None
    return None


def given(state_dir: str, agent: str, session: str) -> set[str]:
    return {line.removeprefix(_OFFERED) for line in _lines(state_dir, agent, session)}


def offered(state_dir: str, agent: str, session: str) -> list[str]:
    """What its prompts brought to mind, the latest first."""
    lines = reversed(_lines(state_dir, agent, session))
    return [line.removeprefix(_OFFERED) for line in lines if line.startswith(_OFFERED)]


def note_prompt(state_dir: str, agent: str, session: str, names: list[str]) -> None:
    """It has had a real prompt, at which these were offered, the best first."""
    note_given(state_dir, agent, session, [FIRST_PROMPT, *(_OFFERED + name for name in reversed(names))])


def note_given(state_dir: str, agent: str, session: str, names: list[str]) -> None:
    path = _given_file(state_dir, agent, session)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(path, "a", encoding="utf-8", errors="replace") as file:
        file.write("".join(f"{name}\n" for name in names))


def forget_old_sessions(state_dir: str) -> None:
    old_files.delete(os.path.join(state_dir, "given"), _KEPT_SECONDS)


def _lines(state_dir: str, agent: str, session: str) -> list[str]:
    try:
        with open(_given_file(state_dir, agent, session), encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except FileNotFoundError:
        return []


def _given_file(state_dir: str, agent: str, session: str) -> str:
    return os.path.join(state_dir, "given", spool.file_name(agent, session))


def _settings_file(location: Location) -> str:
    """Each worktree has its own `.cairn.yaml`."""
    worktree = "" if location.git_dir == location.common_dir else f"-{os.path.basename(location.git_dir)}"
    return os.path.join(location.state_dir, f"recall{worktree}.json")


def _settings(location: Location) -> object:
    try:
        with open(_settings_file(location), "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"
