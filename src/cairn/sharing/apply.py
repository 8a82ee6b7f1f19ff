"""The third stage: take a plan into this clone. Purges come first, so that nothing that they cover is taken in."""

from typing import NamedTuple

from cairn.base import clock
from cairn.clone import tombstones
from cairn.clone.exchanges import RemoteState
from cairn.commits import merges
from cairn.git import refs
from cairn.memory.store import Memory
from cairn.purge import purging
from cairn.purge.purging_memory import Outcome
from cairn.sharing import fetch, memory_pull, rules, tracking
from cairn.sharing.fetch import Fetched
from cairn.sharing.log_sync import LogSync
from cairn.sharing.memory_merge import Pulled
from cairn.sharing.plan import Footing, Plan, merge_each
from cairn.sharing.remote import CONTEXT, MEMORY
from cairn.sharing.report import Report
from cairn.sharing.tracking import Tips
from cairn.workspace import Workspace


class _Scrubbed(NamedTuple):
    outcome: Outcome
    tips: Tips
    purged_as_of: str | None
    memories: list[Memory]


def run(workspace: Workspace, plan: Plan, report: Report) -> Footing:
    fetched = plan.fetched
    remote = fetched.remote
    outcome, tips, purged_as_of, memories = _scrub(workspace, plan)
    unsent = tombstones.unsent(tombstones.local_stones(workspace.repo), fetched.their_stones, remote.personal)
    log = LogSync(workspace, remote, tips.get(CONTEXT)) if plan.takes_log else None
    fetch.note_clean(workspace, remote, _validated(fetched, tips), purged_as_of)
    report.add_fetch(fetched, outcome)

    if log:
        report.add_events(log.pull())
    if report.received.kinds:
        merges.look_again(workspace)
    if remote.personal:
        rules.adopt(workspace)  # before the files that the patterns cover

    def merge(memory: Memory) -> Pulled:
        return memory_pull.pull(memory, remote, tips.get(MEMORY + memory.agent))

    merged = merge_each(workspace, memories, merge, report)
    remote.state(workspace).note(RemoteState(pulled_at=clock.now()))
    return Footing(remote, fetched.arrival.leases, tips, purged_as_of, unsent, log, merged)


def _scrub(workspace: Workspace, plan: Plan) -> _Scrubbed:
    fetched = plan.fetched
    remote, arrival = fetched.remote, fetched.arrival
    if not plan.must_scrub:
        return _Scrubbed(Outcome([], []), arrival.tips, plan.purged_as_of, plan.memories)
    with workspace.locked():
        if fetched.new_stones:
            outcome = purging.begin(workspace, fetched.new_stones, arrival.replaced.values())
        else:
            outcome = purging.scrub_fetched(workspace, remote.tracking, arrival.new_files)
        tips = tracking.tips(workspace.repo, remote)
        purged_as_of = workspace.repo.tip(refs.TOMBSTONES)
    return _Scrubbed(outcome, tips, purged_as_of, fetch.shared_memories(workspace, remote, tips, fetched.only))


def _validated(fetched: Fetched, tips: Tips) -> Tips:
    part = fetched.validated
    return {name: tip for name, tip in tips.items() if part is None or name.startswith(part)}
