"""The two ends of an attempt, landed or set aside, also after the run that began it has died."""

import math
import os
import time
from collections.abc import Sequence

from cairn.base import clock, text
from cairn.base.errors import CairnError
from cairn.commits import merges
from cairn.context import payloads
from cairn.features import listing
from cairn.git import history, landing, side_work, worktree
from cairn.git.records import Commit
from cairn.harness import audit, gate, jobs, ledger
from cairn.harness import site as sites
from cairn.harness.attempt import Attempt, Fault
from cairn.harness.open_session import OpenSession
from cairn.harness.run_claims import RunClaims
from cairn.harness.site import EntangledError, Site

_OUTPUT_CHARACTERS = 16_000


class Closing:
    def __init__(self, site: Site, claims: RunClaims) -> None:
        self._site = site
        self._repo = site.repo
        self._claims = claims
        self._died_at: int | None = None  # while a dead run is recovered: what was written since is not its sessions'

    def land(self, attempt: Attempt) -> Fault | None:
        """See to the progress line and the commit, which a hook may still refuse."""
        site, listed = self._site, listing.load(self._site.root)
        if attempt.feature:
            title = f"{attempt.feature}: {listed.find(attempt.feature).title}"
            entry = f"verified {title}"
        else:
            title = entry = f"Plan {text.count(len(listed.features), 'feature')}"
        message = f"{sites.subject(title)}\n\n{sites.trailer(attempt.session)}"
        try:
            site.commit(f"{entry} (session {attempt.session[:8]})", message, attempt.session)
        except landing.RefusedError as refusal:
            return Fault(refusal.cause, refusal.said, trouble="git refuses the commit")
        except CairnError as error:
            return Fault(error.cause)
        self._note_landing(attempt, title)
        site.say(f"Committed {self._repo.commit('HEAD')[:7]} {title}")
        return None

    def _note_landing(self, attempt: Attempt, detail: str) -> None:
        merges.record_landing(self._site.workspace, attempt.made_on or attempt.branch)
        audit.enrol(self._site.workspace, listing.load(self._site.root).features)
        self._claims.mark_as_built(attempt, self._repo.commit("HEAD"))
        left_out = [stray.path for stray in self._site.strays_of(attempt.session)]
        verdict = "verified" if attempt.feature else "initialized"
        self._close(attempt, detail, payloads.Transition(verdict, paths=left_out))

    def in_context(self, attempt: Attempt, fault: Fault) -> Fault:
        """With how the session ended, and what of its files the gate did not see."""
        if fault.verdict != "contaminated":
            return fault
        reason, trouble = fault.reason, fault.trouble
        if attempt.is_empty and not trouble:
            reason, trouble = f"it changed nothing, and {reason}", "the agent changed nothing"
        if attempt.excuse or attempt.mishap:
            reason = f"{attempt.excuse or attempt.mishap}; {reason}"
        remarks = [fault.output.rstrip()]
        if ignored := self._site.ignored_of(attempt.session):
            remarks.append(f"(cairn took away the ignored files that it made: {text.first_few(ignored, 5)})")
        remarks += [f"(cairn left out {each.path}: it {each.reason})" for each in self._site.strays_of(attempt.session)]
        if attempt.refused:
            remarks.append(f"(the host refused: {text.first_few(attempt.refused, 3)})")
        verdict = "deferred" if attempt.excuse else fault.verdict
        return fault._replace(reason=reason, output="\n".join(remarks), verdict=verdict, trouble=trouble)

    def take_away(self, attempt: Attempt, start: str | None, fault: Fault, ended_by: float = math.inf) -> Attempt:
        """Move the work to its rescue ref. `start` is the commit under it, if it is in the run's work tree."""
        site = self._site
        if start is None:
            jobs.rescue(self._repo, attempt.session, attempt.base, attempt.work)
            return attempt
        if not attempt.work and (fault.paths or fault.broken):  # it may be offered again
            site.take_out_strays(attempt.session)
            message = f"{sites.subject(f'Work on {attempt.name}')}\n\n{sites.trailer(attempt.session)} (uncommitted)"
            attempt = attempt._replace(work=side_work.seal(self._repo, message, attempt.variables(self._repo)))
        try:
            site.set_aside(attempt.session, start, fault.reason)
        except EntangledError as error:
            self.note_fault(attempt, Fault(f"{fault.reason}; {error.cause}", fault.output), is_in_place=True)
            raise
        jobs.rescue(self._repo, attempt.session, attempt.base, attempt.work)
        if site.open.read().has_remembered:
            site.take_back_ignored(attempt.session, ended_by)
        site.open.enter(OpenSession())
        return attempt

    def note_fault(self, attempt: Attempt, fault: Fault, is_in_place: bool = False) -> None:
        site, ref = self._site, sites.rescue_ref(attempt.session)
        rescue = ref if self._repo.tip(ref) else None
        self._claims.release(attempt.feature, attempt.session)
        output = gate.readable(fault.output)[-_OUTPUT_CHARACTERS:].strip()
        details = payloads.Transition(fault.verdict, rescue=rescue, output=output, paths=fault.paths)
        self._close(attempt, fault.reason, details)
        if is_in_place:
            return
        whereabouts = f" Its work is at {rescue}." if rescue else ""
        site.say(f"Set the session aside, because {fault.reason}.{whereabouts}")
        if attempt.began and (rescue or fault.verdict != "deferred"):
            reason = gate.readable(fault.reason)
            entry = f"set aside {attempt.name} because {reason} (session {attempt.session[:8]}).{whereabouts}"
            site.leave_progress_line(entry, f"Set aside a try at {attempt.name}", attempt.session)

    def _close(self, attempt: Attempt, detail: str, details: payloads.Transition) -> None:
        site = self._site
        kept = site.kept(attempt.session)
        details = details._replace(
            kept=kept.relative_to(self._repo.common_dir).as_posix() if kept.exists() else None,
            work=attempt.work,
            began=attempt.began,
            branch=attempt.branch if attempt.began else None,
            **attempt.used._asdict(),
        )
        ledger.write(site.workspace, attempt.feature, attempt.session, detail, details, time=self._died_at)
        if attempt.branch != site.branch:
            side_work.delete_branch(self._repo, attempt.branch)
        site.open.close(attempt.session)
        site.forget_ignored()

    def recover(self, reason: str, known: Sequence[Attempt] = ()) -> None:
        """Close what a run left open. `known` has what this process remembers of those sessions."""
        if not self._site.open.exists():
            return
        died_by = self._site.open.died_by()
        self._died_at = int(died_by * clock.SECOND) if died_by < time.time() else None
        self._recover({attempt.session: attempt for attempt in known}, reason, died_by)
        self._died_at = None

    def _recover(self, remembered: dict[str, Attempt], reason: str, died_by: float) -> None:
        site, saved = self._site, self._site.open.read()
        if saved.session and saved.good and saved.branch == site.branch and self._repo.find_commit(saved.good):
            job = next((job for job in saved.jobs if job.session == saved.session), None)
            attempt = Attempt(saved.session, saved.feature, saved.good, job.branch if job else site.branch, saved.began)
            self._recover_in_place(remembered.get(saved.session, attempt), saved.good, Fault(reason), died_by)
        for job in site.open.read().jobs:
            jobs.gather(site, job)
            attempt = remembered.get(job.session) or Attempt(job.session, job.feature, job.base, job.branch, job.began)
            attempt = attempt._replace(branch=job.branch)
            jobs.rescue(self._repo, job.session, job.base, self._repo.tip(f"refs/heads/{job.branch}"))
            self.note_fault(attempt, Fault(reason), is_in_place=bool(worktree.changed_paths(self._repo)))

    def _recover_in_place(self, attempt: Attempt, start: str, fault: Fault, died_by: float) -> None:
        since = history.commits(self._repo, "HEAD", without=[start])
        if any(commit.message.endswith(sites.trailer(attempt.session)) for commit in since):
            self._note_landing(attempt, "it had landed")
        elif self._is_touched_since(died_by, since):
            reason = f"{fault.reason}, and its work was left in place because someone has worked here since"
            self.note_fault(attempt, Fault(reason), is_in_place=True)
            self._site.say(
                "Someone has worked here since the last run died, so what its session left was not set aside."
            )
        else:
            self.take_away(attempt, start, fault, died_by)
            if attempt.began or self._repo.tip(sites.rescue_ref(attempt.session)):
                self.note_fault(attempt, fault)
            self._site.open.close(attempt.session)

    def _is_touched_since(self, moment: float, commits: list[Commit]) -> bool:
        paths = (self._site.root / path for path in worktree.changed_paths(self._repo, each_untracked_file=True))
        edit_times = [os.lstat(path).st_ctime for path in paths if os.path.lexists(path)]
        commit_times = [commit.time / clock.SECOND for commit in commits]
        return any(time > moment for time in edit_times + commit_times)
