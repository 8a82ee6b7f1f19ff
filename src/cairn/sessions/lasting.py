"""Records about transcripts. Those outlive the clone, so each record is also kept in the user data directory."""

import hashlib
import os
from typing import Any

from cairn.base.statefile import StateFile, Untyped
from cairn.clone import config
from cairn.git import worktree
from cairn.workspace import Workspace


class LastingFile:
    """One copy follows the clone if it moves. The other waits at its path for a re-clone."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace = workspace
        place = hashlib.sha256(os.fsencode(worktree.main_root(workspace.repo))).hexdigest()[:24]
        directories = (workspace.repo.state_dir / "lasting", config.user_data_dir() / "clones" / place)
        self._copies = [StateFile(directory / f"{name}.json", Untyped) for directory in directories]

    def read_all(self) -> list[dict[str, Any]]:
        return [copy.read() for copy in self._copies]

    def write(self, record: dict[str, Any]) -> None:
        for copy in self._copies:
            try:
                if copy.read() != record:
                    copy.write(record)
            except OSError as error:
                self._workspace.warn(
                    f"cannot record in {copy.path.parent} which turns must stay private ({error.strerror})"
                )
