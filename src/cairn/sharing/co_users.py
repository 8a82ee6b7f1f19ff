"""Whether other projects write to a memory directory, so that publishing it could give theirs away."""

import os
from collections.abc import Iterator
from pathlib import Path

from cairn.base.errors import CairnError
from cairn.clone import config
from cairn.clone.project import Project
from cairn.memory import users
from cairn.memory.record import User
from cairn.memory.store import Memory
from cairn.sessions import identifying


def of(memory: Memory) -> list[str]:
    """Each in words that can follow "is shared with"."""
    if memory.host.memory_spans_projects or not memory.has_directory():
        return []
    registered = users.of_other_projects(memory.project, memory.keeper.records.read())
    described = [_describe(memory, user) for user in registered]
    described += (f"the repository at {root}" for root in _with_sessions_beside(memory))
    if setting := _named_for_all(memory):
        described.append(f"every repository of yours, by {setting}")
    return list(dict.fromkeys(described))


def _describe(memory: Memory, user: User) -> str:
    if user.root == str(memory.repo.root):
        return f"the repository at {user.root} (a clone of {user.remote})"
    return f"the repository at {user.root}"


def _named_for_all(memory: Memory) -> str | None:
    key = f"memory_dir.{memory.agent}"
    if chosen := memory.project.config[key]:
        is_users = memory.project.config.source(key) == str(config.user_config_path())
        return f"{key} in {config.user_config_path()}" if is_users and chosen.startswith(("/", "~")) else None
    return memory.place.named_for_all if memory.place else None


def _with_sessions_beside(memory: Memory) -> Iterator[Path]:
    """A repository that does not use cairn shows only in the transcripts that the host keeps beside the directory."""
    starts = set(_session_starts(memory))
    team = users.team_place(memory.project)
    for start in sorted(filter(os.path.isabs, starts)):
        try:
            other = Project(Path(start), lambda _: None)
            has_our_team = team is not None and users.team_place(other) == team
            if other.repo.common_dir != memory.repo.common_dir and not has_our_team:
                yield other.repo.root
        except (CairnError, OSError, ValueError):
            continue


def _session_starts(memory: Memory) -> Iterator[str]:
    """The working directory of each session whose transcript is beside the memory."""
    for path in memory.host.transcripts(memory.repo):
        is_readable = path.parent == memory.directory.parent and path.is_file() and os.access(path, os.R_OK)
        if is_readable and (opening := identifying.opening(path, (memory.agent,))):
            _, first_record = opening
            yield str(first_record.get("cwd", ""))
