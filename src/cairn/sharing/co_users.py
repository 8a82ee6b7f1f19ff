"""Whether other projects write to a memory directory, so that publishing it could give theirs away."""

import os
from collections.abc import Iterator
from pathlib import Path

from cairn.base.errors import CairnError
from cairn.clone import config
from cairn.clone.project import Project
from cairn.memory import users
from cairn.memory.store import Memory
from cairn.sessions import transcripts


def of(memory: Memory) -> list[str]:
    """Each in words that can follow "is shared with"."""
    if memory.host.memory_spans_projects or not memory.has_directory():
        return []
    found = [
        f"the repository at {user.root}"
        + (f" (a clone of {user.remote})" if user.root == str(memory.repo.root) else "")
        for user in users.of_other_projects(memory.project, memory.keeper.records.read())
    ]
    found += (f"the repository at {root}" for root in _with_sessions_beside(memory))
    if setting := _named_for_all(memory):
        found.append(f"every repository of yours, by {setting}")
    return list(dict.fromkeys(found))


def _named_for_all(memory: Memory) -> str | None:
    key = f"memory_dir.{memory.agent}"
    if chosen := memory.project.config[key]:
        is_users = memory.project.config.source(key) == str(config.user_config_path())
        return f"{key} in {config.user_config_path()}" if is_users and chosen.startswith(("/", "~")) else None
    return memory.place and memory.place.named_for_all


def _with_sessions_beside(memory: Memory) -> Iterator[Path]:
    """A repository that does not use cairn shows only in the transcripts that the host keeps beside the directory."""
    beside = (path for path in memory.host.transcripts(memory.repo) if path.parent == memory.directory.parent)
    openings = (
        transcripts.opening(path, (memory.agent,)) for path in beside if path.is_file() and os.access(path, os.R_OK)
    )
    starts = {str(opening[1].get("cwd", "")) for opening in openings if opening}
    team = users.team_place(memory.project)
    for start in sorted(filter(os.path.isabs, starts)):
        try:
            other = Project(Path(start), lambda _: None)
            has_our_team = team is not None and users.team_place(other) == team
            if other.repo.common_dir != memory.repo.common_dir and not has_our_team:
                yield other.repo.root
        except (CairnError, OSError, ValueError):
            continue
