"""Which snapshot each directory was last in step with: how a new or wiped directory is told from a deletion."""

from pathlib import Path
from typing import NamedTuple

from cairn.clone.project import Project
from cairn.git.records import Files
from cairn.git.repo import Repo
from cairn.memory import directory, merge, notation

# Losing every one of this many topic files at once looks like a wipe, not like tidying up.
_WIPE = 3


class _Step(NamedTuple):
    snapshot: str | None = None
    fingerprint: str | None = None
    taking: str | None = None  # a snapshot of the directory that may not have reached the ref


class Steps:
    def __init__(self, project: Project, agent: str) -> None:
        self._file = project.state(f"memory-{agent}", dict[str, _Step])

    def snapshot(self, root: Path) -> str | None:
        return self._step(root).snapshot

    def other_directories(self, root: Path) -> list[Path]:
        return [Path(name) for name in self._file.read() if name != str(root)]

    def note_directory(self, root: Path) -> None:
        """One that the project used before this clone."""
        if str(root) not in self._file.read():
            self.mark(root, None)

    def is_at(self, root: Path, snapshot: str) -> bool:
        step = self._step(root)
        return snapshot in (step.snapshot, step.taking)

    def announce(self, root: Path, snapshot: str) -> None:
        """Before the ref moves: after a crash in between, the directory must not look behind its own snapshot."""
        self._file.set(str(root), self._step(root)._replace(taking=snapshot))

    def fingerprint(self, root: Path) -> str | None:
        return self._step(root).fingerprint

    def mark(self, root: Path, snapshot: str | None, fingerprint: str | None = None) -> None:
        self._file.set(str(root), _Step(snapshot, fingerprint))

    def _step(self, root: Path) -> _Step:
        return self._file.read().get(str(root), _Step())


def looks_wiped(live: Files, known: Files) -> bool:
    topics = {path: entry for path, entry in known.items() if not notation.is_index(path)}
    if len(topics) < _WIPE:
        return False
    return topics.keys().isdisjoint(live) and set(topics.values()).isdisjoint(live.values())


def caught_up(repo: Repo, live: Files, base: Files, known: Files) -> Files:
    """`live` with what the ref gained since `base`. Nothing is deleted or overridden on such weak evidence."""
    joined = dict(live)
    for path, entry in known.items():
        if entry != base.get(path) and live.get(path) == base.get(path):
            joined[path] = entry
    for path in directory.clashes([*live, *sorted(joined.keys() - live.keys())]):
        if path not in live:
            del joined[path]
    index = notation.INDEX
    has_gained_files = bool(joined.keys() - live.keys())
    if has_gained_files and index in live and index in known and joined[index] == live[index]:
        joined[index] = merge.merge_file(repo, index, None, live[index], known[index]) or live[index]
    return joined
