"""Which memory file a name means: a path or a link as an index has it, with or without `AGENT:` before it.

A name is only ever looked up among the memory's own files, and never opened. So none leads outside them.
"""

import os
import posixpath
from collections.abc import Callable, Collection, Iterable

from cairn import hosts
from cairn.base import text
from cairn.memory import notation
from cairn.memory.readings import Reading
from cairn.memory.store import Memory


def prefix(memory: Memory, memories: Iterable[Memory]) -> str:
    """What to write before a path, so that it means this memory's file and no other's."""
    has_rival = any(other.agent != memory.agent and other.repo.tip(other.ref) for other in memories)
    return f"{memory.agent}:" if has_rival or memory.agent != "claude" else ""


def split(name: str) -> tuple[str | None, str]:
    """The agent, if it names one, and the rest."""
    agent, _, rest = name.partition(":")
    return (agent.lower(), rest) if rest and agent.lower() in hosts.with_memory() else (None, name)


def meant(memory: Memory, given: str, paths: Collection[str], read: Callable[[str], bytes]) -> list[str]:
    """The path itself or, failing that, what a link with that target means."""
    path = memory.relative(os.path.expanduser(given) if given.startswith("~/") else given)
    if path in paths:
        return [path]
    targets = notation.targets(path) or notation.targets(f"](<{path.strip('<>')}>)")
    if not targets or ".." in targets[0].split("/"):
        return []
    wanted = targets[0]
    if linked := [path for path in paths if notation.link_name(path) == wanted]:
        return linked
    if not given.startswith("[[") and wanted not in _targets_of_indexes(paths, read):
        return []
    # Agents get folders wrong in their links, and an absolute one names its writer's home.
    name = posixpath.basename(wanted)
    if elsewhere := [path for path in paths if notation.link_name(posixpath.basename(path)) == name]:
        return elsewhere
    return [path for path in paths if wanted in Reading(read(path)).names]


def _targets_of_indexes(paths: Collection[str], read: Callable[[str], bytes]) -> list[str]:
    indexes = (text.as_text(read(path)) or "" for path in paths if notation.is_index(path))
    return [target for index in indexes for line in notation.lines(index) for target in notation.targets(line)]
