"""`cairn-hook`: ring the doorbell and get out of the way.

Whatever happens this exits 0, because exit 2 blocks an agent. Its caller waits for it, so it imports almost nothing.
"""

import _thread
import json
import os
import sys
import time

from cairn.api import doorbell
from cairn.api.doorbell import Doorbell
from cairn.base.errors import NotARepositoryError
from cairn.hook import dialects

_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "BeforeAgent": "prompt",
    "Stop": "stop",
    "AfterAgent": "stop",
    "StopFailure": "failure",
    "SessionEnd": "end",
}
_OCCASIONS = {"stop": "turn", "end": "end"}  # for automatic sync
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

    bell: Doorbell | None = None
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
            _agent(call, source, arguments)
    except (NotARepositoryError, doorbell.UnwelcomeError):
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
        if call.bell and not doorbell.is_waited_for():
            _detach(call.bell)
    finally:
        os._exit(0)


def _report(call: _Call, problem: str) -> None:
    try:
        if call.bell:
            call.bell.log_problem(problem)
        elif not doorbell.is_user_level(_origin(sys.argv[2:])):  # which may have no business here
            doorbell.log_problem_here(problem)
    except Exception:  # there is nowhere to write it
        return


def _origin(arguments: list[str]) -> str:
    return next((word for word in arguments if word in doorbell.ORIGINS), "")


def _enter(call: _Call, directory: str, source: str, origin: str = "", beside: tuple[str, ...] = ()) -> Doorbell:
    call.bell = Doorbell(directory, source, origin, beside)
    call.deadline = time.monotonic() + 12
    return call.bell


def _git(call: _Call, name: str) -> None:
    bell = _enter(call, ".", "git")
    if name == "pre-push":
        _catch_up(call, bell, "code-push")
        return
    if name == "post-rewrite":
        bell.ring_rewrite(sys.stdin.buffer.read().decode(errors="replace"))
        _catch_up(call, bell)
        return
    can_wait = name == "post-commit" and not doorbell.is_waited_for() and bell.can_commit_wait()
    if bell.ring_commit(name) and not can_wait:
        _catch_up(call, bell)


def _agent(call: _Call, named: str, arguments: list[str]) -> None:
    if not named.isalpha():
        raise ValueError(f"usage: cairn-hook AGENT [{' | '.join(doorbell.ORIGINS)}], with the host's JSON on stdin")
    given = json.loads(sys.stdin.buffer.read(_PAYLOAD_BYTES).decode("utf-8-sig", "replace"))
    if (agent := dialects.caller(named, given)) is None:
        return
    payload = dialects.translated(agent, [word for word in arguments if word not in doorbell.ORIGINS], given)
    directory = dialects.directory(agent, payload)
    bell = _enter(call, directory, agent, _origin(arguments), dialects.folders_beside(directory, payload))
    if not isinstance(payload.get("hook_event_name"), str | None):
        raise ValueError("hook_event_name is not text")
    fields = _fields(payload)
    if payload.get("hook_event_name") == "SubagentStart":
        if bell.is_first_for_subagent(named, fields["session"], payload.get("agent_id")):
            _brief_subagent(bell, agent, fields)
        return
    event = _EVENTS.get(str(payload.get("hook_event_name")))
    is_subagents = payload.get("agent_id")
    if event is None or is_subagents:
        return
    if not bell.is_first(named, fields["session"], event, payload.get("source")):
        return
    ring = {"agent": agent, "event": event, "pid": _host_pid(agent), **bell.surroundings(), **fields}
    admitted = bell.admitted(ring)
    if event == "start":
        if admitted and payload.get("source") not in ("resume", "compact") and _brief_as_prepared(bell, ring):
            return
        if not _brief(bell, ring, is_recorded=admitted is not None):
            _catch_up(call, bell)
        return
    if admitted is None:
        if bell.errand:
            _catch_up(call, bell, bell.errand)
        return
    ring = admitted
    # Taken before the ring, at which catch-up withdraws what still waits.
    messages = bell.messages(agent, str(ring["session"]), ring["turn"]) if event == "prompt" else []
    # A prompt's ring can usually wait for its turn's end.
    can_wait = event == "prompt" and not doorbell.is_waited_for() and not bell.has_urgent_work()
    bell.ring(ring)
    if event == "prompt" and ring["prompt"] and ring["session"]:
        messages += bell.pointers(agent, str(ring["session"]), str(ring["prompt"]))
    if messages:
        _answer(agent, str(payload["hook_event_name"]), "\n".join(messages))
    if not can_wait:
        _catch_up(call, bell, _OCCASIONS.get(event, ""))


