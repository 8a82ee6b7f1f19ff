"""Read Codex's rollout files, in each shape that they have had."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from cairn.hosts import codex_words, fields, questions
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import digest, embedded, mapping, mapping_at, mappings, prose, task_status, word

_ENVELOPES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted", "world_state")
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell_call")
_COMMAND_CHARACTERS = 8000
_REQUEST_CHARACTERS = 16_000
_OUTPUT_CHARACTERS = 4000
_REMEMBERED_CALLS = 50
_PATCHED_PATHS = 200
# How far into a text the host's own words are looked for.
_ENVIRONMENT_CHARACTERS = 4000
_HEADING_CHARACTERS = 500
_VERDICT_CHARACTERS = 200
_SCRIPT_CHARACTERS = 20_000
# A shorter id is only a count within one session.
_UNIQUE_ID_CHARACTERS = 32
_TIME_IN_ID = len("01a2cb01-66ad")


class _Outcome(NamedTuple):
    heading: str
    exit_code: object
    output: str


def read(record: dict[str, Any], context: Context) -> list[Step] | None:
    kind = record.get("type")
    payload = record.get("payload")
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
    if _is_bare_header(record):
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


def _is_bare_header(record: dict[str, Any]) -> bool:
    if "type" in record or not word(record.get("id")) or not word(record.get("timestamp")):
        return False
    return record.keys() == {"id", "timestamp"} or bool(record.keys() & {"instructions", "git", "cli_version"})


def _header(header: dict[str, Any], context: Context) -> None:
    if "thread" in context:
        return  # a fork repeats its parent's header after its own
    source = mapping(header.get("source"))
    parent = mapping_at(source, "subagent", "thread_spawn").get("parent_thread_id")
    if parent and header.get("session_id") not in (None, header.get("id")):
        parent = header["session_id"]  # its parent may be a subagent too
    fields.note(context, thread=header.get("id"), session=parent or header.get("id"), cwd=header.get("cwd"))
    fields.note(context, branch=mapping(header.get("git")).get("branch"))
    context["subagent"] = "subagent" in source
    context["headless"] = header.get("source") == "exec"


def _event(event: dict[str, Any], context: Context) -> Iterator[Step]:
    match event.get("type"):
        case "task_started":
            context["running"] = "started"
            # A fork copies turns with their ids, so steps keyed by the turn are not recorded twice.
            turn = word(event.get("turn_id"))
            if len(turn) >= _UNIQUE_ID_CHARACTERS and turn != context.get("scope"):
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
            yield from _goal(event, context)
        case "task_complete" | "turn_complete":
            # A background command that ends late comes after the reply.
            if not word(context.get("said")).startswith("prose"):
                yield from _message("prose", word(event.get("last_agent_message")), event, context)
            context.pop("said", None)
            context.pop("running", None)
            yield from _report(event, context)
            yield Step("turn_end", _numbered(context, ""), status="failed" if event.get("error") else None)
        case "turn_aborted":
            context.pop("said", None)
            context.pop("running", None)
            yield Step("interrupt", _numbered(context, ""))


def _report(end: dict[str, Any], context: Context) -> Iterator[Step]:
    """Of a subagent that a session spawned. Those that the host runs for itself have no parent."""
    thread = word(context.get("thread"))
    if not context.get("subagent") or context.get("session") == thread or end.get("error"):
        return
    # It may start with a copy of its parent's turns. Ids begin with their time, so those sort before its own.
    turn = word(end.get("turn_id"))
    if len(turn) >= _UNIQUE_ID_CHARACTERS and turn[:_TIME_IN_ID] < thread[:_TIME_IN_ID]:
        return
    said = word(end.get("last_agent_message"))
    yield Step("report", f"{thread} {digest(said)}", said)  # not counted, or the ids after it would change


def _goal(event: dict[str, Any], context: Context) -> Iterator[Step]:
    """It is repeated at each change of status. Within a turn, it is the agent that set it."""
    goal = word(mapping(event.get("goal")).get("objective"))
    if not goal or context.get("goal") == digest(goal):
        return
    context["goal"] = digest(goal)
    if event.get("turnId"):
        yield Step("plan", _numbered(context, goal), f"# {goal}")
    else:
        yield from _announced("request", goal, event, context)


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
            plan = word(item.get("text"))
            context["plan"] = _numbered(context, plan)
            yield Step("plan", context["plan"], plan)
        case "WebSearch" if query := word(item.get("query")):
            yield Step("observe", _numbered(context, query), f"searched for {query}")


def _announced(kind: Literal["request", "prose"], said: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    """A message that the host showed. Once there is one, the model's copies of that kind are passed over."""
    context[f"shows {kind}"] = True
    if kind == "request":
        context.pop("unconfirmed", None)
        said = _without_open_tabs(said)
    yield from _unconfirmed_request(context)
    yield from _message(kind, said, item, context)


