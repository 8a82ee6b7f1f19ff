"""`cairn-hook`: ring the doorbell and get out of the way.

Whatever happens this exits 0, because exit 2 blocks an agent. Its caller waits for it, so it imports almost nothing.
"""

import _thread
import json
import os
import sys
import time

from cairn.base import machine
from cairn.base.errors import NotARepositoryError
from cairn.clone import spool
from cairn.git.locate import Location, locate

_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "BeforeAgent": "prompt",
    "Stop": "stop",
    "AfterAgent": "stop",
    "StopFailure": "failure",
    "SessionEnd": "end",
}
# Our name for each thing in a payload, and the hosts' names for it.
_FIELDS = {
    "session": ("session_id",),
    "path": ("transcript_path",),
    "turn": ("prompt_id", "turn_id"),
    "prompt": ("prompt",),
    "reply": ("last_assistant_message", "prompt_response"),
    "reason": ("reason",),
}
_PAYLOAD_BYTES = 32 * 1024 * 1024
_FIELD_CHARACTERS = 200_000


class _Call:
    """What the watchdog needs to know about the call in progress."""

    location: Location | None = None
    deadline = 0.0


def main() -> None:
    call = _Call()
    call.deadline = time.monotonic() + 3  # for the payload to arrive
    try:
        _thread.start_new_thread(_watch, (call,))
        source, *arguments = sys.argv[1:] or ["none"]
        if source == "git":
            _git(call, arguments[0])
        else:
            _agent(call, source)
    except NotARepositoryError:
        pass
    except BaseException as error:
        _report(call, f"cairn-hook {' '.join(sys.argv[1:2])}: {type(error).__name__}: {error}")
    # Skipping the interpreter's shutdown saves time, and a closed stdout cannot turn into an exit status.
    os._exit(0)


def _watch(call: _Call) -> None:
    """A thread, since a signal handler would not run while a library call is stuck."""
    while time.monotonic() < call.deadline:
        time.sleep(0.25)
    try:
        _report(call, f"cairn-hook {' '.join(sys.argv[1:2])}: gave up waiting")
        if call.location and os.environ.get("CAIRN_HOOK_WAIT") != "1":
            _detach(call.location)
    finally:
        os._exit(0)


def _report(call: _Call, problem: str) -> None:
    try:
        location = call.location or locate(".")
        if call.location or location.owned_by_user():
            spool.log_problem(location.state_dir, problem)
    except Exception:  # there is nowhere to write it
        return


def _enter(call: _Call, directory: str, source: str) -> Location:
    location = locate(directory)
    if not location.owned_by_user():
        from pathlib import Path

        from cairn.git.repo import Repo

        Repo(Path(directory))  # asks git whether the user trusts it
    call.location = location
    call.deadline = time.monotonic() + 12
    try:
        spool.note_fired(location.state_dir, source)
    except OSError as error:
        _report(call, f"cannot write to {location.state_dir}: {error}")
    return location


def _branch(location: Location) -> str | None:
    if location.head().endswith("/.invalid"):  # a reftable repository keeps HEAD elsewhere
        from pathlib import Path

        from cairn.git.repo import Repo

        return Repo(Path(location.work_tree or location.git_dir)).branch()
    ref = location.rebasing() or location.head()[5:]
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None


def _git(call: _Call, name: str) -> None:
    location = _enter(call, ".", "git")
    if name == "post-rewrite":
        spool.ring(location.state_dir, {"hook": name, "rewritten": sys.stdin.buffer.read().decode(errors="replace")})
    elif location.rebasing():
        return  # a rebase fires post-commit for each pick, and ends with post-rewrite
    else:
        spool.ring(
            location.state_dir, {"hook": name, "commit": location.loose_head_commit(), "branch": _branch(location)}
        )
    _catch_up(call, location)


def _agent(call: _Call, agent: str) -> None:
    if not agent.isalpha():
        raise ValueError("usage: cairn-hook AGENT, with the host's JSON on stdin")
    payload = json.loads(sys.stdin.buffer.read(_PAYLOAD_BYTES).decode("utf-8-sig", "replace"))
    cwd = payload.get("cwd")
    # The agent may have changed to another directory; the session belongs where it started.
    start = os.environ.get("CLAUDE_PROJECT_DIR") if agent == "claude" else None
    location = _enter(
        call, next(path for path in (start, cwd, ".") if isinstance(path, str) and os.path.isdir(path)), agent
    )
    event = _EVENTS.get(payload.get("hook_event_name"))
    if event is None or payload.get("agent_id"):
        return
    pid = (agent == "claude" and os.environ.get("CLAUDE_PID")) or os.environ.get("CAIRN_HOST_PID") or ""
    ring: dict[str, object] = {
        "agent": agent,
        "event": event,
        "pid": int(pid) if pid.isdecimal() and int(pid) > 1 else None,
        "machine": machine.name(),
        "machine_id": machine.identity(),
        "process_space": spool.process_space(),
        "root": location.work_tree,
        "branch": _branch(location),
        "records": payload.get("records"),
    }
    for ours, theirs in _FIELDS.items():
        ring[ours] = next(
            (payload[name][:_FIELD_CHARACTERS] for name in theirs if isinstance(payload.get(name), str)), None
        )
    if event != "start":
        spool.ring(location.state_dir, ring)
        _catch_up(call, location)
        return
    import faulthandler

    from cairn.hook import session_start

    # The watchdog cannot run while a pattern match holds the interpreter. This can; its exit status 1 blocks nothing.
    faulthandler.dump_traceback_later(14, exit=True)
    has_more = session_start.brief(location, ring)
    faulthandler.cancel_dump_traceback_later()
    if has_more:
        _catch_up(call, location)


def _catch_up(call: _Call, location: Location) -> None:
    if os.environ.get("CAIRN_HOOK_WAIT") != "1":
        _detach(location)
        return
    from cairn.hook import background

    call.deadline = time.monotonic() + 600
    background.catch_up(location)


def _detach(location: Location) -> None:
    # No stream is inherited, or the caller would wait for the child. -P keeps the project's own files off sys.path.
    streams = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    command = [sys.executable, "-P", "-m", "cairn.hook.background", location.work_tree or location.git_dir]
    try:
        os.posix_spawn(sys.executable, command, os.environ, file_actions=streams, setsid=True)
    except NotImplementedError:  # some builds of Python lack setsid here; subprocess has it, but is slow to import
        import subprocess

        quiet = subprocess.DEVNULL
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True, close_fds=False)
