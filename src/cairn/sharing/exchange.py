"""Pull and push. Fetching changes nothing of ours; what came is validated as a whole before any of it is taken."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from cairn import catchup
from cairn.base import clock
from cairn.base.errors import BusyError, CairnError, ConsentError, LocalDamageError, describe
from cairn.base.locks import Lock
from cairn.clone import tombstones
from cairn.clone.exchanges import RemoteState
from cairn.commits import merges
from cairn.context.events import Event
from cairn.git import refs, soundness, transport
from cairn.purge import purging
from cairn.purge.survey import Lookalike
from cairn.sessions import following
from cairn.sharing import intake, memory_pull, memory_push, rules
from cairn.sharing import remote as remotes
from cairn.sharing.intake import Fetched
from cairn.sharing.log_sync import Tally
from cairn.sharing.remote import CONTEXT, MEMORY, TOMBSTONES, Remote
from cairn.workspace import Workspace

_ATTEMPTS = 40
_ONLY_BRANCHES = "check your access and try again; if it accepts only branches, run `cairn config transport branches`"


class MemoryLeftOutError(CairnError):
    """The rest of the exchange went ahead."""


class Options(NamedTuple):
    only: str | None = None  # memory or context
    dry_run: bool = False
    consent: bool = False
    just: tuple[Event, ...] = ()  # publish these events and no others


@dataclass
class Report:
    remote: Remote
    remote_was_empty: bool = False
    first_push: bool = False
    purges_received: int = 0
    purges_sent: int = 0
    purged_files: list[str] = field(default_factory=list)
    lookalikes: dict[str, Lookalike] = field(default_factory=dict)
    rewritten: list[str] = field(default_factory=list)  # the remote's refs that lost history
    memory_failures: dict[str, CairnError] = field(default_factory=dict)  # by agent
    kept_memories: list[str] = field(default_factory=list)  # the titles of hosts whose memory no team gets
    received: Tally = field(default_factory=Tally)
    merged: list[memory_pull.Pulled] = field(default_factory=list)
    sent: Tally = field(default_factory=Tally)
    published: list[memory_push.Published] = field(default_factory=list)

    @property
    def received_anything(self) -> bool:
        return bool(self.merged or self.received.kinds or self.purges_received)

    @property
    def sent_anything(self) -> bool:
        return bool(self.sent.kinds or self.purges_sent or any(each.tip for each in self.published))

    def add_pull(self, received: Tally, merged: list[memory_pull.Pulled]) -> None:
        """A push that has to retry pulls more than once."""
        self.received.kinds += received.kinds
        self.received.authors += received.authors
        self.received.events += received.events
        self.merged += [each for each in merged if each.changes or each.refused]


def pull(workspace: Workspace, options: Options, report: Report) -> None:
    """Fills in the report as it goes, so that the caller can tell what was done even after a failure."""
    remote = report.remote
    with _exclusive(workspace):
        _pull(workspace, remote, options, report)
    _raise_memory_failure(report)
    other = remote._replace(as_branches=not remote.as_branches)
    if report.remote_was_empty and transport.probe(workspace.repo, remote.address, other.prefix):
        setting = "branches" if other.as_branches else "refs"
        workspace.warn(f"{remote.label} keeps cairn's data in {setting}; run `cairn config transport {setting}`")


def push(workspace: Workspace, options: Options, report: Report) -> None:
    with catchup.tolerated(workspace, "cannot look at the memory"):
        memory = workspace.memory()
        if options.only != "context" and not memory.latest() and not options.dry_run and memory.looks_changed():
            workspace.warn("the memory has no snapshot yet, so it is not pushed; take one with `cairn capture memory`")
    remote, state = report.remote, report.remote.state(workspace)
    report.first_push = not state.read().announced
    with _exclusive(workspace):
        started = clock.now()
        targets = remotes.push_targets(workspace, remote)
        if remote not in targets:
            _pull(workspace, remote, options, report)
        for target in targets:
            _push_with_retries(workspace, target, options, report)
        if not (options.dry_run or options.just) and options.only != "memory":
            state.note(RemoteState(pushed_at=started))
        if not options.dry_run and report.sent_anything:
            state.note(RemoteState(announced=True))
    other = remote._replace(as_branches=not remote.as_branches)
    if report.purges_sent and transport.probe(workspace.repo, remote.address, other.prefix):
        workspace.warn(
            f"{remote.label} also has data under {other.prefix}, which is not purged; push with the other transport too"
        )
    if options.only != "context" and not remote.personal:
        spanning = (memory for memory in workspace.memories() if memory.host.memory_spans_projects)
        report.kept_memories = [memory.host.title for memory in spanning if workspace.repo.tip(memory.ref)]
    _raise_memory_failure(report)


def _raise_memory_failure(report: Report) -> None:
    for agent, error in report.memory_failures.items():
        raise MemoryLeftOutError(f"{agent}'s memory was not exchanged, because {error.cause}", error.hint)


def _pull(
    workspace: Workspace, remote: Remote, options: Options, report: Report
) -> tuple[Fetched, dict[str, str | None]]:
    """Returns what was fetched, and each memory's local tip afterwards."""
    fetched = intake.fetch(workspace, remote, options.only, options.dry_run)
    report.remote_was_empty = not fetched.leases
    report.purges_received += len(fetched.new_stones)
    report.purged_files += fetched.purge.removed
    report.lookalikes |= {found.path: found for found in fetched.purge.lookalikes}
    report.rewritten += fetched.rewritten
    report.add_pull(fetched.log.pull(options.dry_run) if fetched.log else Tally(), [])
    if report.received.kinds and not options.dry_run:
        merges.look_again(workspace)
    if remote.personal and not options.dry_run:
        rules.adopt(workspace)
    tips = {}
    for memory in fetched.memories:
        their_tip = fetched.tips.get(MEMORY + memory.agent)
        try:
            merged = memory_pull.pull(memory, remote, their_tip, fetched.purged, options.dry_run)
        except (BusyError, LocalDamageError):
            raise
        except (CairnError, OSError) as error:
            report.memory_failures[memory.agent] = soundness.local_damage(workspace.repo) or describe(error)
            continue
        report.add_pull(Tally(), [merged])
        tips[memory.agent] = merged.tip
        if merged.changes and following.running(workspace, memory.agent):
            workspace.warn(
                f"a {memory.host.title} session is running on this memory; it sees the changes when it next starts"
            )
    if not options.dry_run:
        remote.state(workspace).note(RemoteState(pulled_at=clock.now()))
    return fetched, tips


