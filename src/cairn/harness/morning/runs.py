"""Whether a run is alive, and how the latest one ended: by its lock and record, or else by the ledger."""

import fcntl
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cairn.base import clock, masking
from cairn.base.people import name_of
from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.harness import run_record
from cairn.harness.morning import usage
from cairn.harness.morning.usage import Transition
from cairn.harness.run_record import RunRecord

_LAST_WORDS = ("stopped", "complete")


class Run(NamedTuple):
    state: str  # running, waiting, stopped, dead, complete or none
    record: RunRecord = RunRecord()
    by: str | None = None  # who ran it, if that was in another clone

    @property
    def is_live(self) -> bool:
        return self.state in ("running", "waiting")


def latest(repo: Repo, ledger: Sequence[Transition], others_are_live: bool) -> Run:
    if recorded := _recorded(repo):
        return recorded
    branch = repo.branch()
    here = [transition for transition in ledger if transition.event.branch == branch]
    # An unfinished session on another branch may be another worktree's, and then it is not dead.
    return _from_ledger(here if here or others_are_live else ledger)


def live_elsewhere(repo: Repo) -> dict[Path, Run]:
    """In the clone's other worktrees."""
    found = {root: _recorded(Repo(root)) for root in worktree.present(repo) if root != repo.root}
    return {root: run for root, run in found.items() if run and run.is_live}


def _recorded(repo: Repo) -> Run | None:
    file = run_record.file(repo)
    while True:
        record, is_live = file.read(), _is_locked(repo)
        # Otherwise a run that began or ended between the two looks would seem dead.
        if is_live or file.read() == record:
            break
    record = record._replace(cause=masking.clean(record.cause))
    if is_live and record.ended:
        return Run("running")  # it has yet to replace the last run's record
    if is_live:
        return Run("waiting" if record.waiting_until > clock.now() else "running", record)
    if not record.started:
        return None
    if not record.ended:
        return Run("dead", record)
    return Run("complete" if record.outcome == "complete" else "stopped", record)


def _is_locked(repo: Repo) -> bool:
    """Taking `run_record.lock` would create its file, and make two who ask at once see a run in each other."""
    try:
        with open(repo.git_dir / run_record.LOCK_NAME, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    return False


def _from_ledger(ledger: Sequence[Transition]) -> Run:
    if not ledger:
        return Run("none")
    earlier_ends = [place for place, (_, said) in enumerate(ledger[:-1]) if said.verdict in _LAST_WORDS]
    own = ledger[earlier_ends[-1] + 1 :] if earlier_ends else ledger
    sessions = usage.sessions_in(own)
    last, said = own[-1]
    by = name_of(last.author) if last.received else None
    record = RunRecord(own[0].event.time, last.time, sessions=len(sessions), cost_usd=usage.Usage.of(sessions).cost_usd)
    if said.verdict == "complete":
        return Run("complete", record._replace(outcome="complete"), by)
    if said.verdict == "stopped":
        return Run("stopped", record._replace(cause=last.text), by)
    if by:
        return Run("stopped", record._replace(cause="no end of it has been pulled, so it may still be going"), by)
    if sessions and sessions[-1].ending is None:
        name = sessions[-1].first.event.key
        return Run("dead", record._replace(ended=0, features=(name,) if name else ()))
    return Run("stopped", record)
