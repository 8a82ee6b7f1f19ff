"""What hooks leave for catch-up: one small JSON file for each ring.

A file that is renamed into place needs no lock and is never seen half-written. Hooks import this, so it stays light:
`rings` reads the files.
"""

import json
import os
import time

from cairn.base import machine

PROBLEMS = "problems.log"
DISTILLING = "CAIRN_DISTILLING"  # set for the agent that `distill` asks, and so for all that it starts
_LOG_BYTES = 32 * 1024
_PROBLEM_CHARACTERS = 500
_FRESH_SECONDS = 15 * 60  # an older prompt may be of a turn that was interrupted, and will ring no end


def is_distilling() -> bool:
    return bool(os.environ.get(DISTILLING))


def is_waited_for() -> bool:
    """Whether hooks catch up in the foreground, and leave nothing to the background."""
    return os.environ.get("CAIRN_HOOK_WAIT") == "1"


def ring(state_dir: str, record: dict[str, object], lazy: bool = False) -> None:
    """A lazy ring is taken by the next catch-up, but is no reason to start one."""
    if is_distilling() and "agent" in record:
        return  # that session is cairn's own, and its end must not be distilled in turn
    directory = os.path.join(state_dir, "spool")
    os.makedirs(directory, mode=0o700, exist_ok=True)
    now = time.time_ns()
    path = os.path.join(directory, f"{now:020}-{os.getpid()}")
    try:
        with open(path + ".tmp", "w", encoding="ascii") as file:
            json.dump({**record, "time": now // 1000}, file)
        os.rename(path + ".tmp", path + (".lazy" if lazy else ".json"))
    except OSError:
        if os.path.exists(path + ".tmp"):
            os.unlink(path + ".tmp")
        raise


def waiting(state_dir: str, lazy: bool = False) -> list[str]:
    """The paths of the rings that catch-up has not taken yet, oldest first."""
    directory = os.path.join(state_dir, "spool")
    suffixes = (".json", ".lazy") if lazy else ".json"
    try:
        return [os.path.join(directory, name) for name in sorted(os.listdir(directory)) if name.endswith(suffixes)]
    except FileNotFoundError:
        return []


def has_only_a_fresh_prompt(state_dir: str, root: str) -> bool:
    """Whether the one ring that waits began a turn in this worktree a short while ago."""
    try:
        (path,) = waiting(state_dir)
        with open(path, "rb") as file:
            record = json.load(file)
    except (OSError, ValueError):
        return False
    match record:
        case {"event": "prompt", "root": str(its_root), "time": int(moment)}:
            return its_root == root and 0 <= time.time() - moment / 10**6 < _FRESH_SECONDS
    return False


def leave_message(state_dir: str, agent: str, session: str, message: str, not_in_turn: str = "") -> None:
    """For the hook of the session's next prompt to pass on. `not_in_turn` is the host's id of the turn that is over."""
    path = _message_file(state_dir, agent, session)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(path + ".tmp", "w", encoding="ascii") as file:
        json.dump([message, not_in_turn], file)
    os.rename(path + ".tmp", path)


def take_message(state_dir: str, agent: str, session: str, turn: object = None) -> str:
    """Empty if none waits. Whoever removes the file has the message, so it is given only once."""
    path = _message_file(state_dir, agent, session)
    try:
        with open(path, "rb") as file:
            message, not_in_turn = json.load(file)
        if turn and turn == not_in_turn:
            return ""
        os.unlink(path)
    except (OSError, ValueError, TypeError):
        return ""
    return str(message)


def withdraw_messages(state_dir: str, session: str | None = None) -> None:
    """Those that wait for one session, or for any."""
    directory = os.path.join(state_dir, "messages")
    try:
        for name in os.listdir(directory):
            if session is None or name.endswith(f"-{_in_file_name(session)}"):
                os.unlink(os.path.join(directory, name))
    except OSError:
        pass  # none was ever left, or a hook was faster


def _in_file_name(session: str) -> str:
    return session.encode(errors="replace").hex()[-200:]


def _message_file(state_dir: str, agent: str, session: str) -> str:
    return os.path.join(state_dir, "messages", file_name(agent, session))


def file_name(agent: str, session: str) -> str:
    return f"{agent}-{_in_file_name(session)}"


def process_space() -> str:
    """Names where this process's ids are valid. A sandbox or container on the same machine has ids of its own."""
    return f"{machine.identity()} {_pid_namespace()}".strip()


def is_our_process_space(space: object) -> bool:
    """cairn 0.1 put the machine's name where its id is now."""
    if not isinstance(space, str):
        return False
    namespace = _pid_namespace()
    where = space.removesuffix(namespace).strip()
    return space.endswith(namespace) and (machine.is_this(where, None) or machine.is_this(None, where))


def _pid_namespace() -> str:
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""


def note_fired(state_dir: str, source: str) -> None:
    os.makedirs(os.path.join(state_dir, "fired"), exist_ok=True)
    path = os.path.join(state_dir, "fired", source)
    with open(path, "a"):
        os.utime(path)


def fired(state_dir: str) -> dict[str, int]:
    """When git's and each agent's hooks last ran."""
    try:
        with os.scandir(os.path.join(state_dir, "fired")) as entries:
            return {entry.name: entry.stat().st_mtime_ns // 1000 for entry in entries}
    except FileNotFoundError:
        return {}


def log_problem(state_dir: str, message: str) -> None:
    """A hook has nobody to tell, so `doctor` shows this log. It keeps two generations."""
    path = os.path.join(state_dir, PROBLEMS)
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    line = " ".join(message.split())[:_PROBLEM_CHARACTERS]
    try:
        os.makedirs(state_dir, exist_ok=True)
        if os.path.exists(path) and os.path.getsize(path) > _LOG_BYTES:
            os.replace(path, path + ".old")
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{now} {line}\n")
    except OSError:
        pass  # the disk is full or read-only, which is likely the problem itself
