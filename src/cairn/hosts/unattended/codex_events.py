"""What `codex exec --json` prints. It gives tokens only when a turn completes, and no cost."""

import re
from typing import Any

from cairn.hosts.fields import mapping, mappings, word
from cairn.hosts.unattended import failures
from cairn.hosts.unattended.tally import Tally, short, total

_KINDS = ("thread.", "turn.", "item.")
# A call that is refused leaves no event, only a line in the log on stderr.
_LOGGED = re.compile(r"\S+ ERROR codex_core::tools::router: error=(.*)")
_REFUSAL = re.compile(r"rejected|was blocked|approval", re.I)
_WRAPPING = re.compile(r'^exec_command failed: \w+ \{ message: "(?:Rejected\(\\")?|(?:\\"\))?" \}$|\\(?=")')


class CodexEvents:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._has_begun = False

    def read(self, event: dict[str, Any]) -> list[str] | None:
        """What to show, or None if it is not one of Codex's."""
        kind, tally = word(event.get("type")), self._tally
        if kind == "error" and self._has_begun:  # any program might print such a line
            tally.retrying = failures.from_message(word(event.get("message")))
            return [short(word(event.get("message")))]
        if not kind.startswith(_KINDS):
            return None
        self._has_begun = True
        was_shown, tally.retrying = tally.retrying, None
        if kind == "turn.failed":
            said = word(mapping(event.get("error")).get("message")) or "Codex gave up the turn"
            tally.error = failures.from_message(said)
            return [] if was_shown else [short(said)]
        if kind == "turn.completed":
            tally.error = None
            if usage := mapping(event.get("usage")):
                tally.add_tokens(total(usage, "input_tokens"), total(usage, "output_tokens"))
        return self._item(kind, mapping(event.get("item")))

    def read_log(self, line: str) -> list[str] | None:
        logged = _LOGGED.match(line)
        if logged and _REFUSAL.search(logged[1]):
            return self._tally.deny(_WRAPPING.sub("", logged[1]))
        return None

    def _item(self, kind: str, item: dict[str, Any]) -> list[str]:
        match kind, word(item.get("type")):
            case "item.started", "command_execution":
                return [short(f"run: {word(item.get('command'))}")]
            case "item.completed", "command_execution" if item.get("status") == "declined":
                return self._tally.deny(word(item.get("command")))
            case "item.completed", "file_change" if item.get("status") == "completed":
                paths = (word(change.get("path")) for change in mappings(item.get("changes")))
                return [short(f"edit: {', '.join(paths)}")]
            case "item.completed", "agent_message":
                return self._tally.say(word(item.get("text")))
            case "item.completed", "error":
                return [short(word(item.get("message")))]
        return []
