"""Data goes to stdout and everything else to stderr. A terminal gets colour and wrapping; a pipe gets plain lines.

All text is made inert here, and rich is given only Text objects, so that nothing is ever read as markup.
"""

import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TextIO

from cairn.base import text
from cairn.base.errors import ConsentError
from cairn.base.progress import OnProgress, unreported
from cairn.cli import pager
from cairn.cli.bars import Bars

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

# Text, or text with a rich style.
Span = str | tuple[str, str]
Cell = Span | list[Span]
ID = "yellow"
FAINT = "dim"
_NARROWEST_COLUMN = 28
_USUAL_WIDTH = 80


class Result(Protocol):
    def to_json(self) -> object: ...


def on_terminal(stream: TextIO | None = None) -> bool:
    return (stream or sys.stdout).isatty()


def console(stream: TextIO | None = None) -> "Console":
    from rich.console import Console

    colours = None if os.environ.get("NO_COLOR") else "auto"
    screen = Console(file=stream or sys.stdout, markup=False, highlight=False, emoji=False, color_system=colours)  # type: ignore[arg-type]
    if not screen.width:  # COLUMNS=0, at which rich prints nothing
        screen.width = _USUAL_WIDTH
    return screen


bars = Bars(console)


def _pairs(cell: Cell) -> list[tuple[str, str]]:
    spans = cell if isinstance(cell, list) else [cell]
    pairs = ((span, "") if isinstance(span, str) else span for span in spans)
    return [(text.inert(body).replace("\n", "\\n"), style) for body, style in pairs]


def _plain(cell: Cell) -> str:
    return "".join(body for body, _ in _pairs(cell))


def _styled(cell: Cell) -> "Text":
    from rich.text import Text

    return Text.assemble(*_pairs(cell))


def _write(stream: TextIO, lines: Iterable[Cell], prose: bool = False) -> None:
    if not on_terminal(stream):
        stream.writelines(_plain(line) + "\n" for line in lines)
        stream.flush()
        return
    screen = console(stream)
    for line in lines:
        # Prose breaks between words. Anything else is left to the terminal, so that it can be copied in one piece.
        styled = _styled(line)
        pieces = styled.divide(_breaks(styled.plain, screen.width)) if prose else [styled]
        for piece in pieces:
            screen.print(piece, soft_wrap=True)


def _breaks(line: str, width: int) -> Iterator[int]:
    from rich.cells import cell_len

    if cell_len(line) <= width:
        return
    start = 0
    for word in re.finditer(r"\S+", line):
        if word.start() > start and cell_len(line[start : word.end()]) >= width:
            start = word.start()
            yield start


def say(*spans: Span) -> None:
    _write(sys.stdout, [list(spans)], prose=True)


def lines(listed: Iterable[Cell]) -> None:
    _write(sys.stdout, listed)


def tell(message: str, style: str = "") -> None:
    _write(sys.stderr, [(message, style)], prose=True)


def echo(line: str) -> None:
    """A line that another program printed."""
    tell(f"  {line}", FAINT)


def tell_details(request: ConsentError) -> None:
    for detail in request.details:
        _write(sys.stderr, folded(f"  {detail}"))


def folded(line: str, reserved: int = 0) -> list[str]:
    """For stderr. On a terminal it breaks between words and keeps its indent, with `reserved` columns to spare."""
    if not on_terminal(sys.stderr):
        return [line]
    words = _plain(line).lstrip(" ")
    indent = " " * (len(line) - len(line.lstrip(" ")))
    width = max(_NARROWEST_COLUMN, console(sys.stderr).width - reserved) - len(indent)
    starts = [0, *_breaks(words, width), len(words)]
    return [indent + words[start:end].rstrip() for start, end in itertools.pairwise(starts)]


def warn(message: str) -> None:
    _write(pager.for_warnings(), [(f"warning: {message}", "yellow")], prose=True)


def json(result: Result) -> None:
    print(text.to_json(result.to_json()), flush=True)


def table(rows: Sequence[Sequence[Cell]], indent: int = 0, gap: int = 2) -> None:
    """Aligned columns. On a terminal the last one wraps under itself."""
    if not rows:
        return
    widths = [max(len(_plain(row[column])) for row in rows) for column in range(len(rows[0]) - 1)]
    if on_terminal():
        _wrapping_table(rows, widths, indent, gap)
    else:
        lines(_plain_row(row, widths, indent, gap) for row in rows)


def _plain_row(row: Sequence[Cell], widths: list[int], indent: int, gap: int) -> str:
    *leading, last = map(_plain, row)
    padded = "".join(cell.ljust(width + gap) for cell, width in zip(leading, widths, strict=True))
    return (" " * indent + padded + last).rstrip()


def _wrapping_table(rows: Sequence[Sequence[Cell]], widths: list[int], indent: int, gap: int) -> None:
    screen = console()
    margin = indent + sum(widths) + gap * len(widths)
    # Where the leading columns leave too little room, the last goes on lines of its own.
    is_stacked = screen.width - margin < _NARROWEST_COLUMN
    if is_stacked:
        margin = indent + 4
    for *leading, last in rows:
        start = _styled(" " * indent)
        for cell, width in zip(leading, widths, strict=True):
            start += _styled(cell) + " " * (width + gap - len(_plain(cell)))
        if is_stacked:
            screen.print(start, soft_wrap=True)
            start = _styled(" " * margin)
        for line in _styled(last).wrap(screen, max(20, screen.width - margin), overflow="fold"):
            line.rstrip()
            screen.print(start + line, soft_wrap=True)
            start = _styled(" " * margin)


def heading(title: str) -> None:
    if not on_terminal():
        say(title)
        return
    from rich.cells import cell_len

    rest = "─" * max(2, min(console().width, 100) - cell_len(title) - 4)
    say(("── ", FAINT), (title, "bold"), (f" {rest}", FAINT))


def with_tilde(line: Path | str) -> str:
    """Paths in the home directory start with `~` on a terminal, and are whole for a script."""
    if not on_terminal():
        return str(line)
    return re.sub(rf"(?<!\S){re.escape(str(Path.home()))}/", "~/", str(line))


def aside(*remarks: str | None) -> Span:
    """Those that are not empty, faint and in brackets."""
    said = ", ".join(filter(None, remarks))
    return f" ({said})" if said else "", FAINT


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes how much is done and the total. A pipe gets a line for each quarter of slow work."""
    if not on_terminal(sys.stderr):
        started, quarter = time.monotonic(), 0

        def report(done: int, total: int) -> None:
            nonlocal quarter
            if total and done * 4 // total > quarter and time.monotonic() - started > 1:
                quarter = done * 4 // total
                tell(f"{description}: {done * 100 // total}%")

        yield report
        return
    try:
        yield partial(bars.show, description)  # only from the first report, so as not to cover a question before it
    finally:
        bars.end(description)


@contextmanager
def long_work() -> Iterator[OnProgress]:
    """For work that any command may run into. A terminal gets a bar once that proves long, and a pipe nothing."""
    try:
        yield bars.show_if_long if sys.stderr is not None and on_terminal(sys.stderr) else unreported
    finally:
        bars.end_all()
