"""Read Codex's rollout files, in each shape that they have had."""

import os
import re
import shlex
import zlib
from collections.abc import Iterator
from typing import Any, Literal

from cairn.hosts import fields
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import embedded, mapping, mappings, prose, task_status, word

_ENVELOPES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted", "world_state")
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell_call")
_COMMAND_CHARACTERS = 8000
_REMEMBERED_CALLS = 50


def read(record: dict[str, Any], context: Context) -> list[Step] | None:
    kind, payload = record.get("type"), record.get("payload")
    if kind not in _ENVELOPES or not isinstance(payload, dict):
        return _bare(record, context)
    fields.note(context, time=record.get("timestamp"))
    if kind == "session_meta":
        _header(payload, context)
    elif kind == "turn_context":
        fields.note(context, cwd=payload.get("cwd"))
    elif kind == "compacted":
        summary = re.sub(r"(?s)\AAnother language model started.{0,600}?:\s*\n", "", word(payload.get("message")))
        return [Step("summary", _numbered(context, summary), summary, status="compaction")] if summary.strip() else []
    elif kind == "event_msg":
        return list(_event(payload, context))
    elif kind == "response_item":
        return list(_item(payload, context))
    return []


def _bare(record: dict[str, Any], context: Context) -> list[Step] | None:
    """The first rollouts had no envelope. Their items are too plain to be told from others' without the header."""
    is_header = word(record.get("id")) and word(record.get("timestamp")) and "type" not in record
    if is_header and (len(record) == 2 or record.keys() & {"instructions", "git", "cli_version"}):
        fields.note(context, time=record["timestamp"])
        _header(record, context)
    elif record.get("record_type") != "state":
        kind = word(record.get("type"))
        if not (context.get("bare") and kind.endswith(("message", "reasoning", "_call", "_call_output"))):
            return None
        fields.note(context, time=record.get("timestamp"))
        return [*_item(record, context), *_unconfirmed_request(context)]
    context["bare"] = True
    return []


def _header(header: dict[str, Any], context: Context) -> None:
    if "thread" in context:
        return  # a fork repeats its parent's header after its own
    source = mapping(header.get("source"))
    parent = mapping(mapping(source.get("subagent")).get("thread_spawn")).get("parent_thread_id")
    fields.note(context, thread=header.get("id"), session=parent or header.get("id"), cwd=header.get("cwd"))
    fields.note(context, branch=mapping(header.get("git")).get("branch"))
    context["subagent"] = "subagent" in source


def _event(event: dict[str, Any], context: Context) -> Iterator[Step]:
    match event.get("type"):
        case "task_started":
            # A fork copies turns with their ids, so steps keyed by the turn are not recorded twice.
            if len(turn := word(event.get("turn_id"))) >= 32 and turn != context.get("scope"):
                context.update(scope=turn, count=0)
        case "user_message":
            yield from _announced("request", word(event.get("message")), event, context)
        case "agent_message":
            yield from _announced("prose", word(event.get("message")), event, context)
        case "item_completed":
            yield from _completed(mapping(event.get("item")), context)
        case "exec_command_end":
            yield from _ran(word(event.get("call_id")), event, context)
        case "patch_apply_end":
            yield from _patched(word(event.get("call_id")), event, event.get("success") is not False, context)
        case "thread_goal_updated":
            # It is repeated at each change of status. Within a turn, it is the agent that set it.
            goal = word(mapping(event.get("goal")).get("objective"))
            if goal and context.get("goal") != _digest(goal):
                context["goal"] = _digest(goal)
                if event.get("turnId"):
                    yield Step("plan", _numbered(context, goal), f"# {goal}")
                else:
                    yield from _announced("request", goal, event, context)
        case "task_complete" | "turn_complete":
            # A background command that ends late comes after the reply.
            if not word(context.get("said")).startswith("prose"):
                yield from _message("prose", word(event.get("last_agent_message")), event, context)
            context.pop("said", None)
            yield Step("turn_end", _numbered(context, ""), status="failed" if event.get("error") else None)
        case "turn_aborted":
            context.pop("said", None)
            yield Step("interrupt", _numbered(context, ""))


