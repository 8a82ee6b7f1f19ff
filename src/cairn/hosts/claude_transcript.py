"""The records of a Claude Code transcript, as steps."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.hosts import claude_reports, claude_words, fields, questions
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import mapping, mapping_at, mappings, prose, task_status, word

_COMMAND_CHARACTERS = 8000
_REMEMBERED_CALLS = 50
_REFUSAL_CHARACTERS = 300


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def read(record: dict[str, Any], context: Context) -> list[Step] | None:
    # Other records repeat the prompts under `message`, so the type alone decides.
    kind = record.get("type")
    identity = word(record.get("uuid"))
    if kind not in ("user", "assistant", "system") or not identity:
        steps = list(_without_message(record, context))
        if not steps or "time" not in context:  # they take the time of the last message
            return None
        context["subagent"] = False
        return steps
    branch = None if record.get("gitBranch") == "HEAD" else record.get("gitBranch")
    fields.note(
        context, time=record.get("timestamp"), cwd=record.get("cwd"), session=record.get("sessionId"), branch=branch
    )
    context["subagent"] = bool(record.get("isSidechain"))
    context["headless"] = word(record.get("entrypoint")).startswith("sdk-")
    if kind == "system":
        return _system(record, identity)
    message = mapping(record.get("message"))
    if kind == "user":
        return _user(record, message.get("content"), identity, context)
    context.pop("refusal", None)
    steps = _assistant(record, message, identity, context)
    if context["subagent"]:
        steps += claude_reports.from_subagent(record, message, context)
    return steps


def _without_message(record: dict[str, Any], context: Context) -> Iterator[Step]:
    match record.get("type"):
        case "attachment":
            yield from claude_words.from_attachment(record, context)
            if not record.get("isSidechain"):
                yield from claude_reports.from_notification(prose(mapping(record.get("attachment")).get("prompt")))
        case "queue-operation":
            yield from claude_words.from_queue(record, context)
        case "pr-link":
            yield from _pull_request(record, context)


def _pull_request(record: dict[str, Any], context: Context) -> Iterator[Step]:
    number = str(record.get("prNumber"))
    # The link may be written before the result of the command that opened it, which then tells of it.
    is_opening = any("pr create" in subject for _, subject in mapping(context.get("calls")).values())
    if re.fullmatch(r"[1-9][0-9]{0,8}", number) and not is_opening:
        yield Step("pull_request", f"{word(record.get('sessionId'))} pull {number}", key=number)


def _system(record: dict[str, Any], identity: str) -> list[Step]:
    subtype = record.get("subtype")
    if subtype in ("stop_hook_summary", "turn_duration"):
        return [Step("turn_end", identity)]
    if subtype == "away_summary" or mapping(record.get("commandRun")).get("command") == "recap":
        recap = re.sub(r"</?local-command-stdout>|\s*\([^()]*/config[^()]*\)\s*$", "", word(record.get("content")))
        return [Step("summary", identity, recap, status="recap")]
    return []


def _user(record: dict[str, Any], content: object, identity: str, context: Context) -> list[Step]:
    steps: list[Step] = []
    has_results = False
    for block in mappings(content):
        if block.get("type") == "tool_result":
            steps += _result(block, record, context)
            has_results = True
    said = prose(content)
    spoken = _spoken(record, said, identity)
    if not has_results and any(step.kind == "request" for step in spoken):
        claude_words.note_prompt(context)
    return steps + spoken + claude_reports.from_user(record, said, context)


def _spoken(record: dict[str, Any], said: str, identity: str) -> list[Step]:
    if record.get("isCompactSummary"):
        *_, summary = re.split(r"^Summary:\s*", said, flags=re.MULTILINE)
        return [Step("summary", identity, summary, status="compaction")]
    if not said or record.get("isMeta") or record.get("promptSource") == "system":
        return []
    if re.match(r"\w+ hook feedback:\n", said):  # older versions do not mark it
        return []
    if said.startswith("[Request interrupted by user"):
        return [Step("interrupt", identity)]
    return [Step("request", identity, said)]


def _assistant(record: dict[str, Any], message: dict[str, Any], identity: str, context: Context) -> list[Step]:
    if record.get("isApiErrorMessage"):
        return [Step("turn_end", identity, status="failed")]
    if message.get("model") == "<synthetic>":
        return []
    content = message.get("content")
    stop = message.get("stop_reason")
    said = prose(content)
    steps = [Step("prose", identity, said, status="continues" if stop == "tool_use" else None)] if said else []
    for block in mappings(content):
        if block.get("type") == "tool_use":
            steps += _call(word(block.get("id")), word(block.get("name")), mapping(block.get("input")), context)
    if said and stop == "end_turn":
        steps.append(Step("turn_end", identity))
    return steps


def _call(identity: str, tool: str, given: dict[str, Any], context: Context) -> Iterator[Step]:
    """A call that can fail waits in the context for its result."""
    path = word(given.get("file_path") or given.get("notebook_path"))
    waiting: list[str] | None = None
    match tool:
        case _ if fields.is_private_note(tool, given):
            yield Step("private_note", identity)
        case _ if fields.is_show(tool):
            yield Step("show", identity, word(given.get("id")))
        case "Read":
            yield Step("observe", identity, paths=(path,))
        case "Grep" | "Glob" | "WebSearch":
            yield Step("observe", identity, f"searched for {word(given.get('pattern') or given.get('query'))}")
        case "Task" | "Agent":
            yield Step("observe", identity, f"asked a subagent: {word(given.get('description'))}")
        case "ExitPlanMode":
            plan = word(given.get("plan")).strip()
            yield Step("plan", identity, plan)
            waiting = ["plan", fields.digest(plan) if plan else ""]
        case "AskUserQuestion":
            questions.remember(context, identity, questions.listed(given.get("questions")))
        case "TodoWrite":
            yield Step("task_list", identity, tasks=fields.tasks(given.get("todos"), "content"))
        case "TaskUpdate" if "status" in given or "subject" in given:
            status = task_status(given["status"]) if "status" in given else None
            yield Step("task", identity, word(given.get("subject")), key=str(given.get("taskId")), status=status)
        case "Edit" | "MultiEdit" | "Write" | "NotebookEdit":
            waiting = ["edit", path]
        case "Bash":
            waiting = ["command", word(given.get("command"))[:_COMMAND_CHARACTERS]]
        case "TaskCreate":
            waiting = ["task", word(given.get("subject"))]
        case claude_reports.STRUCTURED_TOOL if context.get("subagent"):
            waiting = ["report", claude_reports.structured(given)]
    # An empty step says that the turn went on, so the prose before it was not the reply.
    yield Step("observe", identity)
    if waiting:
        calls = [*mapping(context.get("calls")).items(), (identity, waiting)]
        context["calls"] = dict(calls[-_REMEMBERED_CALLS:])


def _result(block: dict[str, Any], record: dict[str, Any], context: Context) -> list[Step]:
    kind, subject = mapping(context.get("calls")).pop(word(block.get("tool_use_id")), ("", ""))
    return [*_outcome(kind, subject, block, record), *claude_words.from_result(kind, subject, block, record, context)]


def _outcome(kind: str, subject: str, block: dict[str, Any], record: dict[str, Any]) -> list[Step]:
    identity = word(block.get("tool_use_id"))
    failed = bool(block.get("is_error"))
    if kind == "command":
        output = prose(block.get("content"))
        return [Step("command", identity, subject, status=_failure(output) if failed else "ok", output=output)]
    if kind == "edit" and not failed:
        # The user's own instructions, for all projects.
        is_personal = subject.endswith("CLAUDE.md") and subject == str(home() / "CLAUDE.md")
        return [Step("private_note" if is_personal else "edit", identity, paths=(subject,))]
    if kind == "report" and not failed:
        return [Step("report", identity, subject)]
    if kind == "task" and not failed:
        return [Step("task", identity, subject, key=_task_number(block, record) or identity, status="open")]
    return []


def _failure(output: str) -> str:
    """Whether a command that ended in an error ran and failed, or was denied."""
    if re.match(r"(Error: )?Exit code|Command timed", output):
        return "failed"
    refusal = r"doesn't want to|[Pp]ermission (to|for)|approval|interrupted by user|hook"
    return "denied" if re.search(refusal, output[:_REFUSAL_CHARACTERS]) else "failed"


def _task_number(block: dict[str, Any], record: dict[str, Any]) -> str | None:
    if number := mapping_at(record, "toolUseResult", "task").get("id"):
        return str(number)
    mentioned = re.search(r"#(\w+)", prose(block.get("content")))
    return mentioned[1] if mentioned else None
