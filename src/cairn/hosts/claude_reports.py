"""What Claude Code's subagents report.

A subagent's own file has its report, but not every version marks it as the last word. The parent's file repeats it, but
not a workflow's. So both are read, and a report is named by its subagent and its words, which makes the two one event.
"""

import re
from collections.abc import Iterator
from typing import Any

from cairn.hosts import fields
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import mapping, mappings, prose, word

STRUCTURED_TOOL = "StructuredOutput"
_STRUCTURED_CHARACTERS = 20_000
_NAMING_CHARACTERS = 2000
_NAMING_WORDS = 30
# The host runs these for itself.
_HOSTS_OWN = ("acompact", "aprompt_suggestion", "aside_question")
_WARM_UP = "Warmup"


def from_user(record: dict[str, Any], said: str, context: Context) -> list[Step]:
    """`said` is the text of the record's message."""
    if said and record.get("isSidechain"):
        context["warming up"] = said == _WARM_UP
    reports = _from_result(mapping(record.get("toolUseResult")))
    return [*reports, *from_notification(said)] if said else reports


def from_subagent(record: dict[str, Any], message: dict[str, Any], context: Context) -> Iterator[Step]:
    """Of an `assistant` record of its own."""
    if message.get("stop_reason") == "end_turn" and not context.get("warming up"):
        subagent = word(record.get("agentId")) or word(record.get("sessionId"))
        is_the_models = message.get("model") != "<synthetic>" and not record.get("isApiErrorMessage")
        if is_the_models and not subagent.startswith(_HOSTS_OWN):
            yield _report(subagent, prose(message.get("content")))


def from_notification(said: str) -> Iterator[Step]:
    """It tells the parent that a task in the background has ended, which may also be a command or a workflow."""
    if not said.startswith("<task-notification>"):
        return
    heading, _, rest = said.partition("<result>")
    result, _, _ = rest.partition("</result>")
    task = re.search(r"<task-id>([^<]+)</task-id>", heading)
    if task and "<status>completed</status>" in heading and "<summary>Agent " in heading:
        yield _report(task[1], result.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))


def _from_result(result: dict[str, Any]) -> list[Step]:
    if result.get("status") != "completed" or not word(result.get("agentId")):
        return []
    blocks = mappings(result.get("content"))
    # The host may put blocks of its own around the subagent's.
    before, after = result.get("harnessNoteCount"), result.get("harnessTailCount")
    if isinstance(before, int) and isinstance(after, int):
        blocks = blocks[before : len(blocks) - after]
    return [_report(result["agentId"], prose(blocks))]


def _report(subagent: str, said: str) -> Step:
    opening = " ".join(re.findall(r"\w+", said[:_NAMING_CHARACTERS])[:_NAMING_WORDS])
    return Step("report", f"{subagent} {fields.digest(opening)}", said)


def structured(given: dict[str, Any]) -> str:
    """A report that a workflow asked for as JSON, as a line for each value. Escapes would hide words and secrets."""
    lines = []
    waiting: list[tuple[str, object]] = [("", given)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.items())
        elif isinstance(value, list):
            waiting += [(name, member) for member in reversed(value)]
        else:
            lines.append(f"{name}: {value}")
    return "\n".join(lines)[:_STRUCTURED_CHARACTERS]
