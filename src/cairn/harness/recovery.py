"""Close what a run left open when it was interrupted or killed."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from cairn.base import clock
from cairn.git import bystanders, history, worktree
from cairn.git.records import Commit
from cairn.harness import jobs
from cairn.harness import site as sites
from cairn.harness.attempt import Attempt, Fault
from cairn.harness.closing import Closing
from cairn.harness.run_claims import RunClaims
from cairn.harness.site import Site


def recover(site: Site, claims: RunClaims, reason: str, known: Sequence[Attempt] = ()) -> None:
    """`known` has what this process remembers of the attempts."""
    if not site.open.exists():
        return
    saved, died_by = site.open.read(), site.open.died_by()
    closing = Closing(site, claims, int(died_by * clock.SECOND) if died_by < time.time() else None)
    used = {attempt.session: attempt.used for attempt in known}
    attempts = {
        each.session: Attempt(each.session, each.feature, each.base, each.branch, each.began) for each in saved.attempts
    }
    attempts |= {name: attempts[name]._replace(used=used[name]) for name in attempts.keys() & used.keys()}
    if saved.session and saved.good and saved.branch == site.branch and site.repo.find_commit(saved.good):
        attempt = attempts.get(saved.session) or Attempt(saved.session, saved.feature, saved.good, site.branch)
        _recover_work_tree(site, closing, attempt, saved.good, Fault(reason), died_by)
    for each in site.open.read().attempts:
        attempt = attempts[each.session]
        if each.place:
            attempt = closing.take_away(jobs.gather(site, attempt, Path(each.place)), None, Fault(reason))
        _close(site, closing, attempt, Fault(reason))


def _recover_work_tree(
    site: Site, closing: Closing, attempt: Attempt, start: str, fault: Fault, died_by: float
) -> None:
    since = history.commits(site.repo, "HEAD", without=[start])
    landings = [commit for commit in since if commit.message.endswith(sites.trailer(attempt.session))]
    if any(not bystanders.is_a_sessions(site.repo, commit.oid) for commit in landings):
        closing.note_landing(attempt, "it had landed")
    elif _is_touched_since(site, died_by, since):
        reason = f"{fault.reason}, and its work was left in place because someone has worked here since"
        closing.leave_in_place(attempt, start, Fault(reason))
        site.say("Someone has worked here since the last run died, so what its session left was not set aside.")
    else:
        _close(site, closing, closing.take_away(attempt, start, fault, died_by), fault)


def _close(site: Site, closing: Closing, attempt: Attempt, fault: Fault) -> None:
    if attempt.has_session or site.repo.tip(sites.rescue_ref(attempt.session)):
        closing.note_set_aside(attempt, fault)
    else:
        closing.withdraw(attempt)


def _is_touched_since(site: Site, moment: float, commits: list[Commit]) -> bool:
    paths = (site.root / path for path in worktree.changed_paths(site.repo, each_untracked_file=True))
    edit_times = [os.lstat(path).st_ctime for path in paths if os.path.lexists(path)]
    commit_times = [commit.time / clock.SECOND for commit in commits]
    return any(time > moment for time in edit_times + commit_times)
