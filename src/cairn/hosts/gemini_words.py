"""Which of Gemini CLI's `user` records are the person's, and what they say through its dialogs."""

import os
import re
from collections.abc import Iterator
from typing import Any

from cairn.hosts import fields, questions
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import embedded, mapping, mappings, word

_HOSTS_OPENINGS = ("System: Please continue", "<state_snapshot>", "Background execution update:")
_STEERING = r"(?s)User steering update:\n<user_input>\n(.*)\n</user_input>"
_HOOKS_TEXT = r"<hook_context>[^<]*</hook_context>"
# Only a headless run puts the text of its SessionStart hooks in front of the prompt.
_HEADLESS_PROMPT = _HOOKS_TEXT + r"\n\n\S"
_PLAN_CHARACTERS = 16_000


def from_user(record: dict[str, Any], identity: str, context: Context) -> Iterator[Step]:
    sent = _texts(record["content"])
    # `displayContent` is what was typed, before `@file` was expanded.
    shown = record.get("displayContent") or record["content"]
    steering = re.match(_STEERING, sent[0])
    if _has_results(record["content"]):
        if steering:
            yield Step("aside", identity, steering[1], status="typed")
        return
    asked = "\n".join(_texts(shown)).partition("--- Content from referenced files ---")[0].strip()
    if _has_results(shown) or not asked or asked.startswith(_HOSTS_OPENINGS):
        return
    if re.fullmatch(_HOOKS_TEXT, asked):  # the interface records that of SessionStart by itself
        note_new_process(context)
        return
    if _is_a_hooks(asked, sent[0], context):
        yield Step("turn_end", identity, status="hook")
        return
    context["prompt"] = [fields.digest(asked), fields.digest(sent[0])]
    context["headless"] = bool(re.match(_HEADLESS_PROMPT, asked))
    yield Step("request", identity, steering[1] if steering else asked)


def _is_a_hooks(asked: str, sent: str, context: Context) -> bool:
    """A hook that blocks a turn's end has its reason sent as the person's, and the record has no mark of that."""
    if context.get("headless") and not re.match(_HEADLESS_PROMPT, asked):
        return True  # a headless process takes one prompt
    # The record shows the prompt again, and sends something else. So may a custom command that is run twice.
    last_asked, last_sent = context.get("prompt", ("", ""))
    return fields.digest(asked) == last_asked and fields.digest(sent) != last_sent and not asked.startswith("/")


def note_new_process(context: Context) -> None:
    context.pop("headless", None)
    context.pop("prompt", None)


def _texts(content: object) -> list[str]:
    """Never empty."""
    return [word(part.get("text")) for part in mappings(content) if not part.get("thought")] or [word(content)]


def _has_results(content: object) -> bool:
    return any("functionResponse" in part for part in mappings(content))


def from_call(tool: object, given: dict[str, Any], output: str, identity: str, context: Context) -> Iterator[Step]:
    """Of a call that succeeded."""
    if tool == "ask_user":
        answers = mapping(embedded(output).get("answers"))
        for number, question in enumerate(questions.listed(given.get("questions"))):
            yield from question.answered(f"{identity} {number}", answers.get(str(number)))
    elif tool == "exit_plan_mode":
        yield from _verdict(word(given.get("plan_filename") or given.get("plan_path")), output, identity, context)
    elif tool in ("write_file", "replace"):
        _follow_draft(given, output, context)


def _follow_draft(edit: dict[str, Any], output: str, context: Context) -> None:
    """A plan is put forward by its file's name, and the file may have changed since. So its edits are followed."""
    name = os.path.basename(word(edit.get("file_path")))
    if not name.endswith(".md") or f"/plans/{name}" not in output:  # the call itself may give only the name
        return
    last_name, plan = context.get("draft", ("", ""))
    if "content" in edit:
        context["draft"] = [name, word(edit["content"])[:_PLAN_CHARACTERS]]
    elif name == last_name and (old := word(edit.get("old_string"))):
        context["draft"] = [name, plan.replace(old, word(edit.get("new_string")), 1)[:_PLAN_CHARACTERS]]


def _verdict(file: str, output: str, identity: str, context: Context) -> Iterator[Step]:
    name, plan = context.get("draft", ("", ""))
    if plan.strip() and name == os.path.basename(file):
        yield Step("plan", identity, plan)
        # With nobody there, the host approves a plan itself.
        if output.startswith("Plan approved") and not context.get("headless"):
            yield Step("approval", identity)
    if refused := re.match(r"(?s)Plan rejected\. User feedback: (.*)\n\nThe plan is stored at", output):
        yield Step("aside", identity, refused[1], status="plan")
