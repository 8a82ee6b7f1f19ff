"""The records of Copilot CLI's `events.jsonl`, as steps."""

import re
from collections.abc import Iterator
from typing import Any

from cairn.hosts import fields
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import embedded, mapping, mappings, word
from cairn.hosts.questions import Question

_FAMILIES = ("session", "user", "assistant", "system", "tool", "hook", "subagent", "permission", "human_response")
_HEADLESS = "running in non-interactive mode"
_OPENING_CHARACTERS = 400
_SUBJECT_CHARACTERS = 16_000
_REMEMBERED_CALLS = 50
# The host's own last line in a shell's output.
_SHELL_STATE = r"\n?<(?:[^<>\n]*shellId: (?P<shell>[\w-]+)|exited with exit code )[^<>\n]*>\s*\Z"


def read(record: dict[str, Any], context: Context) -> list[Step] | None:
    kind, identity, data = word(record.get("type")), word(record.get("id")), record.get("data")
    family, dot, _ = kind.partition(".")
    if not identity or not isinstance(data, dict) or not ((dot and family in _FAMILIES) or kind == "abort"):
        return None
    if kind == "system.message" and not record.get("agentId"):
        context["headless"] = _HEADLESS in word(data.get("content"))[:_OPENING_CHARACTERS]
    context["subagent"] = False
    if held := context.pop("unconfirmed", None):
        return [Step("request", *held), *_steps(kind, identity, data, context)]
    fields.note(context, time=record.get("timestamp"))
    context["subagent"] = bool(record.get("agentId") or data.get("parentToolCallId"))
    return list(_steps(kind, identity, data, context))


def _steps(kind: str, identity: str, data: dict[str, Any], context: Context) -> Iterator[Step]:
    match kind:
        case "assistant.message":
            yield from _from_agent(identity, data, context)
        case "tool.execution_start":
            yield from _call(identity, data, context)
        case "tool.execution_complete":
            yield from _result(identity, data, context)
        case _ if context["subagent"]:
            return
        case "session.start" | "session.resume" | "session.context_changed":
            place = mapping(data.get("context")) or data
            fields.note(context, session=data.get("sessionId"), cwd=place.get("cwd"), branch=place.get("branch"))
            context["new process"] = kind != "session.context_changed"
        case "user.message":
            yield from _from_user(identity, data, context)
        case "hook.end" if data.get("hookType") == "agentStop":
            context["hook's reason"] = fields.digest(word(mapping(data.get("output")).get("reason")).strip())
        case "human_response.recorded":
            yield from _response(identity, mapping(data.get("response")))
        case "permission.completed" if said := word(mapping(data.get("result")).get("feedback")):
            tool, subject = mapping(context.get("calls")).get(word(data.get("toolCallId")), ("", ""))
            paths = tuple(subject.split("\n")) if tool == "edit" else ()
            yield Step("aside", identity, said, paths, status="refusal", about=subject if tool == "command" else "")
        case "session.compaction_complete" if said := word(data.get("summaryContent")):
            yield Step("summary", identity, said, status="compaction")
        case "session.task_complete" if said := word(data.get("summary")):  # autopilot's last words
            yield Step("prose", identity, said)
            yield Step("turn_end", identity)
        case "session.error":
            yield Step("turn_end", identity, status="failed")
        case "abort":
            yield Step("interrupt", identity)


def _from_user(identity: str, data: dict[str, Any], context: Context) -> Iterator[Step]:
    """What hooks add is only in `transformedContent`."""
    said = word(data.get("content")).strip()
    if not said or data.get("isAutopilotContinuation") or data.get("source") not in (None, "user"):
        return
    if context.pop("hook's reason", None) == fields.digest(said):
        yield Step("turn_end", identity, status="hook")
    elif data.get("delivery") == "steering":
        yield Step("aside", identity, said, status="typed")
    elif context.pop("new process", False):
        context["unconfirmed"] = [identity, said]  # only the next record says whether the run is headless
    else:
        yield Step("request", identity, said)


def _from_agent(identity: str, data: dict[str, Any], context: Context) -> Iterator[Step]:
    said = word(data.get("content")).strip()
    chunk, chunks = data.get("chunkIndex"), data.get("chunkCount")
    has_more_chunks = isinstance(chunk, int) and isinstance(chunks, int) and chunk + 1 < chunks
    goes_on = bool(data.get("toolRequests")) or has_more_chunks
    if not said:
        return
    if not context["subagent"]:
        yield Step("prose", identity, said, status="continues" if goes_on else None)
        if not goes_on:
            yield Step("turn_end", identity)
    elif not goes_on:
        context["subagent"] = False  # it is said to the parent
        yield Step("report", identity, said)


