"""A memory's table of contents, for its owner's agents: the index's entries, or else the files' descriptions."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cairn.base import masking, patterns, private_spans, text
from cairn.git import trees
from cairn.memory import directory, notation
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory

_MOST_FILES = 200
_HEADING = patterns.lazy(r"(#{1,6})[ \t]+(.*)")
_BULLET = patterns.lazy(r"\A\s*+(?:[-*+]|\d+[.)])\s+")


class Entry(NamedTuple):
    text: str  # masked, and without its private spans
    is_held: bool  # it is about a file that the team does not get


def of_directory(memory: Memory, paths: Sequence[str]) -> list[Entry]:
    files = {}
    for path in _telling(paths):
        try:
            files[path], _ = directory.read(memory.directory / path)
        except FileNotFoundError:
            continue
    return _entries(memory, files)


def of_snapshot(memory: Memory, snapshot: Snapshot) -> list[Entry]:
    paths = _telling(memory.paths(snapshot))
    if len(paths) == 1:  # which is not worth loading libgit2 for
        return _entries(memory, {paths[0]: trees.file_at(memory.repo, snapshot.tree, paths[0]) or b""})
    stored = memory.files(snapshot)
    return _entries(memory, {path: memory.repo.objects.blob(stored[path].oid) for path in paths})


def _telling(paths: Sequence[str]) -> list[str]:
    """The index alone, if there is one."""
    return sorted(filter(_is_main_index, paths))[:1] or list(paths[:_MOST_FILES])


def _is_main_index(path: str) -> bool:
    return path.lower() == notation.INDEX.lower()


def _entries(memory: Memory, files: dict[str, bytes]) -> list[Entry]:
    held = memory.keeper.held()
    references = notation.References(held)
    entries = []
    for path, data in files.items():
        # A span or a secret can cover several lines, so they go before the text is taken apart.
        content = private_spans.cut(text.as_text(data) or "")
        if _is_main_index(path):
            listed = _of_index(masking.mask(notation.as_loaded(content)))
            entries += [Entry(entry, path in held or references.are_in(entry)) for entry in listed]
        elif content.strip():
            about = notation.description(masking.mask(content))
            name = masking.mask(text.well_formed(path))
            entries.append(Entry(f"{name}: {about}" if about else name, path in held))
    return entries


def _of_index(index: str) -> Iterator[str]:
    """Each can stand alone: one that links to no file is given its heading."""
    heading = ""
    for piece in _paragraphs(index):
        if found := _HEADING.fullmatch(piece):
            if notation.targets(piece):
                yield found[2]
            else:
                heading = found[2] if len(found[1]) > 1 else ""  # the top one is only the title
        elif re.search(r"\w", piece):
            entry = _BULLET.sub("", piece)
            yield f"{heading}: {entry}" if heading and not notation.targets(entry) else entry


def _paragraphs(index: str) -> list[str]:
    """The index's entries, each on one line, with wrapped prose joined up."""
    pieces: list[list[str]] = []
    is_open = False
    for entry in notation.entries(index):
        line = " ".join(entry.split())
        is_heading = bool(_HEADING.fullmatch(line))
        begins = is_heading or _BULLET.match(line) or line.startswith("|") or notation.targets(line)
        if line and is_open and not begins:
            pieces[-1].append(line)
        elif line:
            pieces.append([line])
        is_open = bool(line) and not is_heading
    return [" ".join(piece) for piece in pieces]
