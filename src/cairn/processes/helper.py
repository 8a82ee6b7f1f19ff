"""The process behind a keeper. It starts the commands, and ends all below it when asked or when its line closes.

The line is its stdin. Each keeper starts one, so it imports little.
"""

import _socket
import os
import select
import time

from cairn.processes import wire
from cairn.processes.descendants import Descendants

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # the enums of `signal` would add a third to the helper's start

_SHELL = "/bin/sh"
_COULD_NOT_RUN = 126
_SIGNALS = frozenset(map(int, signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}))


def main() -> None:
    # Only the line says when to stop: a signal meant for cairn or for a server must not leave the rest running.
    signal.pthread_sigmask(signal.SIG_SETMASK, _SIGNALS - {signal.SIGCHLD})
    # Two processes, so that a command which kills or stops its parent is still ended, by its grandparent.
    descendants = Descendants()
    worker = os.fork()
    try:
        if worker:
            os.close(0)
            while os.WIFSTOPPED(os.waitpid(worker, os.WUNTRACED)[1]):
                os.kill(worker, signal.SIGCONT)
        else:
            descendants = Descendants()
            _serve(_socket.socket(fileno=0), descendants)
    finally:
        descendants.end()
        os._exit(0)


def _serve(line: _socket.socket, descendants: Descendants) -> None:
    line.setblocking(True)
    wire.send(line, "ready")
    command, started = 0, 0.0
    while True:
        ready = select.select([line.fileno(), descendants.child_ended], [], [])[0]
        if descendants.child_ended in ready:
            os.read(descendants.child_ended, 4096)
            status = descendants.collect().get(command)
            if status is not None:
                command = 0
                wire.send(line, "exited", status, time.monotonic() - started, descendants.may_remain)
        if line.fileno() not in ready:
            continue
        (request, *details), streams = wire.receive(line)
        if request == "end":
            command = 0
            descendants.sessions.update(*details)
            wire.send(line, "ended", descendants.end())
            continue
        script, directory, env = details
        try:
            os.chdir(directory)
            started = time.monotonic()
            command = _spawn([b"sh", b"-c", script], env, streams)
        except OSError as error:
            wire.send(line, "failed", error.errno, error.filename and os.fsencode(error.filename))
        else:
            descendants.add(command)
            wire.send(line, "started", command)
        os.chdir("/")
        for stream in streams:
            os.close(stream)


def _spawn(arguments: list[bytes], env: dict[bytes, bytes], streams: list[int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    try:
        return os.posix_spawn(
            _SHELL, arguments, env, file_actions=actions, setsid=True, setsigmask=(), setsigdef=_SIGNALS
        )
    except NotImplementedError:  # some builds of Python lack setsid here
        return _fork(arguments, env, streams)


def _fork(arguments: list[bytes], env: dict[bytes, bytes], streams: list[int]) -> int:
    """Like `posix_spawn`, it returns only when the child has its own session."""
    executed, executing = os.pipe()
    if child := os.fork():
        os.close(executing)
        os.read(executed, 1)
        os.close(executed)
        return child
    try:
        os.setsid()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        for number in _SIGNALS:
            if signal.getsignal(number) == signal.SIG_IGN:
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.execve(_SHELL, arguments, env)
    finally:
        os._exit(_COULD_NOT_RUN)