def _completed(item: dict[str, Any], context: Context) -> Iterator[Step]:
    match item.get("type"):
        case "UserMessage":
            yield from _announced("request", prose(item.get("content")), item, context)
        case "AgentMessage":
            yield from _announced("prose", prose(item.get("content")), item, context)
        case "CommandExecution":
            yield from _ran(word(item.get("id")), item, context)
        case "FileChange":
            yield from _patched(word(item.get("id")), item, item.get("status") not in ("failed", "declined"), context)
        case "Plan":
            yield Step("plan", _numbered(context, plan := word(item.get("text"))), plan)
        case "WebSearch" if query := word(item.get("query")):
            yield Step("observe", _numbered(context, query), f"searched for {query}")


def _announced(kind: Literal["request", "prose"], said: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    """A message that the host showed. Once there is one, the model's copies of that kind are passed over."""
    context[f"shows {kind}"] = True
    if kind == "request":
        context.pop("unconfirmed", None)
        said = said.rpartition("## My request for Codex:")[2]  # the IDE extension puts its open tabs first
    yield from _unconfirmed_request(context)
    yield from _message(kind, said, item, context)


def _unconfirmed_request(context: Context) -> Iterator[Step]:
    yield from _message("request", word(context.pop("unconfirmed", None)), {}, context)


def _message(kind: Literal["request", "prose"], said: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    said = said.strip()
    if said and context.get("said") != (mark := f"{kind} {_digest(said)}"):
        for call, waiting in list(mapping(context.get("calls")).items()):
            if "output" in waiting:  # no exit code came for it
                yield from _ran(call, {}, context)
        context["said"] = mark
        yield Step(
            kind, _numbered(context, said), said, status="continues" if item.get("phase") == "commentary" else None
        )


def _item(item: dict[str, Any], context: Context) -> Iterator[Step]:
    """What the model saw and said."""
    kind, role = word(item.get("type")), item.get("role")
    if kind == "message" and role == "user":
        said = prose(item.get("content")).strip()
        place = re.match(r"(?s)<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)", said[:4000])
        if place and context.get("bare"):
            fields.note(context, cwd=place[1])
        # The host writes in the user's role too, so this counts only if the model answers it with no event between.
        if not context.get("shows request") and not re.match(r"<[a-z]+[_ ][a-z_ ]+>|# AGENTS\.md", said):
            context["unconfirmed"] = said.rpartition("## My request for Codex:")[2][: 2 * _COMMAND_CHARACTERS]
    elif kind == "message" and role == "assistant" and not context.get("shows prose"):
        yield from _unconfirmed_request(context)
        yield from _message("prose", prose(item.get("content")), item, context)
    elif kind.endswith("_call"):
        yield from _unconfirmed_request(context)
        yield from _call(word(item.get("call_id")), word(item.get("name")) or kind, item, context)
    elif kind.endswith("_call_output"):
        yield from _result(word(item.get("call_id")), item.get("output"), context)


def _call(call: str, tool: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    """A call that can fail waits in the context for its result."""
    given, script = embedded(item.get("arguments") or item.get("action")), word(item.get("input"))
    calls, identity = context.setdefault("calls", {}), _keyed(context, call)
    command = _command_line(given.get("cmd") or given.get("command")) if tool in _SHELLS else ""
    context.pop("said", None)
    # An empty step says that the turn went on, so the prose before it was not the reply.
    yield Step("observe", identity)
    if tool == "apply_patch" or re.match(r"(cd \S+ && )?apply_?patch\b", command):
        patch = script or word(given.get("input")) or command
        names = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
        calls[call] = {"paths": [os.path.join(word(given.get("workdir")), name.strip()) for name in names[:200]]}
    elif command:
        calls[call] = {"command": command[:_COMMAND_CHARACTERS], "ends": tool == "exec_command"}
    elif fields.is_private_note(tool, given):
        yield Step("private_note", identity)
    elif tool == "write_stdin":
        calls[call] = {"polls": str(given.get("session_id"))}
    elif tool == "update_plan":
        tasks = ((word(each.get("step")), task_status(each.get("status"))) for each in mappings(given.get("plan")))
        yield Step("task_list", identity, tasks=tuple(tasks))
    elif tool == "exec" and "tools.update_plan(" in script:
        # Newer models call tools from JavaScript. Commands and patches leave items of their own; a plan does not.
        found = re.findall(r"""step"?:\s*(["'`])(.{1,500}?)\1,\s*"?status"?:\s*["'](\w+)""", script[:20_000])
        if found:
            yield Step("task_list", identity, tasks=tuple((step, task_status(status)) for _, step, status in found))
    while len(calls) > _REMEMBERED_CALLS:
        del calls[next(iter(calls))]


def _result(call: str, result: object, context: Context) -> Iterator[Step]:
    calls = mapping(context.get("calls"))
    if process := mapping(calls.get(call)).get("polls"):
        del calls[call]
        call = next((name for name, waiting in calls.items() if waiting.get("process") == process), "")
    if not (waiting := calls.get(call)):
        return
    structured = embedded(result)
    output = prose(structured.get("output", structured.get("content"))) or prose(result)
    heading, _, body = output.partition("Output:\n")
    stated = re.search(r"(?m)^(?:Exit code:|Process exited with code) (-?\d{1,9})$", heading[:500])
    code = (
        int(stated[1]) if stated else mapping(structured.get("metadata")).get("exit_code", structured.get("exit_code"))
    )
    output = body if stated else output
    if "paths" in waiting:
        yield from _patched(call, {}, code == 0 or (code is None and "Success" in output[:200]), context)
    elif running := re.search(r"(?m)^Process running with session ID (\d+)", heading[:500]):
        waiting["process"] = running[1]
    elif code is None and re.search(r"rejected|^aborted", output[:200]):
        yield from _ran(call, {"status": "declined"}, context)
    elif code is None and waiting.get("ends"):
        waiting["output"] = output[-4000:]  # `exec_command_end` may be still to come
    else:
        yield from _ran(call, {"exit_code": code, "aggregated_output": output}, context)


def _ran(call: str, end: dict[str, Any], context: Context) -> Iterator[Step]:
    if (waiting := _settle(call, context)) is None:
        return
    command, code = word(waiting.get("command")) or _command_line(end.get("command")), end.get("exit_code")
    parsed = mappings(end.get("parsed_cmd"))
    if "paths" in waiting:
        yield Step("edit", _keyed(context, call), paths=tuple(waiting["paths"]) if code == 0 else ())
    elif code == 0 and parsed and all(each.get("type") == "read" for each in parsed):
        paths = (os.path.join(_path(end.get("cwd")), word(each.get("path") or each.get("name"))) for each in parsed)
        yield Step("observe", _keyed(context, call), paths=tuple(paths))
    elif command:
        status = "unknown" if not isinstance(code, int) else "failed" if code else "ok"
        output = word(end.get("aggregated_output")) or word(end.get("stdout")) + word(end.get("stderr"))
        yield Step(
            "command",
            _keyed(context, call),
            command[:_COMMAND_CHARACTERS],
            status="denied" if end.get("status") == "declined" else status,
            output=output or word(waiting.get("output")),
        )


def _patched(call: str, end: dict[str, Any], applied: bool, context: Context) -> Iterator[Step]:
    if (waiting := _settle(call, context)) is not None and applied:
        changes = mapping(end.get("changes"))
        paths = [*changes, *filter(None, (word(mapping(change).get("move_path")) for change in changes.values()))]
        yield Step("edit", _keyed(context, call), paths=tuple(paths or waiting.get("paths", ())))


def _settle(call: str, context: Context) -> dict[str, Any] | None:
    """What was known of a call, or None if its end has been seen: up to three records report it."""
    settled = context.get("settled", [])
    waiting = mapping(mapping(context.get("calls")).pop(call, None))
    if call and call in settled and not waiting:
        return None
    context["settled"] = [*settled, call][-_REMEMBERED_CALLS:]
    context.pop("said", None)
    return waiting


def _command_line(command: object) -> str:
    if not isinstance(command, list):
        return word(command)
    words = [word(each) for each in command]
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else shlex.join(words)


def _path(place: object) -> str:
    from urllib.parse import unquote

    return unquote(word(place)[7:]) if word(place).startswith("file://") else word(place)


def _digest(said: str) -> str:
    return f"{zlib.crc32(said.encode(errors='replace')):08x}"


def _keyed(context: Context, call: str) -> str:
    scope = context.get("scope") or context.get("thread") or context.get("session")
    return f"{scope} {call}" if call else _numbered(context, "")


def _numbered(context: Context, said: str) -> str:
    """Most records have no id, so they are counted within their turn or, failing that, their session."""
    context["count"] = context.get("count", 0) + 1
    return _keyed(context, f"{context['count']} {_digest(said)}")
