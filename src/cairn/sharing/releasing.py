"""See what is held back from the team, and let it go."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from cairn import catchup
from cairn.base.errors import CairnError, NotFoundError
from cairn.memory.store import Memory
from cairn.memory.view import Boundary, Held
from cairn.sharing import rules
from cairn.workspace import Workspace


def held(workspace: Workspace, memory: Memory) -> list[Held]:
    rules.include_default_branch(workspace)
    if not workspace.in_use:
        memory.repo.objects.keep_nothing()
        memory.keeper.records.save_nothing()
    current = memory.preview() if memory.has_directory() else memory.latest()
    return Boundary(memory, memory.files(current)).listing()


def chosen(workspace: Workspace, memory: Memory, given: Sequence[str]) -> list[Held]:
    """The held files that the user named, by their paths or by their folders."""
    listing = held(workspace, memory)
    named: dict[str, Held] = {}
    for name in map(memory.relative, given):
        matches = {file.path: file for file in listing if _is_at_or_under(file.path, name)}
        if not matches:
            raise NotFoundError(f"{name} is not held back", "`cairn release` lists what is")
        named |= matches
    for file in named.values():
        if not file.can_be_released:
            raise CairnError(
                f"{file.path} {file.reason}", "change that first; `cairn config private` shows the patterns"
            )
    return list(named.values())


def _is_at_or_under(path: str, name: str) -> bool:
    return path == name or PurePosixPath(name) in PurePosixPath(path).parents


def release(memory: Memory, files: Sequence[Held]) -> None:
    with memory.keeper.holding() as holds:
        for file in files:
            holds.release(file.path, file.entry)


def change_patterns(workspace: Workspace, pattern: str | None) -> None:
    """Add one to this clone's, or remove them all. The directories' records learn of it at once, since the clone may be
    gone before its next snapshot."""
    if pattern is None:
        _review(workspace)
    workspace.config.set("private", pattern)
    changed = Workspace(workspace.repo.start, workspace.warn)
    changed.mend_config()
    _review(changed)


def _review(workspace: Workspace) -> None:
    for memory in workspace.memories():
        if memory.has_directory() and not memory.host.memory_spans_projects:
            with catchup.tolerated(workspace, "cannot look at the memory"), memory.keeper.holding() as holds:
                holds.review(memory.live_files(), before=memory.files(memory.latest()))
