"""Privacy rules have to hold wherever the memory goes: on every branch, and on each of the user's machines."""

from cairn import config
from cairn.context.log import Query
from cairn.workspace import Workspace


def include_default_branch(workspace: Workspace) -> None:
    """Memory belongs to the project, so checking out an older branch must not lift the team's rules."""
    name, tips = workspace.default_branch
    for tip in tips:
        found = workspace.repo.attempt("cat-file", "blob", f"{tip}:{config.TRACKED_NAME}")
        if not found.returncode:
            workspace.config.tighten(found.stdout, f"{config.TRACKED_NAME} on {name}")


def announce(workspace: Workspace) -> None:
    """A private event, which only the personal remote gets, carries the patterns along with the files they cover."""
    patterns, last = workspace.config["private"], workspace.log.latest(Query(("rules",)))
    if patterns != (last.words("private") if last else []):
        event = workspace.event("rules", "private patterns")
        workspace.log.record([event._replace(private=True, branch=None, data={"private": patterns})])


def adopt(workspace: Workspace) -> None:
    last = workspace.log.latest(Query(("rules",)))
    for pattern in last.words("private") if last and last.received else ():
        if pattern not in workspace.config["private"]:
            workspace.config.set("private", pattern)
            workspace.warn(f"added the private pattern {pattern} from your other machine")