def _without_open_tabs(said: str) -> str:
    """The IDE extension puts them in front of the request."""
    _, _, request = said.rpartition("## My request for Codex:")
    return request


def _unconfirmed_request(context: Context) -> Iterator[Step]:
    yield from _message("request", word(context.pop("unconfirmed", None)), {}, context)


def _message(kind: Literal["request", "prose"], said: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    said = said.strip()
    if not said:
        return
    mark = f"{kind} {digest(said)}"
    if context.get("said") == mark:
        return
    for call, waiting in list(mapping(context.get("calls")).items()):
        if "output" in waiting:  # no exit code came for it
            yield from _ran(call, {}, context)
    context["said"] = mark
    status = "continues" if item.get("phase") == "commentary" else None
    step = Step(kind, _numbered(context, said), said, status=status)
    if kind == "request":
        yield from codex_words.from_message(step, context)
    else:
        yield step


def _item(item: dict[str, Any], context: Context) -> Iterator[Step]:
    """What the model saw and said."""
    kind = word(item.get("type"))
    role = item.get("role")
    if kind == "message" and role == "user":
        _note_user_message(prose(item.get("content")).strip(), context)
    elif kind == "message" and role == "assistant" and not context.get("shows prose"):
        yield from _unconfirmed_request(context)
        yield from _message("prose", prose(item.get("content")), item, context)
    elif kind.endswith("_call"):
        yield from _unconfirmed_request(context)
        yield from _call(word(item.get("call_id")), word(item.get("name")) or kind, item, context)
    elif kind.endswith("_call_output"):
        call = word(item.get("call_id"))
        yield from _result(call, item.get("output"), context)
        if call and call in mapping(context.get("questions")):
            yield from codex_words.from_result(_keyed(context, call), call, item.get("output"), context)


def _note_user_message(said: str, context: Context) -> None:
    opening = said[:_ENVIRONMENT_CHARACTERS]
    place = re.match(r"(?s)<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)", opening)
    if place and context.get("bare"):
        fields.note(context, cwd=place[1])
    # The host writes in the user's role too, so this counts only if the model answers it with no event between.
    if not context.get("shows request") and not re.match(r"<[a-z]+[_ ][a-z_ ]+>|# AGENTS\.md", said):
        context["unconfirmed"] = _without_open_tabs(said)[:_REQUEST_CHARACTERS]


def _call(call: str, tool: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    """A call that can fail waits in the context for its result."""
    given = embedded(item.get("arguments") or item.get("action"))
    script = word(item.get("input"))
    calls = context.setdefault("calls", {})
    identity = _keyed(context, call)
    command = _command_line(given.get("cmd") or given.get("command")) if tool in _SHELLS else ""
    context.pop("said", None)
    # An empty step says that the turn went on, so the prose before it was not the reply.
    yield Step("observe", identity)
    if tool == "apply_patch" or re.match(r"(cd \S+ && )?apply_?patch\b", command):
        names = fields.patched_paths(script or word(given.get("input")) or command)
        calls[call] = {"paths": [os.path.join(word(given.get("workdir")), name) for name in names[:_PATCHED_PATHS]]}
    elif command:
        calls[call] = {"command": command[:_COMMAND_CHARACTERS], "ends": tool == "exec_command"}
    elif fields.is_private_note(tool, given):
        yield Step("private_note", identity)
    elif fields.is_show(tool):
        yield Step("show", identity, word(given.get("id")))
    elif tool in codex_words.ASKING_TOOLS:
        questions.remember(context, call, questions.listed(given.get("questions")))
    elif tool == "write_stdin":
        calls[call] = {"polls": str(given.get("session_id"))}
    elif tool == "update_plan":
        yield Step("task_list", identity, tasks=fields.tasks(given.get("plan"), "step"))
    elif tool == "exec" and (tasks := _scripted_plan(script)):
        yield Step("task_list", identity, tasks=tasks)
    while len(calls) > _REMEMBERED_CALLS:
        oldest = next(iter(calls))
        del calls[oldest]


def _scripted_plan(script: str) -> tuple[tuple[str, str], ...]:
    """Newer models call tools from JavaScript. Commands and patches leave items of their own; a plan does not."""
    if "tools.update_plan(" not in script:
        return ()
    entry = r"""step"?:\s*(["'`])(.{1,500}?)\1,\s*"?status"?:\s*["'](\w+)"""
    return tuple((step, task_status(status)) for _quote, step, status in re.findall(entry, script[:_SCRIPT_CHARACTERS]))


def _result(call: str, result: object, context: Context) -> Iterator[Step]:
    calls = mapping(context.get("calls"))
    if process := mapping(calls.get(call)).get("polls"):
        del calls[call]
        call = _call_that_started(process, calls)
    waiting = calls.get(call)
    if not waiting:
        return
    heading, code, output = _outcome(result)
    verdict = output[:_VERDICT_CHARACTERS]
    if "paths" in waiting:
        applied = code == 0 or (code is None and "Success" in verdict)
        yield from _patched(call, {}, applied, context)
    elif running := re.search(r"(?m)^Process running with session ID (\d+)", heading):
        waiting["process"] = running[1]
    elif code is None and re.search(r"rejected|^aborted", verdict):
        yield from _ran(call, {"status": "declined"}, context)
    elif code is None and waiting.get("ends"):
        waiting["output"] = output[-_OUTPUT_CHARACTERS:]  # `exec_command_end` may be still to come
    else:
        yield from _ran(call, {"exit_code": code, "aggregated_output": output}, context)


def _call_that_started(process: str, calls: dict[str, Any]) -> str:
    for call, waiting in calls.items():
        if waiting.get("process") == process:
            return call
    return ""


def _outcome(result: object) -> _Outcome:
    """The exit code is stated in a heading above the output, or in a field beside it."""
    structured = embedded(result)
    output = prose(structured.get("output", structured.get("content"))) or prose(result)
    heading, _, body = output.partition("Output:\n")
    heading = heading[:_HEADING_CHARACTERS]
    if stated := re.search(r"(?m)^(?:Exit code:|Process exited with code) (-?\d{1,9})$", heading):
        return _Outcome(heading, int(stated[1]), body)
    return _Outcome(heading, mapping(structured.get("metadata")).get("exit_code", structured.get("exit_code")), output)


def _ran(call: str, end: dict[str, Any], context: Context) -> Iterator[Step]:
    waiting = _settle(call, context)
    if waiting is None:
        return
    command = word(waiting.get("command")) or _command_line(end.get("command"))
    code = end.get("exit_code")
    parts = mappings(end.get("parsed_cmd"))
    if "paths" in waiting:
        yield Step("edit", _keyed(context, call), paths=tuple(waiting["paths"]) if code == 0 else ())
    elif code == 0 and parts and all(part.get("type") == "read" for part in parts):
        paths = (os.path.join(_path(end.get("cwd")), word(part.get("path") or part.get("name"))) for part in parts)
        yield Step("observe", _keyed(context, call), paths=tuple(paths))
    elif command:
        status = "denied" if end.get("status") == "declined" else fields.command_status(code)
        streams = word(end.get("stdout")) + word(end.get("stderr"))
        output = word(end.get("aggregated_output")) or streams or word(waiting.get("output"))
        yield Step("command", _keyed(context, call), command[:_COMMAND_CHARACTERS], status=status, output=output)


def _patched(call: str, end: dict[str, Any], applied: bool, context: Context) -> Iterator[Step]:
    waiting = _settle(call, context)
    if waiting is None or not applied:
        return
    changes = mapping(end.get("changes"))
    destinations = (word(mapping(change).get("move_path")) for change in changes.values())
    paths = [*changes, *filter(None, destinations)]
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
    match [word(argument) for argument in command]:
        case [_shell, "-lc" | "-c", line]:
            return line
        case words:
            return shlex.join(words)


def _path(place: object) -> str:
    from urllib.parse import unquote

    path = word(place)
    return unquote(path.removeprefix("file://")) if path.startswith("file://") else path


def _keyed(context: Context, call: str) -> str:
    scope = context.get("scope") or context.get("thread") or context.get("session")
    return f"{scope} {call}" if call else _numbered(context, "")


def _numbered(context: Context, said: str) -> str:
    """Most records have no id, so they are counted within their turn or, failing that, their session."""
    context["count"] = context.get("count", 0) + 1
    return _keyed(context, f"{context['count']} {digest(said)}")
