"""The gate: run a feature's check, record the evidence, and let only exit 0 set `passes`."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cairn import hosts, processes
from cairn.base import limits, masking, text
from cairn.base.errors import CairnError, NotFoundError
from cairn.context import attachments, payloads
from cairn.context.events import Event
from cairn.features import listing
from cairn.features.board import Board
from cairn.features.listing import Feature
from cairn.harness import policy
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


def verify(
    workspace: Workspace,
    name: str,
    seconds: float | None = None,
    session: str | None = None,
    echo: Callable[[str], None] | None = None,
) -> Event:
    board = open_board(workspace)
    feature = board.list.find(name)
    before = board.code
    if not workspace.writable:
        raise CairnError(".git is read-only, so no evidence could be recorded", "run the check outside the sandbox")
    seconds = seconds or workspace.config["verify_timeout"]
    run = payloads.Evidence(feature.command, policy.version(workspace))
    fingerprints = [before.fingerprint(feature.paths)]
    if board.list.has_check(feature):
        outcome, screenshots = _run_check(workspace, feature, seconds, echo)
        output = masking.clean(re.sub(_TERMINAL_CODE, "", outcome.output))[-_OUTPUT_CHARACTERS:]
        run = run._replace(
            output=output.strip(), attachments=screenshots, exit=outcome.status, passed=outcome.status == 0
        )
        verdict = _verdict(outcome.status, seconds)
    else:
        verdict = f"has no check: give it `verify`, or write {listing.E2E}"
    with workspace.locked():
        # The check may have run for long, so the list is read again rather than written from memory.
        board = open_board(workspace)
        if altered := board.code.altered_since(before):
            workspace.warn(
                f"{altered[0]} changed while the check ran, so the evidence is stale; if the check writes it, ignore it"
            )
        else:  # caches and reports that the check left are no change to the code
            fingerprints.append(board.code.fingerprint(feature.paths))
        run = run._replace(code=list(dict.fromkeys(fingerprints)))
        fulfilled = tuple(claim.id for claim in board.claims_on(feature) if run.passed)
        evidence = writing.by_caller(workspace, "evidence", f"{feature.id} {verdict}")
        evidence = evidence._replace(key=feature.id, replaces=fulfilled, session=session or evidence.session)
        (recorded,) = workspace.log.record([evidence.with_payload(run, with_defaults=True)])
        current = board.list.find(feature.id)
        board.list.mark(current, run.passed and current.command == feature.command)
    return recorded


def _run_check(
    workspace: Workspace, feature: Feature, seconds: float, echo: Callable[[str], None] | None
) -> tuple[processes.Outcome, dict[str, str]]:
    """Its outcome and, if it failed, the screenshots that it left."""
    with tempfile.TemporaryDirectory(prefix="cairn-artifacts-") as artifacts:
        env = {"CAIRN_ARTIFACTS": artifacts, "CAIRN_FEATURE": feature.id}
        with processes.running(feature.command, workspace.repo.root, seconds, env, echo=echo) as outcome:
            passed = outcome.status == 0
        return outcome, {} if passed else dict(_screenshots(workspace, Path(artifacts)))


def _verdict(status: int | None, seconds: float) -> str:
    if status is None:
        return f"timed out after {seconds:g} s"
    return "passed" if status == 0 else f"failed with exit {status}"


def verify_all(
    workspace: Workspace, names: Sequence[str], seconds: float | None = None, echo: Callable[[str], None] | None = None
) -> Iterator[Event]:
    """Each check in turn, and once more those that a later check's leavings made stale."""
    for name in names:
        yield verify(workspace, name, seconds, echo=echo)
    board = open_board(workspace)
    stale = [name for name in names[:-1] if board.state(board.list.find(name)) == "stale"]
    for name in stale:
        yield verify(workspace, name, seconds, echo=echo)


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
