"""Progress bars on a terminal's stderr. They share one display, since one piece of work may cause another."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress, TaskID

LONG_SECONDS = 1.0


class Bars:
    def __init__(self, console: Callable[[TextIO], "Console"]) -> None:
        self._console = console
        self._display: Progress | None = None
        self._shown: dict[str, TaskID] = {}
        self._began: dict[str, float] = {}

    def show(self, what: str, done: int, total: int) -> None:
        if self._display is None:
            from rich.progress import Progress

            # rich would otherwise send the command's data to stderr meanwhile.
            self._display = Progress(console=self._console(sys.stderr), transient=True, redirect_stdout=False)
        if what not in self._shown:
            self._shown[what] = self._display.add_task(what, total=total, completed=done)
            self._display.start()
        self._display.update(self._shown[what], completed=done, total=total)

    def show_if_long(self, what: str, done: int, total: int) -> None:
        """The bar goes when its work is done."""
        now = time.monotonic()
        if done >= total:
            self.end(what)
        elif now - self._began.setdefault(what, now) >= LONG_SECONDS:
            self.show(what, done, total)

    def end(self, what: str) -> None:
        self._began.pop(what, None)
        if self._display is None or what not in self._shown:
            return
        self._display.remove_task(self._shown.pop(what))
        if not self._shown:
            self._display.stop()
            self._display = None

    def end_all(self) -> None:
        for what in (*self._shown, *self._began):
            self.end(what)
