"""Which memory files a step opened with `show`. Whether they are personal is decided before the turn leaves."""

import shlex
from collections.abc import Iterable, Iterator

from cairn.base import patterns
from cairn.base.errors import CairnError
from cairn.git import trees
from cairn.memory import notation
from cairn.memory.store import Memory
from cairn.sessions import verdicts
from cairn.sessions.memory_writes import ELSEWHERE

_SHOW = patterns.lazy(r"(?<![\w-])(?:git[- ])?cairn['\"]?\s+(?:-C\s+\S+\s+)?show\s+(.+)")
_MOST_NAMES = 50


def names_in(command: str) -> list[str]:
    """What a shell line may give to `cairn show`."""
    if "cairn" not in command:
        return []
    names = []
    for part in verdicts.segments(command):
        if call := _SHOW.search(part):
            names += _words(call[1])
    if any("$" in name or name == "{}" for name in names):  # a loop has its files elsewhere in the line
        names += _words(command.replace(";", " "))
    return list(dict.fromkeys(name for name in names if not name.startswith("-")))[:_MOST_NAMES]


def _words(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments)
    except ValueError:  # the closing quote of `sh -c '…'`, or of a command that was cut short
        return [word.strip("\"'") for word in arguments.split()]


def opened(memories: Iterable[Memory], names: list[str]) -> list[str]:
    """Files are named `AGENT/PATH`, as those that a step wrote are."""
    files: list[str] = []
    for memory in memories:
        try:
            files += _in_memory(memory, names)
        except (CairnError, OSError):
            if any(name.lower().endswith(".md") for name in names):
                files.append(ELSEWHERE)
    return list(dict.fromkeys(files))


def _in_memory(memory: Memory, names: list[str]) -> Iterator[str]:
    from cairn.memory import contents, naming  # few turns get here
    from cairn.memory.withheld import Withheld

    spans_projects = memory.host.memory_spans_projects
    latest = memory.latest()
    live = {} if spans_projects else memory.scan().files
    stored = memory.paths(latest) if latest else []
    if not spans_projects and not memory.has_directory():
        return  # all that it has here came from the team

    def read(path: str) -> bytes:
        if path in live:
            return contents.read_live(memory, path)
        return (trees.file_at(memory.repo, latest.tree, path) if latest else None) or b""

    # A held file may have been deleted since the turn.
    paths = {*live, *stored, *memory.keeper.rules().standing()}
    for agent, given in map(naming.split, names):
        if agent not in (None, memory.agent):
            continue
        if agent and spans_projects:
            yield ELSEWHERE  # also in a new clone, which has no snapshot of it
        for path in sorted(naming.meant(memory, given, paths, read)):
            yield f"{memory.agent}/{path}"
            if notation.is_index(path) and Withheld(memory, paths, read).has_any_of(path):
                yield ELSEWHERE  # the index is the team's, but not all of its lines
