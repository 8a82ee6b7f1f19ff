"""Run shell commands below a helper process, which ends all that they start."""

import contextlib
import importlib.util
import math
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from cairn.base.errors import CairnError
from cairn.git import process
from cairn.processes import descendants, wire
from cairn.processes.printed import Printed

_WATCH_SECONDS = 0.1  # between looks at the output and the limits; a command's exit is seen at once
_LAST_ECHO_SECONDS = 2
_PATIENCE_SECONDS = descendants.GRACE_SECONDS + descendants.KILL_SECONDS + 10
_START = "import sys; sys.path += sys.argv[1:]; from cairn.processes.helper import main; main()"
_HELPER_KILLED = "cairn: the process that watched this command was killed, so the command was ended\n"


class Outcome(NamedTuple):
    status: int | None  # None if it was stopped at a limit, or interrupted
    output: str
    seconds: float
    printed: int  # bytes


class Keeper:
    """What its commands leave running is ended by `end_all`, at the end of the block, or when we are killed.

    That holds on Linux however a process detached. Elsewhere a daemon that has left both its parent and its session is
    missed. One thread uses a keeper at a time, and any may call `interrupt`.
    """

    def __init__(self) -> None:
        self._helper: _Helper | None = None
        self._interrupted = threading.Event()
        # The session and start of each command that may have left something, in case the helper is killed.
        self._sessions: dict[int, float] = {}

    def __enter__(self) -> Self:
        self._helper = self._helper or _Helper()  # it starts up while the caller does other things
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def run(
        self,
        command: str,
        directory: Path,
        seconds: float,
        env: Mapping[str, str | None],
        stdin: str = "",
        echo: Callable[[str], None] | None = None,
        stdout: IO[bytes] | None = None,
        most_bytes: float = math.inf,
    ) -> Outcome:
        """Run a shell command to its end. What it left in the background lives on, but a limit ends everything.

        A variable that is None in `env` is taken away. With a file for `stdout`, the outcome's output is only stderr.
        """
        request = _request(command, directory, env)
        if self._interrupted.is_set():
            self._interrupted.clear()
            self.end_all()
            return Outcome(None, "", 0.0, 0)
        # Files, not pipes: a server left in the background would block on a pipe that nobody reads.
        with _input(stdin) as given, tempfile.TemporaryFile("a+b", buffering=0) as output:
            printed = Printed(output.fileno(), echo)

            def total() -> int:
                return printed.size() + (os.fstat(stdout.fileno()).st_size if stdout else 0)

            streams = [given.fileno(), (stdout or output).fileno(), output.fileno()]
            helper = self._live_helper()
            started = time.monotonic()

            def must_stop() -> bool:
                return self._interrupted.is_set() or time.monotonic() - started > seconds or total() > most_bytes

            try:
                helper.send(*request, files=streams)
                status, elapsed = self._wait(helper, printed, must_stop) or (None, time.monotonic() - started)
            except _HelperLostError:
                status, elapsed = -signal.SIGKILL.value, time.monotonic() - started
                self._close()
                output.write(_HELPER_KILLED.encode())
            except _NotStartedError as refusal:
                raise OSError(*refusal.args) from None
            except BaseException:  # a message may be half read
                self._close()
                raise
            if status is None:
                self._interrupted.clear()
                self.end_all()
            size = printed.size()
            self._echo_rest(printed, size, _LAST_ECHO_SECONDS if status is None else math.inf)
            return Outcome(status, printed.tail(size), elapsed, total())

    def end_all(self) -> list[int]:
        """Ask, then kill, and wait until all are gone. Returns the ids of any that cannot be ended, such as root's."""
        if not self._sessions or self._helper is None:
            return []
        try:
            survivors = self._helper.end({})
        except _HelperLostError:
            return self._close()
        except BaseException:
            self._close()
            raise
        self._sessions.clear()
        return survivors

    def interrupt(self) -> None:
        """Have the `run` in progress return with no status. If there is none the next does, so that no call is lost."""
        self._interrupted.set()

    def _live_helper(self) -> "_Helper":
        if self._helper and self._helper.has_gone():
            self._close()
        self._helper = self._helper or _Helper()
        self._helper.await_start()
        return self._helper

    def _wait(self, helper: "_Helper", printed: Printed, must_stop: Callable[[], bool]) -> tuple[int, float] | None:
        """The command's status and seconds, unless it must stop first."""
        word, *details = helper.receive()
        if word == "failed":
            number, name = details
            raise _NotStartedError(number, os.strerror(number), name and os.fsdecode(name))
        self._sessions[details[0]] = time.time()
        is_behind = False
        while not helper.has_spoken(0 if is_behind else _WATCH_SECONDS):
            if must_stop():
                return None
            is_behind = printed.echo_some(printed.size())
        _, status, seconds, may_remain = helper.receive()
        if not may_remain:
            self._sessions.clear()
        return status, seconds

    def _echo_rest(self, printed: Printed, size: int, seconds: float) -> None:
        """A command that was stopped may have printed more than could ever be shown."""
        deadline = time.monotonic() + seconds
        while printed.echo_some(size):
            if time.monotonic() > deadline or self._interrupted.is_set():
                return
        printed.echo_unfinished()

    def _close(self) -> list[int]:
        """End everything, and the helper. The next command gets a new one."""
        helper, self._helper = self._helper, None
        sessions, self._sessions = self._sessions, {}
        if helper is None:
            return []
        has_ended_all = helper.close()
        if not sessions or (has_ended_all and (sys.platform == "linux" or not helper.is_lost)):
            return []
        with contextlib.closing(_Helper()) as successor, contextlib.suppress(_HelperLostError):
            return successor.end(sessions)
        return []


