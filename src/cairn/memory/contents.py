"""A memory's table of contents, for its owner's agents: the index's entries, or else the files' descriptions."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from cairn.base import masking, text
from cairn.git import trees
from cairn.memory import directory, index_entries, notation
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.memory.withheld import Line, Withheld

_MOST_FILES = 200


class Contents(NamedTuple):
    entries: list[Line]
    problem: str | None = None  # why the index could not be used


def of_directory(memory: Memory, paths: Sequence[str]) -> Contents:
    return _contents(memory, paths, partial(read_live, memory))


def read_live(memory: Memory, path: str) -> bytes:
    """Nothing, if the agent has just deleted the file."""
    try:
        data, _ = directory.read(memory.directory / path)
    except FileNotFoundError:
        return b""
    return data


def of_snapshot(memory: Memory, snapshot: Snapshot) -> Contents:
    stored = cache(partial(memory.files, snapshot))

    def read(path: str) -> bytes:
        if _is_main_index(path):  # which alone is not worth loading libgit2 for
            return trees.file_at(memory.repo, snapshot.tree, path) or b""
        return memory.repo.objects.blob(stored()[path].oid)

    return _contents(memory, memory.paths(snapshot), read)


def _is_main_index(path: str) -> bool:
    return path.lower() == notation.INDEX.lower()


def _contents(memory: Memory, paths: Sequence[str], read: Callable[[str], bytes]) -> Contents:
    read = cache(read)
    withheld = Withheld(memory, paths, read)
    problem = None
    if index := min(filter(_is_main_index, paths), default=None):
        reason = text.why_not_text(read(index))
        if reason is None:
            return Contents(list(index_entries.of(withheld.lines_of(index))))
        problem = f"{index} {reason}"
    entries = []
    for path in paths[:_MOST_FILES]:
        content = masking.clean(text.as_text(read(path)) or "")
        if content.strip():
            about = notation.description(content)
            name = masking.mask(text.well_formed(path))
            entries.append(Line(f"{name}: {about}" if about else name, withheld.has_file(path)))
    return Contents(entries, problem)
