"""Run the pulls and pushes that hooks have asked for. It never prompts, and never does what needs consent."""

import math

from cairn import catchup
from cairn.base import clock
from cairn.base.errors import BusyError, CairnError, ConsentError, describe
from cairn.base.locks import Lock
from cairn.clone import errands
from cairn.clone.errands import Errand
from cairn.context.sessions import Session
from cairn.sessions import watching
from cairn.sessions.turns import label
from cairn.sharing import destinations, exchange, remote
from cairn.workspace import Workspace

_LONGEST_SILENCE = clock.HOUR  # of a turn that is still under way


def work_off(workspace: Workspace, only: str | None = None, deadline: float = math.inf) -> None:
    """One process at a time does them all. It looks again after letting go, for those that found it busy.

    `only` is pull or push, and `deadline` is by `time.monotonic`.
    """
    lock = Lock(workspace.repo.state_dir / "sync.lock", "another process is syncing")
    workspace.repo.unattended_until = deadline
    try:
        while waiting := [errand for errand in errands.waiting(workspace) if only in (None, errand.verb)]:
            with lock.held(0):
                _do(workspace, waiting[0])
    except BusyError:
        return
    finally:
        workspace.repo.unattended_until = None


def _do(workspace: Workspace, errand: Errand) -> None:
    push = errand._replace(verb="push")
    if errand == push:
        errands.leave_unfinished(workspace, push)  # first, so that what is written meanwhile gets a push of its own
    try:
        _run(workspace, errand)
    except Exception as error:  # nobody is there to see a traceback
        errands.note_failure(workspace, errand, _described(error, errand))
        if errand != push and push in errands.waiting(workspace):
            errands.leave_unfinished(workspace, push)  # it would begin with the same pull
    else:
        errands.note_success(workspace, errand)
    if errand != push:
        errands.tick_off(workspace, errand)  # last, because a starting session waits for that


def _described(error: Exception, errand: Errand) -> CairnError:
    if isinstance(error, CairnError | OSError):
        return describe(error)
    return CairnError(f"{type(error).__name__}: {error}", f"run `cairn {errand.name}`")


def _run(workspace: Workspace, errand: Errand) -> None:
    report = exchange.Report(remote.choose(workspace, None, errand.personal))
    with catchup.tolerated(workspace, "cannot catch up before syncing"):
        catchup.run(workspace, wait=30)
    workspace.log.index.outdate()
    if errand.verb == "pull":
        exchange.pull(workspace, exchange.Options(), report)
    else:
        _push(workspace, report)
        if not report.sent.waiting:
            errands.note_finished(workspace, errand)
    if report.unpurged:
        raise report.unpurged
    if report.rewritten:
        workspace.warn(f"{report.remote.label} was rewritten; this clone keeps what it has, and a push puts it back")


def _push(workspace: Workspace, report: exchange.Report) -> None:
    needs_agreement = workspace.config.is_from_users_file("sync") and not report.remote.personal
    if needs_agreement and destinations.is_new(workspace, report.remote, None):  # its address may have changed
        raise CairnError(f"you have not agreed to publish at {report.remote.label}", "run `cairn push` once")
    options = exchange.Options(under_way={} if report.remote.personal else _turns_under_way(workspace))
    try:
        exchange.push(workspace, options, report)
    except ConsentError as request:
        exchange.push(workspace, options._replace(only="context"), report)
        cause = f"it sent the notes but not the memory, because {request.cause}"
        raise CairnError(cause, "run `cairn push` to see what that means") from None


def _turns_under_way(workspace: Workspace) -> dict[str, int]:
    """By session, when each began. A private note may yet make the whole turn private."""
    began = {}
    for watched in watching.file(workspace).read().values():
        session = Session(workspace.log, label(watched.session))
        if not (watched.is_running() and session.request and session.last_activity and session.turn_is_open):
            continue
        if clock.now() - session.last_activity.time < _LONGEST_SILENCE:
            began[session.id] = session.request.time
    return began
