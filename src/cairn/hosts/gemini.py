"""Gemini CLI."""

import os
from pathlib import Path

from cairn.git.repo import Repo
from cairn.hosts import settings
from cairn.hosts.contract import Host, MemoryPlace


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini"


def _project_directories() -> dict[str, Path]:
    """Gemini's own directory for each place that it was started in."""
    slugs = settings.peek(home() / "projects.json").get("projects")
    pairs = slugs.items() if isinstance(slugs, dict) else ()
    return {start: home() / "tmp" / slug for start, slug in pairs if isinstance(slug, str)}


def memory_place(repo: Repo) -> MemoryPlace | None:
    directory = _project_directories().get(str(repo.root))
    return MemoryPlace(directory / "memory") if directory else None


HOST = Host("Gemini CLI", "GEMINI_CLI", None, memory_place)
