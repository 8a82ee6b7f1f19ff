"""Privacy rules have to hold wherever the memory goes: on every branch, and on each of the user's machines."""

from typing import NamedTuple

from cairn import backup
from cairn.base.statefile import StateFile, replace_file
from cairn.clone import config
from cairn.clone.project import Project
from cairn.context import payloads
from cairn.context.query import Query
from cairn.git import trees
from cairn.memory import record, users
from cairn.workspace import Workspace


class Inheritance(NamedTuple):
    patterns: list[str]
    mask_key: bytes | None


class FetchedSettings(NamedTuple):
    """The default branch's tracked file, for a clone that lacks that branch."""

    at: int = 0
    content: str = ""


class _Inherited(NamedTuple):
    done: bool = False


def include_default_branch(workspace: Project) -> None:
    """Memory belongs to the project, so checking out an older branch must not lift the team's rules."""
    name, tips = workspace.default_branch
    origin = f"{config.TRACKED_NAME} on {name}"
    for tip in tips:
        if tip in workspace.config.tightened_by:
            continue
        size = trees.size_at(workspace.repo, tip, config.TRACKED_NAME)
        config.check_size(size, origin)
        if size and (content := trees.file_at(workspace.repo, tip, config.TRACKED_NAME)) is not None:
            workspace.config.tighten(content, origin)
        workspace.config.tightened_by.add(tip)
    if not tips and (fetched := fetched_settings(workspace).read()).at:
        workspace.config.tighten(fetched.content.encode(), f"{config.TRACKED_NAME} on the remote's default branch")


def fetched_settings(project: Project) -> StateFile[FetchedSettings]:
    return project.state("default-branch-settings", FetchedSettings)


def left_by_first_release(workspace: Workspace) -> Inheritance:
    """Version 0.1 kept a clone's patterns and mask key only there and in its backup, so a re-clone reads that, once."""
    if _inherited(workspace).read().done:
        return Inheritance([], None)
    places = [earlier.path for earlier in backup.everything() if _is_first_release_clone_here(workspace, earlier)]
    patterns = [pattern for place in places for pattern in config.private_patterns_in(place / "cairn-config.yaml")]
    keys = [place / "cairn-mask-key" for place in places if (place / "cairn-mask-key").is_file()]
    return Inheritance(patterns, keys[0].read_bytes() if keys else None)


def _is_first_release_clone_here(workspace: Workspace, earlier: backup.Backup) -> bool:
    is_newer = any(earlier.path.glob(f"cairn-{record.copy_name('*')}"))
    return earlier.clone == str(workspace.repo.root) and not is_newer and not backup.is_own(workspace, earlier)


def inherit_from_first_release(workspace: Workspace) -> None:
    patterns, mask_key = left_by_first_release(workspace)
    for pattern in patterns:
        users.adopt_pattern(workspace, pattern, "an earlier clone")
    own_key = workspace.repo.state_dir / "mask-key"
    if mask_key is not None and not own_key.exists():
        replace_file(own_key, mask_key, 0o600)
    _inherited(workspace).save(_Inherited(done=True))


def _inherited(workspace: Workspace) -> StateFile[_Inherited]:
    return workspace.state("inherited", _Inherited)


def announce(workspace: Workspace) -> None:
    """A private event, which only the personal remote gets, carries the patterns along with the files they cover."""
    patterns = workspace.config["private"]
    standing = workspace.log.select(Query(("rules",), live=True))
    announced = {pattern for event in standing for pattern in event.payload(payloads.Rules).private}
    if set(patterns) == announced:
        return
    replaced = tuple(event.id for event in standing)
    announcement = workspace.event("rules", "private patterns")._replace(private=True, branch=None, replaces=replaced)
    workspace.log.record([announcement.with_payload(payloads.Rules(patterns), with_defaults=True)])


def adopt(workspace: Workspace) -> None:
    """Each announcement once, so that a pattern which is then removed here stays removed."""
    state = workspace.state("adopted-rules", dict[str, bool])
    for event in workspace.log.select(Query(("rules",), live=True)):
        if event.received and event.id not in state.read():
            for pattern in event.payload(payloads.Rules).private:
                users.adopt_pattern(workspace, pattern, "your other machine")
            state.set(event.id, True)
