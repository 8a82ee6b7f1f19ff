"""The person's answers to Codex's questions, and their approval of its plans."""

import json
import re
from collections.abc import Iterator

from cairn.hosts import questions
from cairn.hosts.contract import Context, Step
from cairn.hosts.fields import embedded, mapping_at, mappings, prose, word
from cairn.hosts.questions import Question

ASKING_TOOLS = ("request_user_input", "request_user_input_async")
# What the interface sends when a plan is accepted.
_APPROVALS = ("implement the plan.", "please implement this plan")
_NOTE = "user_note: "
_NOTHING_CHOSEN = "None of the above"
_LATE_ANSWERS = r"(?s)<send_user_message_question_reply>(.*)</send_user_message_question_reply>"


def from_result(identity: str, call: str, result: object, context: Context) -> Iterator[Step]:
    """A call that does not wait has no answers in its result, so its questions stay for the message that has them."""
    answers = mapping_at(embedded(prose(result) or result), "answers")
    if not answers:
        return
    for number, question in enumerate(questions.take(context, call)):
        given = mapping_at(answers, question.name).get("answers")
        entries = [word(entry) for entry in given] if isinstance(given, list) else []
        notes = "\n".join(entry.removeprefix(_NOTE) for entry in entries if entry.startswith(_NOTE))
        chosen = [entry for entry in entries if not entry.startswith(_NOTE)]
        if notes and chosen == [_NOTHING_CHOSEN]:
            chosen = []
        yield from question.answered(f"{identity} {number}", chosen, notes)


def from_message(request: Step, context: Context) -> Iterator[Step]:
    """A message in the person's role, as what it is: a request, words inside a turn, answers, or an approval."""
    is_inside_turn = context.get("running") == "asked"
    if "running" in context:
        context["running"] = "asked"
    plan = word(context.pop("plan", None))
    if plan and request.text.lower().startswith(_APPROVALS):
        yield Step("approval", plan)
    answers = list(_late_answers(request, context))
    if answers and is_inside_turn:
        yield answers[0]._replace(kind="request", id=request.id, status="answer")
        yield from answers[1:]
    elif answers:
        yield request._replace(text="\n".join(f"{answer.about} → {answer.text}" for answer in answers))
    else:
        yield request._replace(status="typed" if is_inside_turn else None)


def _late_answers(message: Step, context: Context) -> Iterator[Step]:
    wrapped = re.fullmatch(_LATE_ANSWERS, message.text)
    if not wrapped:
        return
    try:
        rows = mappings(json.loads(wrapped[1]))
    except (ValueError, RecursionError):
        return
    for number, row in enumerate(rows):
        text = word(row.get("question"))
        question = questions.worded(context, text) or Question(text, text)
        yield from question.answered(f"{message.id} {number}", row.get("answer"))
