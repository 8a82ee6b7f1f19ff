"""The verdict on a session's work. What the agent said, and how it ended, do not count."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.features import listing
from cairn.features.board import Board
from cairn.features.code import Code
from cairn.features.listing import Feature, FeatureList
from cairn.git import bystanders, history, side_work
from cairn.harness import audit, gate, jobs, ledger, waiting
from cairn.harness.attempt import Attempt, Fault
from cairn.harness.protected import conventions, protection
from cairn.harness.sieve import packages, sifting
from cairn.harness.site import Site
from cairn.harness.stand import Stand

_NAMES_SHOWN = 3


def judges_of(site: Site, listed: FeatureList, commit: str) -> protection.Judges:
    features = [feature for feature in listed.features if not feature.dropped]
    checks = [*(feature.command for feature in features), *filter(None, [listed.quick_check])]
    product = [pattern for feature in features for pattern in feature.paths]
    return protection.Judges(site.repo, commit, checks, listed.protected, product)


def weakened_since(site: Site, commit: str) -> list[str]:
    listed = listing.committed(site.repo, commit)
    changed = _Contents(site.root, side_work.paths_changed_since(site.repo, commit))
    return list(judges_of(site, listed, commit).weakened(changed)) if listed else []


class Trial:
    """Of the work that is in the run's work tree, on top of the commit `start`, whose code was `code_at_start`."""

    def __init__(self, site: Site, stand: Stand, attempt: Attempt, start: str, code_at_start: Code) -> None:
        self._site = site
        self._repo = site.repo
        self._stand = stand
        self._attempt = attempt
        self._code_at_start = code_at_start
        # What people committed meanwhile is not the session's doing.
        self._theirs = site.as_people_left_it(start) or start
        self._base = bystanders.without_session(site.repo, start, self._theirs) or start

    def fault(self, is_check_unproven: bool) -> Fault | None:
        """None if the work may land; its evidence is then recorded."""
        try:
            return self._find_fault(is_check_unproven)
        except CairnError as error:
            return Fault(error.cause)

    def _find_fault(self, is_check_unproven: bool) -> Fault | None:
        site, attempt = self._site, self._attempt
        site.sifter.take_out_strays(self._repo, attempt.session)
        if fault := jobs.misplaced(self._repo, site.branch, self._theirs):
            return fault
        if exposed := sifting.committed_though_ignored(self._repo, self._base):
            return Fault(f"it committed {text.first_few(exposed, _NAMES_SHOWN)}, which git had been told to ignore")
        before = listing.committed(self._repo, self._base)
        board = gate.open_board(site.workspace)
        if before and before.features and (breach := audit.breach_since(before, board, attempt.feature)):
            return Fault(breach)
        _restore_flags(board.list, before)
        if attempt.feature is None:
            return self._fault_of_plan(board)
        board = gate.open_board(site.workspace)
        feature = board.list.find(attempt.feature)
        if is_check_unproven and self._passes_with_only(board, feature, []):
            return Fault("its check passes without its work", verdict="deferred")  # the next survey asks a person
        return self._fault_of_feature(board, before or board.list, feature)

    def _fault_of_plan(self, board: Board) -> Fault | None:
        if not board.features:
            return Fault("it wrote no features")
        # A plan has no check that could show it to be whole.
        if self._attempt.mishap or self._attempt.excuse:
            return Fault("its plan may be unfinished")
        if not board.list.quick_check:
            return None
        with self._stand.set_up():
            return self._stand.quick_check(board.list.quick_check)

    def _fault_of_feature(self, board: Board, before: FeatureList, feature: Feature) -> Fault | None:
        judges = judges_of(self._site, before, self._base)
        changed = side_work.paths_changed_since(self._repo, self._base)
        accepted = waiting.accepted_paths(board, self._attempt)
        weakened = judges.weakened(_Contents(self._site.root, [path for path in changed if path not in accepted]))
        own_files = self._new_among(judges.named_by(feature.command), changed)
        helpers = self._new_among([path for path in changed if conventions.may_steer_tests(path)], changed)
        with self._stand.set_up() as failure:
            if failure:
                return failure
            code = Code(self._repo, board.list.path.name)
            own = self._stand.check(board, feature, aloud=True)
            if not own.passed:
                gate.record(board.workspace, [own], code, session=self._attempt.session)
                return Fault(f"the check of {own.text}", own.output)
            if weakened:
                return _held(weakened)
            if before.quick_check and (failure := self._stand.quick_check(before.quick_check)):
                return failure
            again = [self._stand.check(board, other) for other in self._at_risk(board, code)]
        again = self._with_second_chances(board, again)
        if failed := [run for run in again if not run.passed]:
            return _regression(failed)
        suspects = sorted({*own_files, *helpers} - accepted)
        if suspects and self._is_enough_alone(board, feature, suspects):
            return _held(dict.fromkeys(suspects, "that alone makes the check pass"), "added")
        gate.record(board.workspace, [own], code, again=again, session=self._attempt.session)
        if own_files:
            ledger.note(board.workspace, "own-check", feature.id, self._attempt.session, paths=own_files)
        return None

    def _new_among(self, named: list[str], changed: list[str]) -> list[str]:
        present = [path for path in named if path in changed and (self._site.root / path).is_file()]
        older = history.blobs_at(self._repo, self._base, present)
        return [path for path in present if path not in older]

    def _at_risk(self, board: Board, code: Code) -> Iterator[Feature]:
        """The finished features whose code has changed. Evidence that the session made for them is not relied on."""
        for feature in board.features:
            is_finished = feature.says_done and not feature.dropped and board.list.has_check(feature)
            if is_finished and code.fingerprint(feature.paths) != self._code_at_start.fingerprint(feature.paths):
                yield feature

    def _with_second_chances(self, board: Board, runs: list[gate.Run]) -> list[gate.Run]:
        """A check may be flaky, or upset by what an earlier check did to the running app."""
        if all(run.passed for run in runs):
            return runs
        with self._stand.set_up():
            return [run if run.passed else self._stand.check(board, run.feature) for run in runs]

    def _is_enough_alone(self, board: Board, feature: Feature, files: list[str]) -> bool:
        """Whether these files turn the check green on the code from before the session."""
        return self._passes_with_only(board, feature, files) and not self._passes_with_only(board, feature, [])

    def _passes_with_only(self, board: Board, feature: Feature, files: list[str]) -> bool:
        with jobs.spare_worktree(self._repo, self._base, self._attempt.session) as place:
            for path in files:
                (place / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self._site.root / path, place / path)
            with self._stand.set_up(place):
                packages.lend(self._repo, place)  # only now, so that init.sh installs nothing into them
                return self._stand.check(board, feature, root=place).passed


