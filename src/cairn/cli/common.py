"""Options and steps that many commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from cairn import Cairn, CairnError, ConsentError, UsageError
from cairn.api import vocabulary
from cairn.base import limits, text
from cairn.cli import output, pager

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", "-n", callback=pager.start_if, help="Show what would happen, and change nothing.")
]
Agent = Annotated[
    str,
    typer.Option(
        "--agent",
        metavar="AGENT",
        autocompletion=vocabulary.agents_with_memory,
        help=f"Whose memory: {text.one_of(vocabulary.agents_with_memory())}.",
    ),
]
MemoryPath = Annotated[
    Path | None, typer.Option("--path", metavar="DIR", help="Use this memory directory instead of the agent's own.")
]
Limit = Annotated[int | None, typer.Option("--limit", min=1, metavar="N", help="Show at most N.")]


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def project() -> Iterator[Cairn]:
    """With no terminal, nothing prompts."""
    with (
        usage_errors(),
        pager.held(),
        output.long_work() as on_progress,
        Cairn.open(on_warning=output.warn, ask=asker(), on_progress=on_progress) as opened,
    ):
        yield opened


@contextmanager
def usage_errors() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise typer.BadParameter(str(error)) from None


def asker() -> Callable[[ConsentError], bool] | None:
    return _ask if can_ask() else None


def _ask(request: ConsentError) -> bool:
    output.bars.end_all()
    pager.cancel()
    output.tell_details(request)
    question = output.folded(text.one_line(request.question), reserved=len(" [y/N]: yes"))
    return typer.confirm("\n".join(question), err=True)


def given_text(argument: str) -> str:
    """The argument, or stdin for `-`."""
    if argument != "-":
        return argument
    data = sys.stdin.buffer.read(4 * limits.NOTE_BYTES + 8)
    try:
        body = text.decode(data, "replace" if len(data) > 4 * limits.NOTE_BYTES else "strict")
    except UnicodeDecodeError:
        raise CairnError("standard input is not UTF-8 text", "convert it with iconv") from None
    limits.check_note(body)
    return body