def _call(identity: str, data: dict[str, Any], context: Context) -> Iterator[Step]:
    """A call that can fail waits in the context for its result."""
    call, tool, given = word(data.get("toolCallId")), word(data.get("toolName")), embedded(data.get("arguments"))
    path = word(given.get("path"))
    yield Step("observe", identity)  # the turn went on, so the prose before it was not the reply
    match tool:
        case _ if fields.is_private_note(tool, given):
            yield Step("private_note", identity)
        case _ if fields.is_show(tool):
            yield Step("show", identity, word(given.get("id")))
        case "grep" | "rg" | "glob" | "web_search":
            yield Step("observe", identity, f"searched for {word(given.get('pattern') or given.get('query'))}")
        case "task":
            yield Step("observe", identity, f"asked a subagent: {word(given.get('description'))}")
        case "view":
            _await(context, call, "observe", path)
        case "create" | "edit":
            _await(context, call, "edit", path)
        case "apply_patch":
            patch = word(data.get("arguments")) or word(given.get("input") or given.get("patch"))
            _await(context, call, "edit", "\n".join(fields.patched_paths(patch)))
        case "bash":
            _await(context, call, "command", word(given.get("command")))
        case "read_bash":
            _await(context, call, "shell", word(given.get("shellId")))
        case "sql" if "todos" in word(given.get("query")).lower() and not context["subagent"]:
            _await(context, call, "todos", word(given.get("query")))


def _await(context: Context, call: str, kind: str, subject: str) -> None:
    calls = [*mapping(context.get("calls")).items(), (call, [kind, subject[:_SUBJECT_CHARACTERS]])]
    context["calls"] = dict(calls[-_REMEMBERED_CALLS:])


def _result(identity: str, data: dict[str, Any], context: Context) -> Iterator[Step]:
    calls = mapping(context.get("calls"))
    kind, subject = calls.pop(word(data.get("toolCallId")), ("", ""))
    edited = tuple(word(edit.get("path")) for edit in mappings(data.get("fileEdits")))
    if kind == "command":
        yield _command(identity, subject, data, context)
    elif kind == "shell" and _exit_code(data) is not None and (running := calls.pop(f"shell {subject}", None)):
        yield _command(identity, running[1], data, context)
    elif edited:
        yield Step("edit", identity, paths=edited)
    elif not data.get("success"):
        return
    elif kind in ("edit", "observe"):
        yield Step(kind, identity, paths=tuple(subject.split("\n")))
    elif kind == "todos":
        from cairn.hosts import copilot_todos

        yield from copilot_todos.changes(subject, identity, context)


def _command(identity: str, command: str, data: dict[str, Any], context: Context) -> Step:
    """The call is a success whatever the command returned."""
    if not data.get("success"):
        error = mapping(data.get("error"))
        status = "denied" if error.get("code") in ("denied", "rejected") else "failed"
        return Step("command", identity, command, status=status, output=word(error.get("message")))
    output = word(mapping(data.get("result")).get("content"))
    state = re.search(_SHELL_STATE, output)
    exit_code = _exit_code(data)
    if state and state["shell"] and exit_code is None:
        _await(context, f"shell {state['shell']}", "running", command)  # `read_bash` will tell how it ended
    status = fields.command_status(exit_code)
    return Step("command", identity, command, status=status, output=output[: state.start()] if state else output)


def _exit_code(data: dict[str, Any]) -> int | None:
    """Older versions have it only in the text."""
    code = mapping(data.get("shellExecution")).get("exitCode")
    if isinstance(code, int):
        return code
    told = re.search(r"with exit code (-?\d{1,9})>\s*\Z", word(mapping(data.get("result")).get("content")))
    return int(told[1]) if told else None


def _response(identity: str, response: dict[str, Any]) -> Iterator[Step]:
    """What the person chose in a dialog."""
    if response.get("responseKind") == "exit_plan_mode":
        plan = word(response.get("planContent")).strip() or word(response.get("summary")).strip()
        if plan:
            yield Step("plan", identity, plan)
        if plan and response.get("approved"):
            yield Step("approval", identity)
        elif said := word(response.get("feedback")):
            yield Step("aside", identity, said, status="plan")
    elif response.get("responseKind") == "ask_user":
        form = fields.mapping_at(response, "requestedSchema", "properties")
        for name, answer in mapping(response.get("content")).items():
            field = mapping(form.get(name))
            asked = word(response.get("message"))
            if len(form) > 1:
                asked = f"{asked} {word(field.get('title')) or name}"
            said = str(answer).lower() if isinstance(answer, int | float) else answer
            yield from Question(name, asked, _options(field)).answered(f"{identity} {name}", said)


def _options(field: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    choice = mapping(field.get("items")) or field
    labels = choice.get("enum")
    if isinstance(labels, list):
        return tuple((word(label), "") for label in labels)
    offered = mappings(choice.get("oneOf") or choice.get("anyOf"))
    return tuple((word(option.get("const")), word(option.get("title"))) for option in offered)
