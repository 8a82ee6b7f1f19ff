"""What a user may expect of an exchange, and does not get."""

from cairn import catchup
from cairn.base.errors import CairnError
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


def after_claims_came(workspace: Workspace, since: int) -> None:
    from cairn.features import listing, rivals
    from cairn.features.board import Board

    with catchup.tolerated(workspace, "cannot compare the claims that came with yours"):
        listed = listing.look_for(workspace.repo.work_tree)
        for rivalry in rivals.of(Board(workspace, listed)) if listed else ():
            if (rivalry.theirs.received or 0) >= since:
                workspace.warn(rivalry.notice)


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


def after_refusals(workspace: Workspace, refused: list[Remote], report: Report) -> None:
    """The other transport took the push, but a purge has to reach both."""
    repo = workspace.repo
    for way in refused:
        theirs = tombstones.stones(repo, repo.tip(way.tracking + TOMBSTONES), way.label)
        if tombstones.unsent(tombstones.local_stones(repo), theirs, way.personal):
            report.unpurged = CairnError(
                f"{way.label} refused the purge under {way.prefix}",
                "it happens when a teammate who may push there does",
            )
            workspace.warn(str(report.unpurged))


def _by_other_transport(remote: Remote) -> Remote:
    return remote._replace(as_branches=not remote.as_branches)