def _host_pid(agent: str) -> int | None:
    from_host = os.environ.get("CLAUDE_PID") if agent == "claude" else None
    pid = from_host or os.environ.get("CAIRN_HOST_PID") or ""
    return int(pid) if pid.isdecimal() and int(pid) > 1 else None


def _fields(payload: dict[str, object]) -> dict[str, object]:
    found = {name: payload.get(name) for name in ("records", "headless")}
    for ours, theirs in _FIELDS.items():
        given = [value for value in map(payload.get, theirs) if isinstance(value, str)]
        found[ours] = given[0][:_FIELD_CHARACTERS] if given else None
    return found


def _brief_as_prepared(bell: Doorbell, ring: dict[str, object]) -> bool:
    """Returns whether catch-up had left a briefing that is still true."""
    from cairn.api import quick_start

    context = quick_start.start_session(bell.root, ring)
    if context:
        _answer(str(ring["agent"]), "SessionStart", context)
    return bool(context)


def _brief(bell: Doorbell, ring: dict[str, object], is_recorded: bool) -> bool:
    """Returns whether all is caught up."""
    import faulthandler

    from cairn.api.unattended import Unattended

    _limit_time()
    detach = None if doorbell.is_waited_for() else lambda: _detach(bell)
    greeting = Unattended(bell.root).start_session(ring, detach, is_recorded)
    _answer(str(ring["agent"]), "SessionStart", greeting.context)
    faulthandler.cancel_dump_traceback_later()
    return greeting.is_caught_up


def _brief_subagent(bell: Doorbell, agent: str, given: dict[str, object]) -> None:
    """It rings nothing: many may start at once, and the parent's hooks record what they do."""
    from cairn.api.unattended import Unattended

    _limit_time()
    context = Unattended(bell.root).start_subagent(agent, str(given["session"]), str(given["prompt"] or ""))
    if context:
        _answer(agent, "SubagentStart", context)


def _limit_time() -> None:
    """The watchdog cannot run while a pattern match holds the interpreter. This can; its status 1 blocks nothing."""
    import faulthandler

    faulthandler.dump_traceback_later(14, exit=True)


def _answer(agent: str, hook: str, context: str) -> None:
    """Give the model something to read."""
    os.write(1, json.dumps(dialects.answer(agent, hook, context)).encode() + b"\n")


def _catch_up(call: _Call, bell: Doorbell, occasion: str = "") -> None:
    if not doorbell.is_waited_for():
        _detach(bell, occasion)
        return
    from cairn.api.after_rings import AfterRings

    call.deadline = time.monotonic() + 600
    AfterRings(bell.root).catch_up(occasion)


def _detach(bell: Doorbell, occasion: str = "") -> None:
    try:
        place = bell.wake(occasion)
    except OSError:  # the queue cannot be written or locked here
        _spawn(bell.root, occasion)
        return
    if place:
        queue, seat = place
        os.set_inheritable(seat, True)
        try:
            _spawn(bell.root, "--queue", queue, str(seat))
        finally:
            os.close(seat)


def _spawn(*arguments: str) -> None:
    # No stream is inherited, or the caller would wait for the child. -P keeps the project's own files off sys.path.
    streams = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    command = [sys.executable, "-P", "-m", "cairn.hook.background", *arguments]
    try:
        os.posix_spawn(sys.executable, command, os.environ, file_actions=streams, setsid=True)
    except NotImplementedError:  # some builds of Python lack setsid here; subprocess has it, but is slow to import
        import subprocess

        quiet = subprocess.DEVNULL
        subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True, close_fds=False)
