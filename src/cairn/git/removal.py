"""The rule for taking cairn's lines out of files, and the record of one such removal."""

from collections.abc import Callable
from pathlib import Path

from cairn.git import worktree
from cairn.git.repo import Repo


class Removal:
    def __init__(self, repo: Repo, shared: bool, is_users: Callable[[Path], bool]) -> None:
        self.repo = repo
        self.shared = shared
        self._is_users = is_users
        self.removed: list[Path] = []
        self.left: list[Path] = []
        self.left_to_user: list[Path] = []  # those that serve all of the user's repositories

    def may_change(self, path: Path) -> bool:
        """Whether a file that holds cairn's lines may lose them. A tracked one is the team's, and is noted as left."""
        if self._is_users(path):
            self.left_to_user.append(path)
            return False
        if self.shared or not worktree.write_would_change_tracked(self.repo, path):
            return True
        self.left.append(path)
        return False
