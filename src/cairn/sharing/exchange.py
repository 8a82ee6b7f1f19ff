"""A pull is fetch, plan and apply. A push is a pull, and then publish. A dry run previews the plan instead.

Each fills in the report as it goes, so that the caller can tell what was done even after a failure.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from cairn.base import clock
from cairn.base.values import frozen
from cairn.clone.exchanges import RemoteState
from cairn.context.events import Event
from cairn.git import refs, soundness, transport
from cairn.sharing import advice, apply, destinations, fetch, plan, preview, publish, rules, transports
from cairn.sharing import remote as remotes
from cairn.sharing.plan import Footing
from cairn.sharing.rehearsal import Rehearsal
from cairn.sharing.remote import Remote
from cairn.sharing.report import MemoryLeftOutError, Report
from cairn.workspace import Workspace

__all__ = ["MemoryLeftOutError", "Options", "Report", "preview_pull", "preview_push", "pull", "push"]


class Options(NamedTuple):
    only: str | None = None  # memory or context
    consent: bool = False
    just: tuple[Event, ...] = ()  # publish these events and no others
    under_way: Mapping[str, int] = frozen({})  # by session, the time from which its captured events wait


def pull(workspace: Workspace, options: Options, report: Report) -> None:
    with _exchanging(workspace):
        _take_in_all(workspace, report.remote, options, report)
        report.remote.state(workspace).note(RemoteState(pulled_at=clock.now()))
    report.raise_memory_failure()
    advice.after_pull(workspace, report)


def preview_pull(workspace: Workspace, options: Options, report: Report) -> None:
    with _rehearsing(workspace) as rehearsal:
        for way in transports.in_use(rehearsal, report.remote):
            _foresee(rehearsal, way, options, report)
    report.raise_memory_failure()
    advice.after_pull(workspace, report)


def push(workspace: Workspace, options: Options, report: Report) -> None:
    advice.before_push(workspace, options.only)
    state = report.remote.state(workspace)
    report.first_push = not state.read().announced
    with _exchanging(workspace):
        started = clock.now()
        targets = remotes.push_targets(workspace, report.remote)
        if report.remote not in targets:
            _take_in_all(workspace, report.remote, options, report)
        for target in targets:
            _push_by_each_transport(workspace, target, options, report)
        if not options.just and options.only != "memory":
            state.note(RemoteState(pushed_at=started))
        if report.sent_anything:
            state.note(RemoteState(announced=True))
        if report.sent_anything and not options.just:
            destinations.note_published(workspace, report.remote, options.only)
    advice.after_push(workspace, options.only, report)
    report.raise_memory_failure()


def preview_push(workspace: Workspace, options: Options, report: Report) -> None:
    report.first_push = not report.remote.state(workspace).read().announced
    with _rehearsing(workspace) as rehearsal:
        targets = remotes.push_targets(rehearsal, report.remote)
        if report.remote not in targets:
            for way in transports.in_use(rehearsal, report.remote):
                _foresee(rehearsal, way, options, report)
        for target in targets:
            for way in transports.in_use(rehearsal, target):
                publish.preview(_foresee(rehearsal, way, options, report), report)
    advice.after_push(workspace, options.only, report)
    report.raise_memory_failure()


def _take_in_all(workspace: Workspace, remote: Remote, options: Options, report: Report) -> None:
    for way in transports.in_use(workspace, remote):
        _take_in(workspace, way, options, report)


def _take_in(workspace: Workspace, remote: Remote, options: Options, report: Report) -> Footing:
    fetched = fetch.to_keep(workspace, remote, options.only)
    started, claims = clock.now(), report.received.kinds["claim"]
    footing = apply.run(workspace, plan.make(workspace, fetched), report)
    # Whoever publishes just a claim looks for rivals itself.
    if report.received.kinds["claim"] > claims and not options.just:
        advice.after_claims_came(workspace, started)
    return footing


def _foresee(rehearsal: Rehearsal, remote: Remote, options: Options, report: Report) -> Footing:
    fetched = fetch.to_look_at(rehearsal, remote, options.only)
    return preview.run(rehearsal, plan.make(rehearsal, fetched), report)


def _push_by_each_transport(workspace: Workspace, remote: Remote, options: Options, report: Report) -> None:
    """One is enough, since a pull reads both."""
    ways = list(transports.in_use(workspace, remote))
    if len(ways) > 1:
        _take_in(workspace, ways[1], options, report)  # so that the first gets its news and its purges
        ways = transports.not_deleted(workspace, ways) or [remote]
    refusals: dict[Remote, transport.RejectedError] = {}
    for way in ways:
        try:
            _push_to(workspace, way, options, report)
        except transport.RejectedError as refusal:
            refusals[way] = refusal
    if len(refusals) < len(ways):
        advice.after_refusals(workspace, list(refusals), report)
    elif ways == [remote] and transports.may_change_to_branches(workspace, remote):
        _push_branches_instead(workspace, remote, options, report, refusals[remote])
    else:
        raise refusals[ways[0]]


def _push_branches_instead(
    workspace: Workspace, remote: Remote, options: Options, report: Report, refusal: transport.RejectedError
) -> None:
    """They go on from what the refs have, so that memory merges between the two have a common base."""
    branches = remote.in_found_branches
    footing = _take_in(workspace, remote, options, report)._replace(remote=branches, leases={})
    try:
        try:
            publish.run(workspace, footing, report, options.consent, options.just, options.under_way)
        except transport.RemoteMovedError:  # someone else has just begun them
            _push_to(workspace, branches, options, report)
    except transport.RejectedError:
        raise refusal from None
    if workspace.repo.refs(remote.tracking):
        advice.after_refusals(workspace, [remote], report)
    workspace.warn(f"{refusal.cause}; it took branches, so cairn's data is in {branches.prefix}")


def _push_to(workspace: Workspace, remote: Remote, options: Options, report: Report) -> None:
    """Starts again from the fetch whenever someone else was faster."""
    race = publish.Race(remote)
    while True:
        footing = _take_in(workspace, remote, options, report)
        try:
            return publish.run(workspace, footing, report, options.consent, options.just, options.under_way)
        except transport.RemoteMovedError as error:
            race.pause_or_give_up(footing.leases, error)


@contextmanager
def _exchanging(workspace: Workspace) -> Iterator[None]:
    with workspace.exchanging():
        refs.await_locks(workspace.repo)
        rules.include_default_branch(workspace)
        rules.inherit_from_first_release(workspace)
        with soundness.blaming_local_damage(workspace.repo):
            yield


@contextmanager
def _rehearsing(workspace: Workspace) -> Iterator[Rehearsal]:
    with workspace.exchanging() if workspace.in_use else nullcontext():
        rules.include_default_branch(workspace)
        rehearsal = Rehearsal(workspace)
        with soundness.blaming_local_damage(workspace.repo):
            yield rehearsal