def _restore_flags(listed: FeatureList, before: FeatureList | None) -> None:
    """Only the gate says what is done. A session's own `feature verify` ran against whatever it had started."""
    done = {feature.id for feature in before.features if feature.says_done} if before else set()
    for name in [feature.id for feature in listed.features if feature.says_done != (feature.id in done)]:
        listed.mark(listed.find(name), name in done)


def _held(why_by_path: Mapping[str, str], did: str = "changed") -> Fault:
    names = text.first_few([f"{path} ({why})" for path, why in why_by_path.items()], _NAMES_SHOWN)
    return Fault(f"it {did} {names}", verdict=waiting.HELD, paths=tuple(why_by_path))


def _regression(failed: list[gate.Run]) -> Fault:
    broken = tuple(run.feature.id for run in failed)
    reason = f"it broke {text.first_few(broken, _NAMES_SHOWN)}: the check of {failed[0].text}"
    return Fault(reason, failed[0].output, broken=broken)


class _Contents(Mapping[str, bytes | None]):
    """Files of the work tree, read when they are asked for. A link's content is its target, as in git."""

    def __init__(self, root: Path, paths: list[str]) -> None:
        self._root = root
        self._paths = dict.fromkeys(paths)

    def __getitem__(self, path: str) -> bytes | None:
        if path not in self._paths:
            raise KeyError(path)
        file = self._root / path
        if file.is_symlink():
            return os.fsencode(os.readlink(file))
        return file.read_bytes() if file.is_file() else None

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
