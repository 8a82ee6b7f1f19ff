"""Following one session's output, whichever command makes it."""

import json
import re
from collections import deque

from cairn.hosts.fields import mappings
from cairn.hosts.unattended import failures
from cairn.hosts.unattended.claude_events import ClaudeEvents
from cairn.hosts.unattended.codex_events import CodexEvents
from cairn.hosts.unattended.contract import HostError, Report
from cairn.hosts.unattended.tally import Tally

_TAIL_LINES = 8
_LINE_CHARACTERS = 1000
_DOCUMENT_CHARACTERS = 1024 * 1024
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


class Listener:
    def __init__(self) -> None:
        self._tally = Tally()
        self._claude, self._codex = ClaudeEvents(self._tally), CodexEvents(self._tally)
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)  # the plain text since the last event
        self._lines = 0
        self._document: list[str] = []  # of JSON that is spread over lines
        self._document_size = 0

    def hear(self, line: str) -> list[str]:
        """Take a whole line of stdout or stderr. Returns what to show: an event in short, or other text as it is."""
        line = line.rstrip("\r\n").removeprefix("\ufeff")
        plain = _TERMINAL_CODE.sub("", line[:_LINE_CHARACTERS]).strip()
        self._lines += bool(plain)
        shown = None if self._document and line.startswith((" ", "\t")) else self._events(line)
        if shown is None:
            shown = self._codex.read_log(plain)
        if shown is not None:
            return shown
        if plain:
            self._tail.append(plain)
        return [line, *self._gather(line)]

    def report(self, status: int | None) -> Report:
        """`status` is None if the session was ended at its time limit."""
        tally = self._tally
        return Report(
            tally.cost_usd,
            tally.tokens_in,
            tally.tokens_out,
            self._error(status),
            tally.last_words,
            tuple(tally.denied),
            tally.out_of_budget,
        )

    def _error(self, status: int | None) -> HostError | None:
        if self._tally.error:
            return self._tally.error
        if self._tally.retrying and status != 0:
            return self._tally.retrying
        return failures.from_plain_text(list(self._tail), len(self._tail) == self._lines, failed=bool(status))

    def _events(self, source: str) -> list[str] | None:
        """None unless it holds a host's event, or a list of them."""
        if not source.lstrip().startswith(("{", "[")):
            return None
        try:
            value = json.loads(source)
        except (ValueError, RecursionError):
            return None
        shown: list[str] | None = None
        for event in mappings(value if isinstance(value, list) else [value]):
            lines = self._codex.read(event)
            if lines is None:
                lines = self._claude.read(event)
            if lines is not None:
                shown = [*(shown or ()), *lines]
                self._tail.clear()
        return shown

    def _gather(self, line: str) -> list[str]:
        """Pretty-printed JSON opens and closes at the margin. Its lines are not held back, as it may never close."""
        if line.startswith("{") or line.rstrip() == "[":
            self._document, self._document_size = [], 0
        elif not self._document:
            return []
        self._document.append(line)
        self._document_size += len(line) + 1
        if self._document_size > _DOCUMENT_CHARACTERS:
            self._document = []
        elif line.rstrip() in ("}", "]"):
            source, self._document = "\n".join(self._document), []
            return self._events(source) or []
        return []