@contextlib.contextmanager
def running(
    command: str,
    directory: Path,
    seconds: float,
    env: Mapping[str, str | None],
    stdin: str = "",
    echo: Callable[[str], None] | None = None,
    stdout: IO[bytes] | None = None,
    most_bytes: float = math.inf,
) -> Iterator[Outcome]:
    """`Keeper.run` for one command. What it left in the background lives until the block does."""
    with Keeper() as keeper:
        yield keeper.run(command, directory, seconds, env, stdin, echo, stdout, most_bytes)


class _HelperLostError(Exception):
    pass


class _NotStartedError(Exception):
    """With an OSError's arguments. Unlike an OSError from `echo`, it leaves the helper fit for use."""


class _Helper:
    """Our end of the helper process."""

    def __init__(self) -> None:
        self.is_lost = False
        self._has_started = False
        self._line, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, neither Ctrl-C nor a kill of our whole group reaches it.
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _START, *_import_paths()],
                cwd="/",
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._line.settimeout(_PATIENCE_SECONDS)
        self._poll = select.poll()
        self._poll.register(self._line, select.POLLIN)

    def await_start(self) -> None:
        if self._has_started:
            return
        try:
            self.receive()
        except _HelperLostError:
            cause = f"cairn's helper for running commands did not start with {sys.executable}"
            raise CairnError(cause, "try again, or reinstall cairn") from None
        self._has_started = True

    def has_spoken(self, seconds: float) -> bool:
        return bool(self._poll.poll(seconds * 1000))

    def has_gone(self) -> bool:
        """Between commands it says nothing, so anything to read is the end of the line."""
        self.is_lost = self.is_lost or (self._has_started and self.has_spoken(0))
        return self.is_lost

    def send(self, *message: object, files: list[int] | None = None) -> None:
        try:
            wire.send(self._line, *message, files=files or ())
        except (ConnectionError, TimeoutError):
            self.is_lost = True
            raise _HelperLostError from None

    def receive(self) -> tuple[Any, ...]:
        try:
            return wire.receive(self._line)[0]
        except (ConnectionError, TimeoutError):
            self.is_lost = True
            raise _HelperLostError from None

    def end(self, sessions: dict[int, float]) -> list[int]:
        self.send("end", sessions)
        while (message := self.receive())[0] != "ended":
            continue
        return list(message[1])

    def close(self) -> bool:
        """Returns whether it lived to end everything."""
        with self._line, contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)  # closing is not enough while a fork of ours has a copy
        # A timer, since `wait` with a timeout polls.
        timer = threading.Timer(_PATIENCE_SECONDS, self._kill)
        timer.start()
        try:
            self._process.send_signal(signal.SIGCONT)
            return self._process.wait() == 0
        finally:
            timer.cancel()

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def _import_paths() -> list[str]:
    """Where cairn and psutil are. The rest of our own path may hold the project's files."""
    psutil = importlib.util.find_spec("psutil")
    paths = [Path(__file__).absolute().parents[2]]
    if psutil and psutil.origin:
        paths.append(Path(psutil.origin).parents[1])
    return list(map(str, paths))


def _request(command: str, directory: Path, env: Mapping[str, str | None]) -> tuple[object, ...]:
    environment = {**process.user_environment(), **env}
    try:
        script = os.fsencode(command)
        variables = {os.fsencode(name): os.fsencode(value) for name, value in environment.items() if value is not None}
        is_passable = b"\0" not in b"".join([script, *variables, *variables.values()])
    except UnicodeEncodeError:
        is_passable = False
    if not is_passable:
        raise CairnError("a command or its environment has a character that no program can be given", "take it out")
    variables.pop(b"", None)  # a process can inherit a variable with no name, but Python cannot pass one on
    return "run", script, os.fsencode(os.path.abspath(directory)), variables


@contextlib.contextmanager
def _input(text: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() if text else open(os.devnull, "rb", buffering=0) as file:
        if text:
            file.write(text.encode(errors="replace"))
            file.seek(0)
        yield file
