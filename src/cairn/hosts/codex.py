"""Codex."""

import os
from pathlib import Path

from cairn.git.repo import Repo
from cairn.hosts.contract import Host, MemoryPlace


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def memory_place(repo: Repo) -> MemoryPlace:
    return MemoryPlace(home() / "memories")


HOST = Host("Codex", "CODEX_THREAD_ID", "CODEX_THREAD_ID", memory_place, memory_spans_projects=True)
