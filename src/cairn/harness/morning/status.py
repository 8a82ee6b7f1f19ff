"""`harness status`: how the latest run stands, what needs a person, and what the sessions used. It only reads."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import clock, masking, text, values
from cairn.base.errors import CairnError, describe
from cairn.context import payloads
from cairn.context.query import Query
from cairn.features import listing
from cairn.features.board import Board
from cairn.harness import audit, waiting
from cairn.harness.morning import questions, runs, unfinished, usage
from cairn.harness.morning.need import Need, on_feature, remedy, run_again
from cairn.harness.morning.remains import Remains
from cairn.harness.morning.runs import Run
from cairn.harness.morning.usage import FeatureUsage, SessionUsage, Transition, Usage
from cairn.workspace import Workspace

# The kinds of need, in the order in which they are shown.
_URGENT = (
    "dead",
    "stopped",
    "broken-list",
    "question",
    "held",
    "never-failed",
    "unaccepted",
    "regression",
    "gave-up",
    "set-aside",
    "no-check",
    "left-out",
)
_QUIET = ("incomplete", "accepted", "own-check", "ignored", "rescue")
# A live run sees to these itself, and its agent may be halfway through an edit.
_IN_HAND = ("broken-list", "unaccepted", "regression", "set-aside")
# For what has no natural end. It counts back from the ledger's last entry, so nothing lapses during a holiday.
_NEWS = 7 * clock.DAY
_NAMED = 6
_OUTCOMES = {
    "stuck": "nothing more could be done",
    "out-of-sessions": "it reached --max-sessions",
    "out-of-money": "it reached --max-cost",
    "out-of-time": "it reached --until",
    "no-progress": "several sessions in a row did nothing",
    "interrupted": "it was interrupted",
    "failed": "it failed",
}


class OtherRun(NamedTuple):
    worktree: Path
    state: str
    building: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class HarnessStatus(NamedTuple):
    state: str  # running, waiting, stopped, dead, complete or none
    summary: str
    # Of the latest run:
    feature: str | None  # the first of `building`
    building: tuple[str, ...]
    sessions: int
    cost_usd: float | None
    started: datetime | None
    ended: datetime | None
    waiting_until: datetime | None
    outcome: str | None
    cause: str
    other_runs: tuple[OtherRun, ...]
    features: Mapping[str, int] | None  # a count for each state; None without a list that can be read
    needs_you: tuple[Need, ...]
    worth_a_look: tuple[Need, ...]
    # Of every run in the ledger:
    total: Usage
    by_feature: tuple[FeatureUsage, ...]
    by_session: tuple[SessionUsage, ...]

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def of(workspace: Workspace) -> HarnessStatus:
    ledger = [Transition.of(event) for event in workspace.log.select(Query(("transition",)), oldest_first=True)]
    sessions = usage.sessions_in(ledger)
    others = runs.live_elsewhere(workspace.repo)
    run = runs.latest(workspace.repo, ledger, others_are_live=bool(others))
    board, needs = _open_board(workspace)
    changes = audit.changes(board) if board else {}
    is_done = bool(board and _is_all_verified(board) and not changes)
    if not is_done:
        needs += _of_ending(run, board)
    if run.state == "complete" and not is_done:
        run = run._replace(state="stopped", record=run.record._replace(cause="it completed, but that no longer holds"))
    needs += _of_death(run)
    needs += _of_changes(changes, board)
    needs += questions.in_notes(workspace.log, sessions)
    needs += _of_ledger(workspace, board, ledger)
    urgent, quiet = _ranked(needs, run)
    record = run.record
    building = tuple(record.features) if run.is_live or run.state == "dead" else ()
    return HarnessStatus(
        state=run.state,
        summary=" ".join([_how_it_stands(run), *_figures(run, board, needs)]),
        feature=building[0] if building else None,
        building=building,
        sessions=record.sessions,
        cost_usd=record.cost_usd,
        started=_moment(record.started),
        ended=_moment(record.ended),
        waiting_until=_moment(record.waiting_until) if run.state == "waiting" else None,
        outcome=record.outcome,
        cause=record.cause,
        other_runs=tuple(OtherRun(root, other.state, tuple(other.record.features)) for root, other in others.items()),
        features=values.frozen(board.counts()) if board else None,
        needs_you=urgent,
        worth_a_look=quiet,
        total=Usage.of(sessions),
        by_feature=tuple(usage.by_feature(ledger)),
        by_session=tuple(map(SessionUsage.of, sessions)),
    )


def _open_board(workspace: Workspace) -> tuple[Board | None, list[Need]]:
    try:
        listed = listing.look_for(workspace.repo.work_tree)
    except (CairnError, OSError) as error:
        look = remedy("see what changed", "git", "diff", "HEAD", "--", *(f":/{name}" for name in listing.NAMES))
        return None, [Need("broken-list", None, f"{describe(error).cause}.", (look,))]
    return Board(workspace, listed) if listed else None, []


def _is_all_verified(board: Board) -> bool:
    counts = board.counts()
    return 0 < counts["total"] == counts["verified"]


def _of_ending(run: Run, board: Board | None) -> Iterator[Need]:
    if run.state == "complete":
        commands = (remedy("see why", "cairn", "harness", "check", "--complete"), run_again("verify again"))
        yield Need("incomplete", None, "The list or the code has changed since the run completed.", commands)
    elif run.state == "stopped" and (cause := _cause(run)) and (board is None or unfinished.names(board)):
        is_stuck = run.record.outcome == "stuck"
        obstacles = board.obstacles() if board and is_stuck else []
        go_on = run_again("once the rest is settled" if is_stuck else "go on")
        commands = (remedy("look", "cairn", "harness", "ledger"), go_on)
        yield Need("stopped", None, f"The run stopped: {cause}.", commands, "\n".join(obstacles))


def _of_death(run: Run) -> Iterator[Need]:
    if run.state == "dead":
        words = "The run was killed, or the machine went down. What its session had done may be in the work tree."
        name = run.record.features[0] if run.record.features else None
        yield Need("dead", name, words, (remedy("look", "git", "status"), run_again("recover and go on")))


def _of_changes(changes: Mapping[str, str], board: Board | None) -> Iterator[Need]:
    unjudged = {event.key: (event, paths) for event, paths in waiting.unjudged(board)} if board else {}
    for name, change in changes.items():
        look = remedy("look", "git", "log", "-p", "-3", "--", *(f":/{file}" for file in listing.NAMES))
        if name in unjudged:
            event, paths = unjudged[name]
            start = event.payload(payloads.Transition).work or ""
            look = remedy("look", "git", "diff", start[:7], "--", *(f":/{path}" for path in paths))
        words = f"It {change}, and no person has agreed. No run starts until that is accepted or undone."
        yield Need("unaccepted", name, words, (look, on_feature("accept", "accept", name)))


def _of_ledger(workspace: Workspace, board: Board | None, ledger: Sequence[Transition]) -> Iterator[Need]:
    remains = Remains(workspace.repo, ledger)
    dropped = {feature.id for feature in board.features if feature.dropped} if board else set()
    since = min(ledger[-1].event.time, clock.now()) - _NEWS if ledger else 0
    recent = [each for each in ledger if each.event.time >= since and each.event.key not in dropped]
    yield from questions.in_replies(recent)
    yield from remains.left_out_of_commits(recent)
    yield from remains.undone_in_ignored_files(recent)
    yield from _of_own_checks(recent)
    if board:
        yield from unfinished.Unfinished(board, ledger, remains).needs()
        listed = {None, *(feature.id for feature in board.features)}
        yield from remains.of_finished(listed - unfinished.names(board))


def _of_own_checks(recent: Sequence[Transition]) -> Iterator[Need]:
    """One entry, since in some projects every session does it."""
    written = {event.key or "": said.paths for event, said in recent if said.verdict == "own-check"}
    if not written:
        return
    paths = tuple(dict.fromkeys(path for own in written.values() for path in own))
    words = (
        f"The work on {text.first_few(list(written), _NAMED)} wrote files that its own check runs: "
        f"{text.first_few(paths, _NAMED)}."
    )
    look = remedy("look", "git", "log", "-p", "--", *(f":/{path}" for path in paths))
    yield Need("own-check", next(iter(written)) if len(written) == 1 else None, words, (look,), paths=paths)


def _ranked(needs: Sequence[Need], run: Run) -> tuple[tuple[Need, ...], tuple[Need, ...]]:
    """Those that wait for a person, and the rest."""
    urgent: list[Need] = []
    quiet: list[Need] = []
    for need in sorted(needs, key=lambda need: (*_URGENT, *_QUIET).index(need.kind)):
        can_wait = need.kind in _QUIET or (run.is_live and need.kind in _IN_HAND)
        # The list's words have not been through the log's masking.
        (quiet if can_wait else urgent).append(need._replace(text=masking.clean(need.text)))
    return tuple(urgent), tuple(quiet)


def _cause(run: Run) -> str:
    return run.record.cause.rstrip(". \n") or _OUTCOMES.get(run.record.outcome or "", "")


def _how_it_stands(run: Run) -> str:
    record = run.record
    subject = f"{run.by}'s run" if run.by else "The run"
    building = f", on {', '.join(record.features)}" if record.features else ""
    last_on = f" and was last on {', '.join(record.features)}" if record.features else ""
    match run.state:
        case "running":
            return f"The harness is running{building}. It began {clock.age(record.started or clock.now())}."
        case "waiting":
            cause = f": {_cause(run)}" if record.cause else ""
            return f"{subject} is waiting for the host until {clock.local(record.waiting_until)}{cause}."
        case "dead":
            return f"{subject} is dead. It began {clock.age(record.started)}{last_on}."
        case "complete":
            return f"{subject} completed {clock.age(record.ended)}."
        case "stopped" if record.outcome == "complete":
            return f"{subject} completed {clock.age(record.ended)}, but that no longer holds."
        case "stopped":
            return f"{subject} stopped {clock.age(record.ended)}."
    return "The harness has not run here."


def _figures(run: Run, board: Board | None, needs: Sequence[Need]) -> Iterator[str]:
    if run.state != "none":
        cost = run.record.cost_usd
        spent = "at an unknown cost" if cost is None else f"for {usage.dollars(cost)}"
        yield f"{text.count(run.record.sessions, 'session')} {spent}." if run.record.sessions else "No sessions."
    if board:
        counts = board.counts()
        yield f"{counts['verified']} of {counts['total']} features verified."
    elif any(need.kind == "broken-list" for need in needs):
        yield "The feature list cannot be read."
    else:
        yield "There is no feature list; `cairn harness init` writes one."


def _moment(time: int) -> datetime | None:
    return clock.to_datetime(time) if time > 0 else None
