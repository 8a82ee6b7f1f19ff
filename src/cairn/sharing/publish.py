"""The fourth stage: build commits on the fetched tips from what the remote lacks, and push them with a lease."""

import random
import time
from collections.abc import Mapping, Sequence

from cairn.base.errors import CairnError, ConsentError
from cairn.clone import tombstones
from cairn.context.events import Event
from cairn.git import refs, transport
from cairn.purge import purging
from cairn.sharing import fetch, rules, transports
from cairn.sharing.memory_push import Publication, Published
from cairn.sharing.plan import Footing
from cairn.sharing.remote import CONTEXT, MEMORY, TOMBSTONES, Remote
from cairn.sharing.report import Report
from cairn.sharing.tracking import Tips
from cairn.workspace import Workspace

_ATTEMPTS = 40
# A remote that still refuses after so many, and has not moved since the last, is not busy.
_ATTEMPTS_WHILE_UNMOVED = 7
_LONGEST_PAUSE_SECONDS = 2
_ONLY_BRANCHES = "check your access and try again; if it accepts only branches, run `cairn config transport auto`"


def run(
    workspace: Workspace,
    footing: Footing,
    report: Report,
    consent: bool,
    just: Sequence[Event],
    under_way: Mapping[str, int],
) -> None:
    """Raises `RemoteMovedError` if another push or a purge was faster. If there are any `just`, only they leave."""
    if footing.remote.personal:
        rules.announce(workspace)
    log_tip = None
    try:
        if footing.log:
            log_tip, report.sent = footing.log.prepare_just(just) if just else footing.log.prepare_push(under_way)
        publications = _publications(footing)
        report.published = [publication.prepare() for publication in publications]
    except CairnError:
        _start_again_if_purged(workspace, footing)  # that may be why an object is missing
        raise
    _start_again_if_purged(workspace, footing)
    built = {CONTEXT: log_tip} | {MEMORY + memory.agent: memory.tip for memory in report.published}
    built[TOMBSTONES] = tombstones.commit_on(workspace.repo, footing.tips.get(TOMBSTONES), footing.unsent_stones)
    report.purges_sent = len(footing.unsent_stones)
    if not consent:
        _ask_for_consent(report.published)

    _push(workspace, footing, footing.tips | {name: commit for name, commit in built.items() if commit})
    for publication in publications:
        publication.note_pushed()
    if footing.log and not just and not report.sent.waiting:
        footing.log.note_pushed(log_tip)


def preview(footing: Footing, report: Report) -> None:
    if footing.log:
        report.sent = footing.log.preview_push()
    report.published = [publication.preview() for publication in _publications(footing)]
    report.purges_sent = len(footing.unsent_stones)


def _start_again_if_purged(workspace: Workspace, footing: Footing) -> None:
    """A purge waits for no push, so what was being built may hold what it has removed."""
    if workspace.repo.tip(refs.TOMBSTONES) != footing.purged_as_of:
        purging.enforce(workspace)  # for the copies that were written after it had looked
        raise transport.RemoteMovedError("something was purged here meanwhile")


def _publications(footing: Footing) -> list[Publication]:
    return [
        Publication(memory, footing.remote, our_tip, footing.tips.get(MEMORY + memory.agent))
        for memory, our_tip in footing.merged
    ]


def _ask_for_consent(published: list[Published]) -> None:
    overridden, shared = [], []
    for memory in published:
        overridden += memory.overridden
        shared += [f"{memory.agent}'s memory directory is shared with {user}" for user in memory.shared_with]
    risks = []
    if overridden:
        risks.append("delete or roll back other people's memory")
    if shared:
        risks.append("publish memory that may be another project's")
    if risks:
        hint = "add --yes to go ahead, or --only context to push just the notes"
        raise ConsentError(f"this push would {', and '.join(risks)}", (*overridden, *shared), hint)


def _push(workspace: Workspace, footing: Footing, tips: Tips) -> None:
    repo, remote, leases = workspace.repo, footing.remote, footing.leases
    moved = {name: commit for name, commit in tips.items() if commit != leases.get(name)}
    if moved:
        updates = {remote.prefix + name: transport.Update(leases.get(name), commit) for name, commit in moved.items()}
        try:
            transport.push(repo, remote.address, updates)
        except transport.RejectedError as error:
            if remote.as_branches or transports.is_left_open(workspace):
                raise
            raise CairnError(error.cause, _ONLY_BRANCHES) from None
    for name, commit in moved.items():
        refs.point(repo, remote.tracking + name, commit)
    purging.forget_unscrubbed_tips(workspace, remote.tracking)
    fetch.note_clean(workspace, remote, moved, footing.purged_as_of)


class Race:
    """The attempts at one push that were lost to other pushers."""

    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._lost = 0
        self._last_leases: Tips | None = None

    def pause_or_give_up(self, leases: Tips, error: transport.RemoteMovedError) -> None:
        self._lost += 1
        is_stuck = self._lost >= _ATTEMPTS_WHILE_UNMOVED and leases == self._last_leases
        if is_stuck or self._lost == _ATTEMPTS:
            failure = transport.RejectedError if is_stuck else CairnError
            raise failure(f"{self._remote.label} did not take the push ({error})", "check your access to it") from None
        self._last_leases = leases
        time.sleep(random.uniform(0, min(0.05 * 2**self._lost, _LONGEST_PAUSE_SECONDS)))
