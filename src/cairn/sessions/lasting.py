"""Records about transcripts. Those outlive the clone, so each record is also kept in the user data directory."""

import hashlib
import os
from pathlib import Path
from typing import Generic

from cairn.base.records import Record
from cairn.base.statefile import StateFile
from cairn.clone import config
from cairn.git import worktree
from cairn.workspace import Workspace


def name_for(path: str | os.PathLike[str]) -> str:
    """A file name that stands for a path."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:24]


def name_for_transcript(path: Path) -> str:
    """Without its directory, since Codex moves one to archive it. But Copilot CLI's differ only in that."""
    return name_for(f"{path.parent.name}/{path.name}" if path.name == "events.jsonl" else path.name)


class LastingFile(Generic[Record]):
    """One copy follows the clone if it moves. The other waits at its path for a re-clone."""

    def __init__(self, workspace: Workspace, name: str, shape: type[Record]) -> None:
        self._workspace = workspace
        place = name_for(worktree.main_root(workspace.repo))
        directories = (workspace.repo.state_dir / "lasting", config.user_data_dir() / "clones" / place)
        self._copies = [StateFile(directory / f"{name}.json", shape) for directory in directories]

    def read_all(self) -> list[Record]:
        return [copy.read() for copy in self._copies]

    def write(self, record: Record) -> None:
        for copy in self._copies:
            try:
                if copy.read() != record:
                    copy.write(record)
            except OSError as error:
                self._workspace.warn(
                    f"cannot record in {copy.path.parent} which turns must stay private ({error.strerror})"
                )
