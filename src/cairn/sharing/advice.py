"""What a user may expect of an exchange, and does not get."""

from cairn import catchup
from cairn.clone import tombstones
from cairn.git import transport
from cairn.sharing import transports
from cairn.sharing.remote import TOMBSTONES, Remote
from cairn.sharing.report import Report
from cairn.workspace import Workspace


def after_pull(workspace: Workspace, report: Report) -> None:
    other = _by_other_transport(report.remote)
    if (
        report.remote_was_empty
        and not transports.is_left_open(workspace)
        and transport.probe(workspace.repo, other.address, other.prefix)
    ):
        place = "branches" if other.as_branches else "refs"
        workspace.warn(f"{other.label} keeps cairn's data in {place}; run `cairn config transport auto`")


def before_push(workspace: Workspace, only: str | None) -> None:
    with catchup.tolerated(workspace, "cannot look at the memory"):
        memory = workspace.memory()
        if only != "context" and not memory.latest() and memory.looks_changed():
            workspace.warn("the memory has no snapshot yet, so it is not pushed; take one with `cairn capture memory`")


def after_push(workspace: Workspace, only: str | None, report: Report) -> None:
    other = _by_other_transport(report.remote)
    if (
        report.purges_sent
        and not transports.is_left_open(workspace)
        and transport.probe(workspace.repo, other.address, other.prefix)
    ):
        workspace.warn(
            f"{other.label} also has data under {other.prefix}, which is not purged; push with the other transport too"
        )
    if only != "context" and not report.remote.personal:
        spanning = (memory for memory in workspace.memories() if memory.host.memory_spans_projects)
        report.kept_memories = [memory.host.title for memory in spanning if workspace.repo.tip(memory.ref)]


def after_partial_push(workspace: Workspace, ways: list[Remote]) -> None:
    """A purge has to reach each transport that is in use."""
    ours = tombstones.local_stones(workspace.repo) if len(ways) > 1 else {}
    for way in ways if ours else ():
        theirs = tombstones.stones(workspace.repo, workspace.repo.tip(way.tracking + TOMBSTONES), way.label)
        if tombstones.unsent(ours, theirs, way.personal):
            workspace.warn(f"{way.label} refused the purge under {way.prefix}; it happens when a teammate next pushes")


def _by_other_transport(remote: Remote) -> Remote:
    return remote._replace(as_branches=not remote.as_branches)
