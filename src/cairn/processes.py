"""Run a project's or a user's own commands so that nothing they start outlives them, or us."""

import contextlib
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from cairn.git import process

_TAIL_BYTES = 16 * 1024
_GRACE_SECONDS = 2
# It waits on a pipe from us. If that closes with nothing said, we were killed, and it ends the group in our place.
_GUARDIAN = 'read word || kill -s KILL -- "-$0"'


class Outcome(NamedTuple):
    status: int | None  # None if it was stopped at a limit
    output: str
    seconds: float
    printed: int  # bytes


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
    """Run a shell command to its end. What it left in the background lives until the block does.

    A variable that is None in `env` is taken away. With a file for `stdout`, the outcome's output is only stderr.
    """
    # Files, not pipes: a server left in the background would hold a pipe open, and we would wait for it.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile("a+b") as output:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        environment = {**process.user_environment(), **env}
        child = subprocess.Popen(
            ["sh", "-c", command],
            cwd=directory,
            env={name: value for name, value in environment.items() if value is not None},
            stdin=given,
            stdout=stdout or output,
            stderr=output,
            start_new_session=True,
        )
        with subprocess.Popen(
            ["sh", "-c", _GUARDIAN, str(child.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as guardian:
            try:
                outcome = _wait(child, output, stdout, seconds, most_bytes, echo)
                if outcome.status is None:
                    _end_group(child)
                yield outcome
            finally:
                _end_group(child)
                guardian.communicate(b"ended\n")


def _wait(
    child: "subprocess.Popen[bytes]",
    output: IO[bytes],
    stdout: IO[bytes] | None,
    seconds: float,
    most_bytes: float,
    echo: Callable[[str], None] | None,
) -> Outcome:
    started = time.monotonic()
    shown = 0
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(0.1)
        size = os.fstat(output.fileno()).st_size
        printed = size + (os.fstat(stdout.fileno()).st_size if stdout else 0)
        elapsed = time.monotonic() - started
        is_over = child.returncode is not None or elapsed > seconds or printed > most_bytes
        if echo and size > shown:
            shown = max(shown, size - _TAIL_BYTES)
            chunk = os.pread(output.fileno(), size - shown, shown)
            if not is_over:  # the last line may be unfinished
                chunk = chunk[: chunk.rfind(b"\n") + 1]
            shown += len(chunk)
            for line in chunk.decode(errors="replace").splitlines():
                echo(line)
        if is_over:
            tail = os.pread(output.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES))
            return Outcome(child.returncode, tail.decode(errors="replace"), elapsed, printed)


def _end_group(child: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        try:
            while time.monotonic() < deadline:
                child.poll()
                os.killpg(child.pid, 0)
                time.sleep(0.02)
        finally:
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()
