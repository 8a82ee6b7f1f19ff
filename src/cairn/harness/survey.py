"""Checks that run outside any session, so that a session starts from true states and is blamed only for its own."""

import contextlib
import hashlib
import json
from collections.abc import Collection, Iterator, Sequence

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.context import events, payloads
from cairn.context.query import Query
from cairn.features.board import Board
from cairn.features.code import Code
from cairn.features.listing import Feature
from cairn.git import worktree
from cairn.harness import gate, judging, ledger, waiting
from cairn.harness.attempt import Fault
from cairn.harness.open_session import OpenSession
from cairn.harness.site import Site
from cairn.harness.stand import Stand

_DIGEST_CHARACTERS = 16


class Survey:
    def __init__(self, site: Site, stand: Stand) -> None:
        self._site = site
        self._workspace = site.workspace
        self._stand = stand
        self.unproven: set[str] = set()  # the features whose checks could not be seen to fail
        self._passed_early: set[str] = set()  # digests, in this run
        self._failed_early = {
            digest
            for event in self._workspace.log.select(Query(("transition",)))
            if (details := event.payload(payloads.Transition)).verdict == "baseline"
            for digest in details.checks
        }

    def verify(self, features: Sequence[Feature]) -> list[str]:
        """Returns those that failed."""
        board = gate.open_board(self._workspace)
        failed: list[str] = []
        with self._outside_sessions(failed) as failure:
            if failure:
                # A server that is not this code's may be answering, and a failure would say nothing about a feature.
                output = gate.readable(failure.output).strip().splitlines()[-1:]
                raise CairnError(": ".join([failure.reason, *output]), "mend that, and run it again")
            code = Code(self._site.repo, board.list.path.name)
            runs = [self._stand.check(board, feature, aloud=True) for feature in features]
            gate.record(self._workspace, runs, code)
            failed += [run.feature.id for run in runs if not run.passed]
            for run in runs:
                if not run.passed:
                    self._site.say(run.text)
        return failed

    def settle(self, board: Board) -> Board:
        """Check whatever is marked as done without having passed on this code."""
        doubtful = [feature for feature in board.in_state("claimed", "stale", "failing") if feature.says_done]
        if not doubtful:
            return board
        self._site.say(f"Checking {text.count(len(doubtful), 'finished feature')} on this code")
        self.verify(doubtful)
        return gate.open_board(self._workspace)

    def see_checks_fail(self, board: Board) -> Board:
        """Before any work on a feature. A check that cannot fail would call anything done."""
        digests = self._digests(board)
        cases = waiting.cases(board)
        asked = {name: case for name, case in cases.items() if case.details.verdict == waiting.NEVER_FAILED}
        as_asked = {name for name, case in asked.items() if digests.get(name) in case.details.checks}
        accepted = [board.list.find(name) for name in asked if name in as_asked and asked[name].is_accepted]
        known = self._failed_early | self._passed_early
        unseen = [board.list.find(name) for name, digest in digests.items() if digest not in known]
        unseen = [feature for feature in unseen if feature not in accepted]
        self.unproven = {feature.id for feature in unseen}
        if not accepted and not unseen:
            return board
        failed = self.verify(accepted) if accepted else []
        for run in self._run_early(board, unseen):
            name = run.feature.id
            if not run.passed:
                failed.append(name)
                continue
            self._passed_early.add(digests[name])
            self._site.say(f"The check of {name} passes before any work, so it waits for a person.")
            if name not in as_asked:
                reason = "its check passed before any work"
                ledger.note(self._workspace, waiting.NEVER_FAILED, name, None, reason, checks=[digests[name]])
        self.unproven -= set(failed)
        self._note_failing({name: digests[name] for name in failed}, asked.keys())
        return gate.open_board(self._workspace)

    def _run_early(self, board: Board, features: list[Feature]) -> list[gate.Run]:
        if not features:
            return []
        self._site.say(f"Running {text.count(len(features), 'check')} before any work")
        with self._outside_sessions([]) as failure:
            runs = [self._stand.check(board, feature) for feature in features]
        if not failure:
            return runs
        self._workspace.warn(f"{failure.reason} before any work")
        return [run for run in runs if run.passed]  # that the others failed says nothing of them

    def require_quick_check(self, board: Board) -> None:
        """Nothing could land."""
        if not board.list.quick_check:
            return
        with self._outside_sessions([]) as earlier:
            failure = self._stand.quick_check(board.list.quick_check)
        if failure:
            reasons = " and ".join(each.reason for each in (earlier, failure) if each)
            raise CairnError(f"{reasons} before any work", "mend that, or change the list's `quick_check`")

    def _note_failing(self, digests: dict[str, str], were_waiting: Collection[str]) -> None:
        self._failed_early.update(digests.values())
        if plain := [digest for name, digest in digests.items() if name not in were_waiting]:
            counted = text.count(len(plain), "check")
            ledger.note(self._workspace, "baseline", None, None, f"{counted} failed before any work", checks=plain)
        for name in digests.keys() & were_waiting:
            ledger.note(self._workspace, "baseline", name, None, "its check fails now", checks=[digests[name]])

    def _digests(self, board: Board) -> dict[str, str]:
        """Of each check that a session may have to pass, with the files that decide it."""
        features = [
            feature
            for feature in board.features
            if not (feature.says_done or feature.dropped or feature.blocked) and board.list.has_check(feature)
        ]
        judges = judging.judges_of(self._site, board.list, self._site.repo.commit("HEAD"))
        digests = {}
        for feature in features:
            files = [board.code.files.get(path) for path in judges.named_by(feature.command)]
            digest = hashlib.sha256(json.dumps([feature.id, feature.command, files]).encode())
            digests[feature.id] = digest.hexdigest()[:_DIGEST_CHARACTERS]
        return digests

    @contextlib.contextmanager
    def _outside_sessions(self, failed: list[str]) -> Iterator[Fault | None]:
        """With `init.sh` run. What changes, such as the list's flags, gets a commit of its own."""
        site, identity = self._site, events.random_id()
        site.open.enter(OpenSession(site.branch, site.repo.commit("HEAD"), identity))
        with self._stand.set_up() as failure:
            yield failure
        site.sifter.hide_logs(site.repo)
        if worktree.changed_paths(site.repo):
            entry = f"Checks fail for {', '.join(failed)}" if failed else "Checked the features again"
            site.commit_flags(entry, identity)
        site.open.close(identity)
