"""Privacy rules have to hold wherever the memory goes: on every branch, and on each of the user's machines."""

from typing import NamedTuple

from cairn import backup
from cairn.base.statefile import replace_file
from cairn.clone import config
from cairn.context import payloads
from cairn.context.query import Query
from cairn.git import trees
from cairn.memory import record, users
from cairn.workspace import Workspace


class _Inherited(NamedTuple):
    done: bool = False


def include_default_branch(workspace: Workspace) -> None:
    """Memory belongs to the project, so checking out an older branch must not lift the team's rules."""
    name, tips = workspace.default_branch
    origin = f"{config.TRACKED_NAME} on {name}"
    for tip in tips:
        config.check_size(trees.size_at(workspace.repo, tip, config.TRACKED_NAME), origin)
        if (content := trees.file_at(workspace.repo, tip, config.TRACKED_NAME)) is not None:
            workspace.config.tighten(content, origin)


def inherit_from_first_release(workspace: Workspace) -> None:
    """Version 0.1 kept a clone's patterns and mask key only there and in its backup, so a re-clone reads that, once."""
    state = workspace.state("inherited", _Inherited)
    if state.read().done:
        return
    for earlier in backup.everything():
        is_newer = any(earlier.path.glob(f"cairn-{record.copy_name('*')}"))
        if earlier.clone != str(workspace.repo.root) or is_newer or earlier.path == backup.own(workspace):
            continue
        for pattern in config.private_patterns_in(earlier.path / "cairn-config.yaml"):
            users.adopt_pattern(workspace, pattern, "an earlier clone")
        key, own_key = earlier.path / "cairn-mask-key", workspace.repo.state_dir / "mask-key"
        if key.is_file() and not own_key.exists():
            replace_file(own_key, key.read_bytes(), 0o600)
    state.write(_Inherited(done=True))


def announce(workspace: Workspace) -> None:
    """A private event, which only the personal remote gets, carries the patterns along with the files they cover."""
    patterns, standing = workspace.config["private"], workspace.log.select(Query(("rules",), live=True))
    if set(patterns) != {pattern for event in standing for pattern in event.payload(payloads.Rules).private}:
        event = workspace.event("rules", "private patterns")._replace(private=True, branch=None)
        workspace.log.record(
            [
                event._replace(replaces=tuple(each.id for each in standing)).with_payload(
                    payloads.Rules(patterns), with_defaults=True
                )
            ]
        )


def adopt(workspace: Workspace) -> None:
    """Each announcement once, so that a pattern which is then removed here stays removed."""
    state = workspace.state("adopted-rules", dict[str, bool])
    for event in workspace.log.select(Query(("rules",), live=True)):
        if event.received and event.id not in state.read():
            for pattern in event.payload(payloads.Rules).private:
                users.adopt_pattern(workspace, pattern, "your other machine")
            state.set(event.id, True)
