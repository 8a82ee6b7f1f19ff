"""What the person says inside a turn of Claude Code's. None of it is a `user` record with text."""

import re
from collections.abc import Iterator
from typing import Any

from cairn.hosts import fields, questions
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import mapping, mapping_at, prose, word
from cairn.hosts.questions import Question

_MOST_QUEUED = 20
_QUEUED_CHARACTERS = 16_000
_REFUSED = "The user doesn't want to"
_WORDS_FOLLOW = "the user said:"
_HOSTS_POSTSCRIPT = "\n\nNote: The user's next message"
_NOTHING_CHOSEN = "(notes only)"


def from_attachment(record: dict[str, Any], context: Context) -> Iterator[Step]:
    """It is dated when it was typed, before the records ahead of it, so it takes the time of the last of those."""
    attachment = mapping(record.get("attachment"))
    identity = word(record.get("uuid"))
    is_prompt = attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
    is_persons = mapping(attachment.get("origin")).get("kind", "human") == "human" and not attachment.get("isMeta")
    if not identity or not is_prompt or not is_persons or record.get("isSidechain"):
        return
    yield Step("aside", identity, prose(attachment.get("prompt")), status="typed")


def from_queue(record: dict[str, Any], context: Context) -> Iterator[Step]:
    """Versions that write no attachment show only that a message left the queue without becoming a prompt."""
    queue = context.setdefault("queue", [])
    said = prose(record.get("content"))[:_QUEUED_CHARACTERS]
    operation = record.get("operation")
    if operation == "enqueue":
        context["queue"] = [*queue, [word(record.get("timestamp")), said]][-_MOST_QUEUED:]
    elif operation == "popAll":  # taken back to be edited
        queue.clear()
    elif operation in ("dequeue", "remove") and queue:
        named = [entry for entry in queue if entry[1] == said]
        typed_at, said = entry = (named or queue)[0]
        queue.remove(entry)
        context["dequeued"] = operation == "dequeue"
        # Versions that give a reason write the attachment, which also says who spoke. Notices open with a tag or JSON.
        if operation == "remove" and "reason" not in record and not said.lstrip().startswith(("<", "{")):
            identity = f"queued {typed_at} {word(record.get('sessionId'))}"
            yield Step("aside", identity, said, status="typed", key="queue")


def note_prompt(context: Context) -> None:
    """One that did not come from the queue found it empty. So what seems to wait there was lost with its process."""
    if not context.pop("dequeued", False):
        context.pop("queue", None)


def from_result(
    kind: str, subject: str, block: dict[str, Any], record: dict[str, Any], context: Context
) -> Iterator[Step]:
    """`kind` and `subject` are what was remembered of the call."""
    identity = word(block.get("tool_use_id"))
    asked = questions.take(context, identity)
    if mapping(record.get("permissionDecision")).get("source") == "hook":
        return
    if block.get("is_error"):
        said = _reason_for_refusing(block, record)
        # The host words a refusal itself for someone who would rather talk than choose.
        is_the_hosts = bool(asked) and said.startswith("The user ")
        # Calls that were made together are refused together, each with the same words.
        if said and not is_the_hosts and context.get("refusal") != fields.digest(said):
            context["refusal"] = fields.digest(said)
            yield _refusal(identity, said, kind, subject)
    elif kind == "plan":
        yield from _approval(identity, subject, block, record)
    else:
        yield from _answers(identity, asked, block, record)


def _reason_for_refusing(block: dict[str, Any], record: dict[str, Any]) -> str:
    """Before `userFeedback` the words were only in the error. A command's own output may hold the same phrase."""
    output = prose(block.get("content"))
    if feedback := word(record.get("userFeedback")):
        return feedback.strip()
    if output.startswith(_REFUSED):
        return output.partition(_WORDS_FOLLOW)[2].partition(_HOSTS_POSTSCRIPT)[0].strip()
    # An interface that is built on the SDK passes the words on bare.
    is_refused = mapping(record.get("permissionDecision")).get("source") == "user_reject"
    return output.strip() if is_refused and record.get("holdsPersonsWords") else ""


def _refusal(identity: str, said: str, kind: str, subject: str) -> Step:
    if kind == "plan":
        return Step("aside", identity, said, status="plan")
    if kind == "edit":
        return Step("aside", identity, said, status="refusal", paths=(subject,))
    return Step("aside", identity, said, status="refusal", about=subject if kind == "command" else "")


def _approval(identity: str, proposed: str, block: dict[str, Any], record: dict[str, Any]) -> Iterator[Step]:
    """`proposed` is the digest of the plan in the call. Where the plan is kept in a file, only the result has it."""
    result = mapping(record.get("toolUseResult"))
    quoted = re.search(r"(?ms)^## Approved Plan[^\n]*\n(.*)", prose(block.get("content")))
    plan = word(result.get("plan")) or (quoted[1] if quoted else "")
    if plan.strip() and fields.digest(plan.strip()) != proposed:
        if proposed:
            identity += " edited"
        yield Step("plan", identity, plan)
    if plan.strip() or proposed:
        yield Step("approval", identity)


def _answers(identity: str, asked: list[Question], block: dict[str, Any], record: dict[str, Any]) -> Iterator[Step]:
    result = mapping(record.get("toolUseResult"))
    answers = mapping(result.get("answers")) or _answers_in(prose(block.get("content")), asked)
    # The result's copy of the questions has not been masked, so its words still match those of the answers.
    for number, question in enumerate((questions.listed(result.get("questions")) or asked) if asked else ()):
        answer = answers.get(question.text)
        notes = word(mapping_at(result, "annotations", question.text).get("notes"))
        yield from question.answered(f"{identity} {number}", "" if answer == _NOTHING_CHOSEN else answer, notes)


def _answers_in(output: str, asked: list[Question]) -> dict[str, str]:
    """From `"Q"="A", "Q"="A". You can now continue`. Nothing is escaped, so the questions mark where answers end."""
    answers = {}
    rest = output.rpartition(". You can now continue")[0]
    for question in reversed(asked):
        before, found, after = rest.rpartition(f'"{question.text}"="')
        if found:
            answers[question.text] = after.removesuffix(", ").removesuffix('"')
            rest = before
    return answers
