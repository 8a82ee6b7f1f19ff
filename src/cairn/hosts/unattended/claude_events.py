"""What `claude -p` prints with `--output-format json` or `stream-json`."""

from collections import deque
from typing import Any

from cairn.base import clock
from cairn.hosts.fields import mapping, mappings, prose, word
from cairn.hosts.unattended import failures
from cairn.hosts.unattended.tally import Tally, amount, short, total

_RECENT = 100
_READ = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_READ_BY_MODEL = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_OF_A_RESULT = {"total_cost_usd", "usage", "subtype", "is_error"}


class ClaudeEvents:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._counted: deque[str] = deque(maxlen=_RECENT)  # each block of a message repeats the message's usage
        self._calls: deque[tuple[str, str]] = deque(maxlen=_RECENT)
        self._resets_at: int | None = None
        self._session = ""
        # A result gives its whole session's figures, which replace all but those of a command's earlier sessions.
        self._earlier: tuple[float, int, int] = (0, 0, 0)

    def read(self, event: dict[str, Any]) -> list[str] | None:
        """What to show, or None if it is not one of Claude Code's."""
        kind = word(event.get("type"))
        if kind == "result" and event.keys() & _OF_A_RESULT:
            read = self._result
        elif kind == "assistant" and mapping(event.get("message")):
            read = self._reply
        elif kind == "rate_limit_event":
            read = self._limit
        elif kind and event.keys() >= {"session_id", "uuid"}:
            read = self._notice
        else:
            return None
        session = word(event.get("session_id"))
        if session and session != self._session:
            self._session = session
            self._earlier = (self._tally.cost_usd or 0, self._tally.tokens_in or 0, self._tally.tokens_out or 0)
        return read(event)

    def _reply(self, event: dict[str, Any]) -> list[str]:
        message, tally = event["message"], self._tally
        if event.get("error") or event.get("is_api_error_message"):
            said = prose(message.get("content"))
            tally.retrying = failures.from_message(said, self._resets_at, word(event.get("error")))
            return []
        tally.retrying = self._resets_at = None
        name, usage = word(message.get("id")), mapping(message.get("usage"))
        if usage and not (name and name in self._counted):
            self._counted.append(name[:_RECENT])
            tally.add_tokens(total(usage, *_READ), total(usage, "output_tokens"))
        shown = [] if event.get("parent_tool_use_id") else tally.say(prose(message.get("content")))
        for block in mappings(message.get("content")):
            if block.get("type") == "tool_use":
                call = _call(block.get("name"), block.get("input"))
                self._calls.append((word(block.get("id"))[:_RECENT], call))
                shown.append(call)
        return shown

    def _limit(self, event: dict[str, Any]) -> list[str]:
        limit = mapping(event.get("rate_limit_info"))
        is_reached = limit.get("status") == "rejected"
        self._resets_at = total(limit, "resetsAt") * clock.SECOND if is_reached else None
        return []

    def _notice(self, event: dict[str, Any]) -> list[str]:
        if event.get("subtype") == "permission_denied":
            return self._tally.deny(dict(self._calls).get(word(event.get("tool_use_id")), word(event.get("tool_name"))))
        if event.get("subtype") == "api_retry":
            said = f"API Error: {total(event, 'error_status') or 'no answer'} ({word(event.get('error'))})"
            self._tally.retrying = failures.from_message(said, self._resets_at)
            return [short(f"{said}; Claude Code tries again")]
        return []

    def _result(self, event: dict[str, Any]) -> list[str]:
        tally = self._tally
        self._count(event)
        shown = []
        for denial in mappings(event.get("permission_denials")):
            shown += tally.deny(_call(denial.get("tool_name"), denial.get("tool_input")))
        said, subtype = word(event.get("result")), word(event.get("subtype"))
        tally.error = tally.retrying = None
        tally.out_of_budget = subtype == "error_max_budget_usd"
        if not event.get("is_error") and not subtype.startswith("error"):
            return shown if said.strip() == tally.last_words else shown + tally.say(said)
        errors = event.get("errors")
        said = said or " ".join(map(word, errors if isinstance(errors, list) else [])) or subtype
        is_the_apis = event.get("terminal_reason") == "api_error" or event.get("api_error_status")
        if is_the_apis or subtype == "error_during_execution":
            tally.error = failures.from_message(said, self._resets_at, word(event.get("api_error_type")))
        else:
            tally.error = failures.from_plain_text([short(said)], is_everything=True, failed=True)
        return [*shown, short(said)]

    def _count(self, result: dict[str, Any]) -> None:
        tally = self._tally
        cost, read, written = self._earlier
        if (spent := amount(result.get("total_cost_usd"))) is not None:
            tally.cost_usd = float(cost + spent)
        # `usage` leaves out subagents, and the request that broke the budget.
        if models := mappings(list(mapping(result.get("modelUsage")).values())):
            tally.tokens_in = read + sum(total(model, *_READ_BY_MODEL) for model in models)
            tally.tokens_out = written + sum(total(model, "outputTokens") for model in models)
        elif usage := mapping(result.get("usage")):
            tally.tokens_in = read + total(usage, *_READ)
            tally.tokens_out = written + total(usage, "output_tokens")


def _call(tool: object, given: object) -> str:
    subjects = (word(mapping(given).get(key)) for key in ("command", "file_path", "pattern", "url", "description"))
    subject = next(filter(None, subjects), "")
    return short(f"{word(tool)}: {subject}" if subject else word(tool))
