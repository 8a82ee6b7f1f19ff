"""Git's pager. A command that only reads calls `start()` before it prints, and `main` calls `finish()`."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from cairn.base import stopping

if TYPE_CHECKING:
    from subprocess import Popen

# As git has them: keep colours, and get out of the way of what fits the screen.
_DEFAULTS = {"LESS": "FRX", "LV": "-c"}
_FAILED = range(1, 128)  # exit statuses; a higher one is the shell's for a signal


class _Terminal(io.TextIOBase):
    """Stands in for one and keeps what it is sent, so text is coloured and wrapped as it would be there."""

    def __init__(self, real: TextIO) -> None:
        self.real = real
        self.kept: list[str] = []

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self.real.encoding

    def isatty(self) -> bool:
        return True

    def write(self, body: str, /) -> int:
        if not isinstance(body, str):
            raise TypeError("only text can be written")  # which is how typer tells a text stream
        if body:
            self.kept.append(body)
        return len(body)

    def replay(self) -> None:
        self.real.writelines(self.kept)
        self.real.flush()
        self.kept.clear()


class _Paged(_Terminal):
    """Stdout. The pager starts with the first output, so a command that fails or finds nothing has none."""

    def __init__(self, real: TextIO, command: str) -> None:
        super().__init__(real)
        self.is_held = False
        # For stderr, to be shown after the pager, which would cover it or scroll it away.
        self.afterword = _Terminal(sys.stderr) if sys.stderr.isatty() else None
        self._command = command
        self._pager: Popen[bytes] | None = None
        self._sent = 0
        self._has_ended = False
        self._was_interrupted = False

    def write(self, body: str, /) -> int:
        if self._has_ended:
            return self.real.write(body)
        size = super().write(body)
        if not self.is_held and not self.send() and self.end():
            sys.exit(0)  # the reader has had enough
        return size

    def send(self) -> bool:
        """Returns whether the pager still reads."""
        data = "".join(self.kept[self._sent :]).encode(self.encoding, "backslashreplace")
        self._sent = len(self.kept)
        if not data:
            return True
        self._pager = self._pager or self._launch()
        assert self._pager.stdin
        try:
            self._pager.stdin.write(data)
            self._pager.stdin.flush()
        except BrokenPipeError:
            return False
        return True

    def _launch(self) -> "Popen[bytes]":
        import subprocess

        if self.afterword:
            sys.stderr = self.afterword
        # Ctrl-C is the pager's. If we or its shell left first, it would fight the user's shell for the terminal.
        stopping.unwind_on_signals()
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, self._note_interrupt)
        script = f"trap : INT QUIT; {self._command}"
        return subprocess.Popen(script, shell=True, stdin=subprocess.PIPE, env=_DEFAULTS | dict(os.environ))

    def _note_interrupt(self, *_: object) -> None:
        self._was_interrupted = True

    def end(self) -> bool:
        """Wait for the reader, and return whether a pager worked. If none did, the terminal gets everything."""
        self._has_ended = True
        has_run = False
        if self._pager and self._pager.stdin:
            with suppress(BrokenPipeError):
                self._pager.stdin.close()
            # `less -K` answers Ctrl-C with the status that a shell has for a syntax error.
            has_run = self._pager.wait() not in _FAILED or self._was_interrupted
            signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdout = self.real
        if not has_run:
            self.replay()
        if self.afterword:
            sys.stderr = self.afterword.real
            self.afterword.replay()
        return has_run


def _current() -> _Paged | None:
    return sys.stdout if isinstance(sys.stdout, _Paged) else None


def start() -> None:
    """Page the rest of this command's output, if a person reads it on a terminal."""
    if _current() or not os.isatty(1):
        return
    from cairn.api import paging

    if command := paging.command():
        sys.stdout = _Paged(sys.stdout, command)


def start_if(wanted: bool) -> bool:
    """The callback of an option that makes a command one that only reads."""
    if wanted:
        start()
    return wanted


def switch_off() -> None:
    """As `git --no-pager` does, so it holds for the programs that we start too."""
    os.environ["GIT_PAGER"] = "cat"


@contextmanager
def held() -> Iterator[None]:
    """Keep output back meanwhile: a write waits for the reader, and nobody should wait with a lock."""
    paged = _current()
    if paged:
        paged.is_held = True
    try:
        yield
    finally:
        if paged:
            paged.is_held = False


def for_warnings() -> TextIO:
    paged = _current()
    return paged.afterword if paged and paged.afterword else sys.stderr  # type: ignore[return-value]


def cancel() -> None:
    """Before a question, which needs the terminal and what was said so far."""
    if paged := _current():
        paged.end()


def finish() -> None:
    if paged := _current():
        try:
            paged.send()
        finally:
            paged.end()
