"""A memory snapshot, or one file of an agent's memory.

A path is only ever looked up among the memory's own files, and never opened. So no name leads outside them.
"""

import os
import posixpath
import shlex
from urllib.parse import unquote

from cairn import hosts
from cairn.base import clock, masking, text
from cairn.base.errors import CairnError, describe
from cairn.git.records import Files
from cairn.memory import changes, notation
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.recall.show.shown import ChangedFile, Shown, ShownMemory, ShownSnapshot
from cairn.workspace import Workspace


def snapshot(memory: Memory, found: Snapshot) -> Shown:
    files = memory.files(found)
    changed = changes.between(memory.files(memory.parent_of(found)), files)
    shown = ShownSnapshot(
        id=found.id,
        agent=memory.agent,
        time=clock.to_datetime(found.time),
        author=found.author,
        message=found.message,
        reason=found.reason,
        commit=found.code_commit,
        session=found.session,
        paths=tuple(files),
        changes=tuple(ChangedFile(change.path, change.status) for change in changed),
    )
    return Shown("snapshot", shown)


def file(workspace: Workspace, name: str) -> Shown | None:
    """By PATH or AGENT:PATH."""
    agent, _, rest = name.partition(":")
    if rest and agent.lower() in hosts.with_memory():
        memories, given = [workspace.memory(agent.lower())], rest
    else:
        memories, given = workspace.memories(), name
    workspace.repo.objects.keep_nothing()
    found = [shown for memory in memories for shown in _named(memory, given)]
    if len(found) > 1:
        choices = [shlex.quote(f"{each.agent}:{each.path}") for each in found]
        raise CairnError(f"{name} is ambiguous: it could be {text.one_of(choices)}", "give one of those")
    return Shown("memory", found[0]) if found else None


def _named(memory: Memory, given: str) -> list[ShownMemory]:
    latest = memory.latest()
    stored = memory.files(latest)
    files = stored | _live(memory)
    found = []
    for path in _paths(memory, files, given):
        data = memory.repo.objects.blob(files[path].oid)
        content = text.as_text(data)
        masked = None if content is None else masking.mask(content)
        snapshot_id = latest.id if latest and stored.get(path) == files[path] else None
        found.append(ShownMemory(memory.agent, path, masked, len(data), snapshot_id))
    return found


def _live(memory: Memory) -> Files:
    """What no hook has snapshotted yet. Memory that spans projects is this one's only once it is snapshotted."""
    if memory.host.memory_spans_projects or not memory.has_directory():
        return {}
    try:
        return memory.live_files()
    except (CairnError, OSError) as error:
        memory.project.warn(f"only {memory.agent}'s latest snapshot was read, as {describe(error).cause}")
        return {}


def _paths(memory: Memory, files: Files, given: str) -> list[str]:
    """The path itself or, failing that, what a link with that target means."""
    path = memory.relative(os.path.expanduser(given) if given.startswith("~/") else given)
    if path in files:
        return [path]
    target = posixpath.normpath(unquote(path.removeprefix("[[").removesuffix("]]").partition("#")[0]))
    if ".." in target.split("/"):
        return []
    wanted = notation.link_name(target)
    if linked := [path for path in files if notation.link_name(path) == wanted]:
        return linked
    # Agents get folders wrong in their links, and an absolute one names its writer's home.
    if wanted not in _targets_of_index(memory, files):
        return []
    return [path for path in files if notation.link_name(posixpath.basename(path)) == posixpath.basename(wanted)]


def _targets_of_index(memory: Memory, files: Files) -> list[str]:
    indexes = (memory.repo.objects.blob(entry.oid) for path, entry in files.items() if notation.is_index(path))
    lines = (line for data in indexes for line in notation.lines(text.as_text(data) or ""))
    return [target for line in lines for target in notation.targets(line)]
