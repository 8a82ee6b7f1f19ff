"""A fingerprint of the code in the work tree, the same before and after it is committed."""

import hashlib
import os
from collections.abc import Sequence

from cairn.features import globs
from cairn.features.listing import E2E, PROGRESS
from cairn.git import worktree
from cairn.git.repo import Repo


class Code:
    def __init__(self, repo: Repo, list_name: str) -> None:
        self.files = worktree.contents(repo)
        # Recording that a check passed must not be what makes it stale.
        for name in (list_name, PROGRESS):
            self.files.pop(name, None)
        self._known: dict[tuple[str, ...], str] = {}

    def fingerprint(self, patterns: Sequence[str]) -> str:
        """Of the files that the patterns name. Patterns that name nothing limit nothing."""
        key = tuple(patterns)
        if key not in self._known:
            paths = self._named_by(patterns) or set(self.files)
            if E2E in self.files:  # evidence is worth only as much as the check that gave it
                paths.add(E2E)
            listing = "\0".join(f"{self.files[path]} {path}" for path in sorted(paths))
            self._known[key] = hashlib.sha256(os.fsencode(listing)).hexdigest()[:32]
        return self._known[key]

    def _named_by(self, patterns: Sequence[str]) -> set[str]:
        return {path for pattern in patterns for path in globs.matching(self.files, pattern)}

    def altered_since(self, earlier: "Code") -> list[str]:
        """The files that were changed or removed; new ones do not count."""
        return sorted(path for path, entry in earlier.files.items() if self.files.get(path) != entry)
