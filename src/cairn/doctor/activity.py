"""Settings, catch-up, remotes, and the problems that hooks logged."""

from collections.abc import Iterator

from cairn import catchup
from cairn.base import clock
from cairn.base.errors import BusyError
from cairn.clone import errands, pauses, spool
from cairn.doctor.findings import Finding
from cairn.git import history, transport
from cairn.sessions import discovery, readings, unhooked
from cairn.sharing import remote as remotes
from cairn.sharing import team_remote
from cairn.workspace import Workspace

_PROBLEMS_SHOWN = 5


def check_config(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    yield Finding("config", "ok", f"readable; the briefing's budget is {workspace.config['budget']:,} bytes")


def check_recording(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    if reason := pauses.reason(workspace.silence):
        yield Finding("recording", "warning", reason.cause, reason.hint)


def check_catch_up(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    if not workspace.writable:
        yield Finding("catch-up", "warning", ".git is read-only here", "notes are queued until a run can write")
    elif workspace.in_use:
        try:
            catchup.run(workspace, wait=1)
        except BusyError:
            return
        yield Finding("catch-up", "ok", "nothing is waiting")
    for problem in readings.problems(workspace):
        yield Finding("transcripts", "warning", problem, "the host's format may have changed; upgrade cairn")
    _, omissions = discovery.survey(workspace)
    for omission, hint in discovery.explained(omissions):
        yield Finding("transcripts", "warning", omission, hint)
    if left_out := readings.unhooked_sessions(workspace):
        # It is what the user chose, so there is nothing to mend.
        yield Finding("transcripts", "ok", "; ".join(unhooked.explained(len(left_out))))


def check_remotes(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    try:
        if history.remote_names(workspace.repo) or workspace.config["remote"] or team_remote.named(workspace):
            yield _check_remote(workspace, remotes.choose(workspace, None, personal=False, goes_there=False))
    except team_remote.NotAgreedError as request:
        yield Finding("remotes", "warning", request.cause, request.hint)
    if workspace.config["personal_remote"]:
        yield _check_remote(workspace, remotes.choose(workspace, None, personal=True))


def check_sync(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    mode, failures = workspace.config["sync"], errands.failures(workspace)
    for errand, failure in failures.items():
        yield Finding("sync", "warning", failure.explained(errand), failure.hint)
    if mode != "off" and not failures:
        waits = mode == "auto" and not errands.pushes_to_team(workspace)
        how_far = "; nothing goes to the team until you have run `cairn push` here once" if waits else ""
        yield Finding("sync", "ok", f"{mode}, from {workspace.config.source('sync')}{how_far}")


def _check_remote(workspace: Workspace, remote: remotes.Remote) -> Finding:
    state = remote.state(workspace).read()
    last = f"{_when('pushed', state.pushed_at)}, {_when('pulled', state.pulled_at)}"
    if transport.probe(workspace.repo, remote.address, remote.prefix) is None:
        return Finding("remotes", "warning", f"{remote.label} does not answer; {last}", "check it with `git ls-remote`")
    return Finding("remotes", "ok", f"{remote.label}: {last}")


def _when(verb: str, moment: int | None) -> str:
    return f"never {verb}" if moment is None else f"{verb} {clock.age(moment)}"


def check_problems(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    paths = [workspace.repo.state_dir / name for name in (f"{spool.PROBLEMS}.old", spool.PROBLEMS)]
    lines = [line for path in paths if path.exists() for line in path.read_text("utf-8", "replace").splitlines()]
    latest = {}  # of each problem, however often it was logged
    for line in lines:
        _time, _, problem = line.partition(" ")
        latest[problem] = line
    for line in sorted(latest.values())[-_PROBLEMS_SHOWN:]:
        yield Finding("problems", "warning", line, None if fix else "`cairn doctor --fix` clears this log")
    if fix:
        for path in paths:
            path.unlink(missing_ok=True)
