"""A memory snapshot, or one file of an agent's memory."""

import shlex

from cairn.base import clock, masking, private_spans, text
from cairn.base.errors import CairnError, describe
from cairn.git.records import Files
from cairn.memory import changes, naming, notation
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.memory.withheld import Line, Withheld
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
    agent, given = naming.split(name)
    memories = [workspace.memory(agent)] if agent else workspace.memories()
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
    unsaved = {path: entry for path, entry in files.items() if stored.get(path) != entry}

    def read(path: str) -> bytes:
        return memory.repo.objects.blob(files[path].oid)

    found = []
    for path in naming.meant(memory, given, files, read):
        data = read(path)
        withheld = Withheld(memory, files, read, unsaved)
        content = text.as_text(data)
        shown = None if content is None else masking.clean(content)
        if shown and notation.is_index(path) and not withheld.has_file(path):
            shown = "".join(map(_marked, withheld.lines_of(path)))
        is_private = withheld.has_any_of(path)
        if is_private and shown:
            what = path if withheld.has_file(path) else f"the lines of {path} that are marked private"
            memory.project.warn(f"the team does not get {what}, so do not repeat that")
        if content and (remark := private_spans.what_is_cut(content)):
            memory.project.warn(f"{path}: {remark}")
        snapshot_id = latest.id if latest and path not in unsaved else None
        found.append(
            ShownMemory(memory.agent, path, shown, len(data), snapshot_id, is_private, text.why_not_text(data))
        )
    return found


def _marked(line: Line) -> str:
    words = line.text.rstrip("\r\n")
    return f"{words} (private){line.text.removeprefix(words)}" if line.is_held else line.text


def _live(memory: Memory) -> Files:
    """What no hook has snapshotted yet. Memory that spans projects is this one's only once it is snapshotted."""
    if memory.host.memory_spans_projects or not memory.has_directory():
        return {}
    try:
        return memory.live_files()
    except (CairnError, OSError) as error:
        memory.project.warn(f"only {memory.agent}'s latest snapshot was read, as {describe(error).cause}")
        return {}