def _push_with_retries(workspace: Workspace, remote: Remote, options: Options, report: Report) -> None:
    previous = None
    for attempt in range(_ATTEMPTS):
        fetched, local_tips = _pull(workspace, remote, options, report)
        try:
            return _push(workspace, remote, options, report, fetched, local_tips)
        except transport.RemoteMovedError as error:
            if attempt == _ATTEMPTS - 1 or (attempt > 5 and fetched.leases == previous):
                raise CairnError(f"{remote.label} did not take the push ({error})", _ONLY_BRANCHES) from None
            previous = fetched.leases
            time.sleep(random.uniform(0, min(0.1 * 2**attempt, 2)))
        except transport.RejectedError as error:
            if remote.as_branches:
                raise
            raise CairnError(error.cause, _ONLY_BRANCHES) from None
    return None


def _push(
    workspace: Workspace,
    remote: Remote,
    options: Options,
    report: Report,
    fetched: Fetched,
    local: dict[str, str | None],
) -> None:
    repo, tips = workspace.repo, dict(fetched.tips)
    if remote.personal and not options.dry_run:
        rules.announce(workspace)
    log_tip = None
    if fetched.log:
        log_tip, report.sent = fetched.log.prepare_push(options.dry_run, options.just)
    publications = [
        memory_push.Publication(memory, remote, tip, tips.get(MEMORY + memory.agent))
        for memory in fetched.memories
        if (tip := local.get(memory.agent))
    ]
    report.published = [publication.prepare(options.dry_run) for publication in publications]
    built = {CONTEXT: log_tip} | {MEMORY + each.agent: each.tip for each in report.published}
    built[TOMBSTONES] = tombstones.commit_on(repo, tips.get(TOMBSTONES), fetched.unsent_stones)
    report.purges_sent = len(fetched.unsent_stones)
    tips |= {name: commit for name, commit in built.items() if commit}
    if options.dry_run:
        return
    if not options.consent:
        _ask_for_consent(report.published)
    moved = {name: commit for name, commit in tips.items() if commit != fetched.leases.get(name)}
    if moved:
        updates = {remote.prefix + name: transport.Update(fetched.leases.get(name), moved[name]) for name in moved}
        transport.push(repo, remote.address, updates)
    for name, commit in moved.items():
        refs.point(repo, remote.tracking + name, commit)
    purging.forget_unscrubbed_tips(workspace, remote.tracking)
    intake.note_clean(workspace, remote, fetched, moved)
    for publication in publications:
        publication.note_pushed()
    if fetched.log and not options.just:
        fetched.log.pushed(log_tip)


def _ask_for_consent(published: list[memory_push.Published]) -> None:
    overridden = [line for each in published for line in each.overridden]
    shared = [
        f"{each.agent}'s memory directory is shared with {user}" for each in published for user in each.shared_with
    ]
    risks = ["delete or roll back other people's memory"] if overridden else []
    risks += ["publish memory that may be another project's"] if shared else []
    if risks:
        hint = "add --yes to go ahead, or --only context to push just the notes"
        raise ConsentError(f"this push would {', and '.join(risks)}", (*overridden, *shared), hint)


@contextmanager
def _exclusive(workspace: Workspace) -> Iterator[None]:
    """One exchange at a time. This is not the clone's lock, which is never held across the network."""
    with Lock(workspace.repo.state_dir / "exchange.lock", "another push or pull is running in this clone").held(300):
        refs.await_locks(workspace.repo)
        rules.include_default_branch(workspace)
        rules.inherit_from_first_release(workspace)
        with soundness.blaming_local_damage(workspace.repo):
            yield
