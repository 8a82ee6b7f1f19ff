"""The two ends of an attempt, landed or set aside."""

import math

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.commits import merges
from cairn.context import payloads
from cairn.features import listing
from cairn.git import landing, side_work, worktree
from cairn.harness import audit, gate, jobs, judging, ledger, waiting
from cairn.harness import site as sites
from cairn.harness.attempt import Attempt, Fault
from cairn.harness.open_session import OpenSession
from cairn.harness.run_claims import RunClaims
from cairn.harness.sieve import sifting
from cairn.harness.site import EntangledError, Site

_OUTPUT_CHARACTERS = 16_000
_MOST_PATHS = 50


class Closing:
    def __init__(self, site: Site, claims: RunClaims, died_at: int | None = None) -> None:
        """With `died_at`, sessions end then: what was written after their run's death is not theirs."""
        self._site = site
        self._repo = site.repo
        self._claims = claims
        self._died_at = died_at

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
        self.note_landing(attempt, title)
        site.say(f"Committed {self._repo.commit('HEAD')[:7]} {title}")
        return None

    def note_landing(self, attempt: Attempt, detail: str) -> None:
        merges.record_landing(self._site.workspace, attempt.made_on or attempt.branch)
        audit.enrol(self._site.workspace, listing.load(self._site.root).features)
        self._claims.mark_as_built(attempt, self._repo.commit("HEAD"))
        left_out = [stray.path for stray in self._site.sifter.strays[attempt.session]]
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
        if ignored := self._site.sifter.ignored[attempt.session]:
            remarks.append(f"(cairn took away the ignored files that it made: {text.first_few(ignored, 5)})")
        remarks += [
            f"(cairn left out {each.path}: it {each.reason})" for each in self._site.sifter.strays[attempt.session]
        ]
        if attempt.refused:
            remarks.append(f"(the host refused: {text.first_few(attempt.refused, 3)})")
        verdict = "deferred" if attempt.excuse else fault.verdict
        return fault._replace(reason=reason, output="\n".join(remarks), verdict=verdict, trouble=trouble)

    def take_away(self, attempt: Attempt, start: str | None, fault: Fault, ended_by: float = math.inf) -> Attempt:
        """Move the work to its rescue ref. `start` is the commit under it, if it is in the run's work tree."""
        site = self._site
        if start:
            if not attempt.work and (fault.paths or fault.broken):  # it may be offered again
                site.sifter.take_out_strays(self._repo, attempt.session)
                attempt = attempt._replace(work=sites.seal(self._repo, attempt.name))
            try:
                site.set_aside(attempt.session, start, fault.reason)
            except EntangledError as error:
                self.leave_in_place(attempt, start, Fault(f"{fault.reason}; {error.cause}", fault.output))
                raise
            site.sifter.take_back_ignored(self._repo, attempt.session, ended_by)
            site.sifter.take_back_packages(self._repo, attempt.session, ended_by)
            site.sifter.stop_hiding(self._repo)
            sifting.forget(self._repo)
            site.open.enter(OpenSession())
        jobs.rescue(self._repo, attempt.session, attempt.base, attempt.work)
        return attempt

    def leave_in_place(self, attempt: Attempt, start: str, fault: Fault) -> None:
        """The work becomes part of the branch without a verdict, so what it did to the checks waits for a person."""
        if attempt.feature and (paths := judging.weakened_since(self._site, start)):
            details = payloads.Transition(waiting.UNJUDGED, paths=paths, work=start)
            ledger.write(self._site.workspace, attempt.feature, attempt.session, "", details)
        self._note_fault(attempt, fault)

    def note_set_aside(self, attempt: Attempt, fault: Fault) -> None:
        details = self._note_fault(attempt, fault)
        whereabouts = f" Its work is at {details.rescue}." if details.rescue else ""
        self._site.say(f"Set the session aside, because {fault.reason}.{whereabouts}")
        if attempt.has_session and not details.never_began and not worktree.changed_paths(self._repo):
            reason = gate.readable(fault.reason)
            entry = f"set aside {attempt.label} because {reason} (session {attempt.session[:8]}).{whereabouts}"
            self._site.leave_progress_line(entry, listing.SET_ASIDE + attempt.label, attempt.session)

    def _note_fault(self, attempt: Attempt, fault: Fault) -> payloads.Transition:
        ref = sites.rescue_ref(attempt.session)
        self._claims.release(attempt.feature, attempt.session)
        output = gate.readable(fault.output)[-_OUTPUT_CHARACTERS:].strip()
        details = payloads.Transition(fault.verdict, output=output, paths=fault.paths)
        details = details._replace(rescue=ref if self._repo.tip(ref) else None)
        self._close(attempt, fault.reason, details)
        return details

    def withdraw(self, attempt: Attempt) -> None:
        """One of which there is nothing to tell."""
        self._claims.release(attempt.feature, attempt.session)
        self._site.open.close(attempt.session)

    def _close(self, attempt: Attempt, detail: str, details: payloads.Transition) -> None:
        site = self._site
        kept = site.sifter.kept(attempt.session)
        details = details._replace(
            kept=kept.relative_to(self._repo.common_dir).as_posix() if kept.exists() else None,
            ignored=site.sifter.ignored[attempt.session][:_MOST_PATHS],
            work=attempt.work,
            began=attempt.began,
            branch=attempt.branch if attempt.has_session else None,
            **attempt.used._asdict(),
        )
        ledger.write(site.workspace, attempt.feature, attempt.session, detail, details, time=self._died_at)
        if attempt.branch == jobs.branch_of(attempt.session):
            side_work.delete_branch(self._repo, attempt.branch)
        sifting.forget(self._repo)
        site.open.close(attempt.session)
