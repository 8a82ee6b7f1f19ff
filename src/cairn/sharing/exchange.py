"""A pull is fetch, plan and apply. A push is a pull, and then publish. A dry run previews the plan instead.

Each fills in the report as it goes, so that the caller can tell what was done even after a failure.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from cairn.base import clock
from cairn.base.locks import Lock
from cairn.clone.exchanges import RemoteState
from cairn.context.events import Event
from cairn.git import refs, soundness, transport
from cairn.sharing import advice, apply, fetch, plan, preview, publish, rules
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


def pull(workspace: Workspace, options: Options, report: Report) -> None:
    with _exchanging(workspace):
        _take_in(workspace, report.remote, options, report)
    report.raise_memory_failure()
    advice.after_pull(workspace, report)


def preview_pull(workspace: Workspace, options: Options, report: Report) -> None:
    with _rehearsing(workspace) as rehearsal:
        _foresee(rehearsal, report.remote, options, report)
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
            _take_in(workspace, report.remote, options, report)
        for target in targets:
            _push_to(workspace, target, options, report)
        if not options.just and options.only != "memory":
            state.note(RemoteState(pushed_at=started))
        if report.sent_anything:
            state.note(RemoteState(announced=True))
    advice.after_push(workspace, options.only, report)
    report.raise_memory_failure()


def preview_push(workspace: Workspace, options: Options, report: Report) -> None:
    report.first_push = not report.remote.state(workspace).read().announced
    with _rehearsing(workspace) as rehearsal:
        targets = remotes.push_targets(rehearsal, report.remote)
        if report.remote not in targets:
            _foresee(rehearsal, report.remote, options, report)
        for target in targets:
            footing = _foresee(rehearsal, target, options, report)
            publish.preview(footing, report)
    advice.after_push(workspace, options.only, report)
    report.raise_memory_failure()


def _take_in(workspace: Workspace, remote: Remote, options: Options, report: Report) -> Footing:
    fetched = fetch.to_keep(workspace, remote, options.only)
    return apply.run(workspace, plan.make(workspace, fetched), report)


def _foresee(rehearsal: Rehearsal, remote: Remote, options: Options, report: Report) -> Footing:
    fetched = fetch.to_look_at(rehearsal, remote, options.only)
    return preview.run(rehearsal, plan.make(rehearsal, fetched), report)


def _push_to(workspace: Workspace, remote: Remote, options: Options, report: Report) -> None:
    """Starts again from the fetch whenever someone else was faster."""
    race = publish.Race(remote)
    while True:
        footing = _take_in(workspace, remote, options, report)
        try:
            return publish.run(workspace, footing, report, options.consent, options.just)
        except transport.RemoteMovedError as error:
            race.pause_or_give_up(footing.leases, error)


@contextmanager
def _exchanging(workspace: Workspace) -> Iterator[None]:
    with _one_at_a_time(workspace):
        refs.await_locks(workspace.repo)
        rules.include_default_branch(workspace)
        rules.inherit_from_first_release(workspace)
        with soundness.blaming_local_damage(workspace.repo):
            yield


@contextmanager
def _rehearsing(workspace: Workspace) -> Iterator[Rehearsal]:
    with _one_at_a_time(workspace) if workspace.in_use else nullcontext():
        rules.include_default_branch(workspace)
        rehearsal = Rehearsal(workspace)
        with soundness.blaming_local_damage(workspace.repo):
            yield rehearsal


def _one_at_a_time(workspace: Workspace) -> AbstractContextManager[None]:
    """This is not the clone's lock, which is never held across the network."""
    return Lock(workspace.repo.state_dir / "exchange.lock", "another push or pull is running in this clone").held(300)
