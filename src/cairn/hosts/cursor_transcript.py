"""The records of a Cursor transcript, as steps. They have no ids, times, directory or results of calls."""

import re
from collections.abc import Iterator
from typing import Any

from cairn.base import clock
from cairn.hosts import fields, undated
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import embedded, mapping, mappings, word

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIMESTAMP = (
    rf"<timestamp>\w+, (?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?), (?P<year>\d{{4}}), "
    r"(?P<hour>\d\d?):(?P<minute>\d\d)\s(?P<half>[AP]M) \(UTC(?:(?P<hours>[+-]\d\d?)(?::(?P<minutes>\d\d))?)?\)"
)


def read(record: dict[str, Any], context: Context) -> list[Step] | None:
    turn, number = context.get("place", ("", 0))
    if record.get("type") == "turn_ended":
        if record.get("status") == "aborted":
            return [Step("interrupt", turn)]
        return [Step("turn_end", turn, status="failed" if record.get("status") == "error" else None)]
    content = mapping(record.get("message")).get("content")
    if record.get("role") not in ("user", "assistant") or "type" in record or not isinstance(content, list | str):
        return None
    if record["role"] == "user":
        return list(_from_user(fields.prose(content), context))
    context["place"] = [turn, number + 1]
    undated.date_work(context)
    return list(_from_agent(content, f"{turn or context.get('session')} {number}"))


def _from_user(sent: str, context: Context) -> Iterator[Step]:
    """Around the person's words are attached files, rules and what hooks added."""
    before, opening, rest = sent.partition("<user_query>")
    if opening:
        said = rest.rsplit("</user_query>", 1)[0].strip()
    else:
        said = "" if sent.lstrip().startswith("<") else sent.strip()
    if said:
        identity = undated.request_id(said, context, undated.IN_FILE)
        context["place"] = [identity, 0]
        undated.date_request(said, _stated_time(before), context)
        yield Step("request", identity, said)


def _stated_time(preamble: str) -> int | None:
    """As in `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`."""
    told = re.search(_TIMESTAMP, preamble)
    if not told:
        return None
    day = f"{told['year']}-{_MONTHS.index(told['month']) + 1:02}-{int(told['day']):02}"
    hour = int(told["hour"]) % 12 + (12 if told["half"] == "PM" else 0)
    zone = f"{int(told['hours'] or 0):+03}:{told['minutes'] or '00'}"
    try:
        return clock.parse(f"{day}T{hour:02}:{told['minute']}:00{zone}")
    except ValueError:
        return None


def _from_agent(content: object, identity: str) -> Iterator[Step]:
    calls = [block for block in mappings(content) if block.get("type") == "tool_use"]
    said = fields.prose(content).strip().removesuffix("[REDACTED]").strip()  # which stands for its reasoning
    if said:
        yield Step("prose", identity, said, status="continues" if calls else None)
    for number, call in enumerate(calls):
        yield _call(word(call.get("name")), call.get("input"), f"{identity} {number}")


def _call(tool: str, arguments: object, identity: str) -> Step:
    given = embedded(arguments)
    if tool == "CallMcpTool":
        tool = f"{word(given.get('server'))} {word(given.get('toolName'))}"
        given = embedded(given.get("arguments"))
    path = word(given.get("path") or given.get("file_path") or given.get("target_notebook"))
    match tool:
        case _ if fields.is_private_note(tool, given):
            return Step("private_note", identity)
        case _ if fields.is_show(tool):
            return Step("show", identity, word(given.get("id")))
        case "Shell":
            return Step("command", identity, word(given.get("command")), status="unknown")
        case "Read" | "ReadFile":
            return Step("observe", identity, paths=(path,))
        case "Write" | "StrReplace" | "Delete" | "EditNotebook":
            return Step("edit", identity, paths=(path,))
        case "ApplyPatch":
            return Step("edit", identity, paths=tuple(fields.patched_paths(word(arguments))))
        case "Grep" | "Glob" | "SemanticSearch":
            sought = given.get("pattern") or given.get("glob_pattern") or given.get("query")
            return Step("observe", identity, f"searched for {word(sought)}")
        case "Task":
            return Step("observe", identity, f"asked a subagent: {word(given.get('description'))}")
    return Step("observe", identity)  # the turn went on, so the prose before it was not the reply
