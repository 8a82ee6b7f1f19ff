"""The gate: run a feature's check, record the evidence, and let only exit 0 set `passes`."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cairn import hosts, processes
from cairn.base import limits, masking, text
from cairn.base.errors import CairnError, NotFoundError
from cairn.base.values import frozen
from cairn.context import attachments, payloads
from cairn.context.events import Event
from cairn.features import listing
from cairn.features.board import Board
from cairn.features.code import Code
from cairn.features.listing import Feature
from cairn.harness import policy
from cairn.harness.attempt import is_under_harness
from cairn.notes import writing
from cairn.workspace import Workspace

_OUTPUT_CHARACTERS = 4000
_MOST_SCREENSHOTS = 8
_TERMINAL_CODE = r"\x1b\[[\d;]*[A-Za-z]"


def open_board(workspace: Workspace) -> Board:
    """From the work tree's own file. No command that arrives through a ref is ever run."""
    return Board(workspace, listing.load(workspace.repo.require_work_tree()))


def named_or_next(board: Board, name: str | None) -> Feature:
    if name:
        return board.list.find(name)
    _, session = hosts.caller()
    feature = board.next(session)
    if feature is None:
        raise NotFoundError("no feature is ready to work on", "`cairn feature list` shows where each stands")
    return feature


class Run(NamedTuple):
    """One run of a check, before it is recorded."""

    feature: Feature
    verdict: str
    status: int | None = None
    output: str = ""
    screenshots: Mapping[str, str] = frozen({})

    @property
    def passed(self) -> bool:
        return self.status == 0

    @property
    def text(self) -> str:
        return f"{self.feature.id} {self.verdict}"


def run_check(
    board: Board,
    feature: Feature,
    keeper: processes.Keeper,
    seconds: float | None = None,
    echo: Callable[[str], None] | None = None,
    root: Path | None = None,
) -> Run:
    """Ends all that the keeper has started."""
    if not board.list.has_check(feature):
        return Run(feature, f"has no check: give it `verify`, or write {listing.E2E}")
    workspace = board.workspace
    seconds = seconds or workspace.config["verify_timeout"]
    with tempfile.TemporaryDirectory(prefix="cairn-artifacts-") as artifacts:
        env = {"CAIRN_ARTIFACTS": artifacts, "CAIRN_FEATURE": feature.id}
        outcome = keeper.run(feature.command, root or workspace.repo.root, seconds, env, echo=echo)
        keeper.end_all()
        screenshots = {} if outcome.status == 0 else dict(_screenshots(workspace, Path(artifacts)))
    return Run(feature, verdict_of(outcome.status, seconds), outcome.status, outcome.output, screenshots)


def record(
    workspace: Workspace,
    runs: Sequence[Run],
    before: Code,
    *,
    again: Sequence[Run] = (),
    session: str | None = None,
    ends_claims: bool = False,
) -> list[Event]:
    """Store the evidence, and set each feature's flag by it.

    The runs in `again` passed as they had before. They take one event together, or the log would grow with the square
    of the list.
    """
    with workspace.locked():
        # The checks may have run for long, so the list is read again rather than written from memory.
        board = open_board(workspace)
        codes = _codes_that_were_checked(board, before)
        upheld: dict[str, list[str]] = {}
        in_full = list(runs)
        for run in again:
            earlier = board.evidence(run.feature)
            if earlier and earlier.payload(payloads.Evidence).passed:
                upheld.setdefault(codes[-1].fingerprint(run.feature.paths), []).append(earlier.id)
            else:
                in_full.append(run)
        version = policy.version(workspace)
        new_events = [_evidence(board, run, codes, version, ends_claims) for run in in_full]
        if upheld:
            counted = text.count(sum(map(len, upheld.values())), "finished feature")
            recheck = workspace.event("recheck", f"{counted} passed again")
            new_events.append(recheck.with_payload(payloads.Recheck(upheld)))
        recorded = workspace.log.record(event._replace(session=session or event.session) for event in new_events)
        for run in in_full:
            current = board.list.find(run.feature.id)
            board.list.mark(current, run.passed and current.command == run.feature.command)
    return recorded[: len(runs)]


def _codes_that_were_checked(board: Board, before: Code) -> list[Code]:
    if altered := board.code.altered_since(before):
        board.workspace.warn(
            f"{altered[0]} changed while the check ran, so the evidence is stale; if the check writes it, ignore it"
        )
        return [before]
    return [before, board.code]  # caches and reports that the check left are no change to the code


def _evidence(board: Board, run: Run, codes: list[Code], version: str, ends_claims: bool) -> Event:
    feature = run.feature
    fingerprints = list(dict.fromkeys(code.fingerprint(feature.paths) for code in codes))
    output = readable(run.output)[-_OUTPUT_CHARACTERS:].strip()
    evidence = payloads.Evidence(
        feature.command, version, output, run.screenshots, run.status, run.passed, fingerprints
    )
    fulfilled = tuple(claim.id for claim in board.claims_on(feature)) if ends_claims and run.passed else ()
    event = writing.by_caller(board.workspace, "evidence", run.text)._replace(key=feature.id, replaces=fulfilled)
    return event.with_payload(evidence, with_defaults=True)


def readable(output: str) -> str:
    """Without colours and secrets."""
    return masking.clean(re.sub(_TERMINAL_CODE, "", output))


def verdict_of(status: int | None, seconds: float) -> str:
    if status is None:
        return f"timed out after {seconds:g} s"
    return "passed" if status == 0 else f"failed with exit {status}"


def verify_all(
    workspace: Workspace, names: Sequence[str], seconds: float | None = None, echo: Callable[[str], None] | None = None
) -> Iterator[Event]:
    """Each check in turn, and once more those that a later check's leavings made stale."""
    if not workspace.writable:
        raise CairnError(".git is read-only, so no evidence could be recorded", "run the check outside the sandbox")
    with processes.Keeper() as keeper:

        def verify(name: str) -> Event:
            board = open_board(workspace)
            before = board.code
            run = run_check(board, board.list.find(name), keeper, seconds, echo)
            # Under the harness a feature stays taken until it has landed.
            (recorded,) = record(workspace, [run], before, ends_claims=not is_under_harness())
            return recorded

        yield from map(verify, names)
        board = open_board(workspace)
        stale = [name for name in names[:-1] if board.state(board.list.find(name)) == "stale"]
        yield from map(verify, stale)


def _screenshots(workspace: Workspace, directory: Path) -> Iterator[tuple[str, str]]:
    kept = 0
    for path in sorted(path for path in directory.rglob("*") if path.is_file() and not path.is_symlink()):
        with open(path, "rb") as file:
            data = file.read(limits.ATTACHMENT_BYTES + 1)
        if attachments.media_type(data) is None:
            continue
        if len(data) > limits.ATTACHMENT_BYTES or kept >= _MOST_SCREENSHOTS:
            workspace.warn(f"{path.name} is not kept: the limit is {_MOST_SCREENSHOTS} screenshots of 5 MiB")
        else:
            kept += 1
            yield text.well_formed(path.relative_to(directory).as_posix()), workspace.repo.objects.write_blob(data)
