"""What is installed in a work tree's ignored dependency folders."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from cairn.git import uncommitted
from cairn.git.repo import Repo
from cairn.harness.sieve import tool_folders
from cairn.harness.sieve.kept_files import folders_above

# Where packages lie in a folder of npm's, and in a virtual environment.
_PACKAGES = {"node_modules": ("*", "@*/*", ".bin/*"), "": ("lib/python*/site-packages/*", "bin/*")}


def installed(root: Path, ignored: Iterable[str]) -> Iterator[str]:
    """Each such folder among the ignored paths, and then its packages."""
    for folder in ignored:
        if tool_folders.is_installed(f"{root}/{folder}"):
            yield folder
            for pattern in _PACKAGES.get(os.path.basename(folder), _PACKAGES[""]):
                yield from (path.relative_to(root).as_posix() for path in (root / folder).glob(pattern))


def added(before: Collection[str], now: Collection[str]) -> list[str]:
    """None from a folder that has lost one: after an upgrade, the new packages may be what the old ones need."""
    upgraded = {folder for path in before if path not in now for folder in folders_above(path) if folder in before}
    new = {path for path in now if path not in before}
    passed_over = new | upgraded
    return sorted(path for path in new if passed_over.isdisjoint(folders_above(path)))


def lend(repo: Repo, place: Path) -> None:
    """Link into another worktree the folders that it lacks."""
    for folder in uncommitted.untracked(repo).ignored:
        link = place / folder
        is_lacking = link.parent.is_dir() and not os.path.lexists(link)
        if is_lacking and tool_folders.belongs_to_a_tool(f"{repo.root}/{folder}"):
            link.symlink_to(repo.root / folder)
