"""What applying a plan would do. This writes objects that no ref reaches, and nothing else."""

from typing import NamedTuple

from cairn.clone import tombstones
from cairn.clone.tombstones import Purged
from cairn.git import refs, sweep
from cairn.memory.store import Memory
from cairn.purge import purging, purging_memory
from cairn.purge.purging_memory import Outcome
from cairn.sharing import memory_pull
from cairn.sharing.log_sync import LogSync
from cairn.sharing.memory_merge import Pulled
from cairn.sharing.plan import Footing, Plan, merge_each
from cairn.sharing.rehearsal import Rehearsal
from cairn.sharing.remote import CONTEXT, MEMORY
from cairn.sharing.report import Report
from cairn.sharing.tracking import Arrival, Tips


class _Scrubbed(NamedTuple):
    outcome: Outcome
    tips: Tips
    purged: Purged  # with what the plan would purge


def run(rehearsal: Rehearsal, plan: Plan, report: Report) -> Footing:
    fetched = plan.fetched
    remote = fetched.remote
    rehearsal.follow(remote, fetched.arrival.tips)
    outcome, tips, purged = _scrub(rehearsal, plan)
    rehearsal.follow(remote, tips)
    unsent = tombstones.unsent(tombstones.local_stones(rehearsal.repo), fetched.their_stones, remote.personal)
    log = LogSync(rehearsal, remote, tips.get(CONTEXT)) if plan.takes_log else None
    report.add_fetch(fetched, outcome)
    if log:
        report.add_events(log.preview_pull())

    def merge(memory: Memory) -> Pulled:
        return memory_pull.preview(memory, remote, tips.get(MEMORY + memory.agent), purged)

    merged = merge_each(rehearsal, plan.memories, merge, report)
    return Footing(remote, fetched.arrival.leases, tips, plan.purged_as_of, unsent, log, merged)


def _scrub(rehearsal: Rehearsal, plan: Plan) -> _Scrubbed:
    repo, fetched = rehearsal.repo, plan.fetched
    arrival, tracking = fetched.arrival, fetched.remote.tracking
    if not plan.must_scrub:
        return _Scrubbed(Outcome([], []), arrival.tips, rehearsal.purged())
    everything = repo.refs(refs.ROOT) | {tracking + name: tip for name, tip in arrival.tips.items()}
    outcome, purged = purging_memory.preview(rehearsal, everything, fetched.new_stones)
    tips = {
        name: purging.rewritten(repo, tracking + name, tip, purged, plan.unheard) for name, tip in arrival.tips.items()
    }
    if arrival.new_files:
        _delete_what_came_back(rehearsal, arrival, tips)
    return _Scrubbed(outcome, tips, purged)


def _delete_what_came_back(rehearsal: Rehearsal, arrival: Arrival, scrubbed: Tips) -> None:
    """What was purged here must not return to the disk because someone looked at the remote."""
    repo = rehearsal.repo
    with rehearsal.locked():
        needed = sweep.reached_from(repo, [*scrubbed.values(), *repo.refs(refs.ROOT).values()])
        sweep.delete_from(repo, arrival.new_files, sweep.reached_from(repo, arrival.tips.values()) - needed)
