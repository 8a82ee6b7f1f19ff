"""Ids and times for a transcript whose records have neither.

A request is known by its words, so it is the same event whether a hook's payload or the transcript tells of it first.
"""

from cairn.hosts import fields
from cairn.hosts.contract import Context

# The keys in the context.
PROMPTS = "prompts"  # the digest and time of each that a hook announced, until the transcript has it
WRITTEN = "written"  # when the file last changed
IN_FILE, FROM_HOOKS = "requests in file", "requests from hooks"  # how often each wording has come

_MOST_PROMPTS = 10


def request_id(said: str, context: Context, source: str) -> str:
    """The same words may be typed again. Each source counts them by itself, so that the two agree."""
    counts = context.setdefault(source, {})
    words = _digest(said)
    counts[words] = counts.get(words, 0) + 1
    return f"{context.get('session')} {words} {counts[words]}"


def note_prompt(said: str, moment: int, context: Context) -> None:
    context[PROMPTS] = [*context.get(PROMPTS, []), [_digest(said), moment]][-_MOST_PROMPTS:]


def date_request(said: str, stated: int | None, context: Context) -> None:
    """By its hook, or else by the minute that it may state."""
    prompts = context.get(PROMPTS, [])
    digests = [words for words, _ in prompts]
    context["is live"] = _digest(said) in digests
    if context["is live"]:
        position = digests.index(_digest(said))
        context["time"] = prompts[position][1]
        context[PROMPTS] = prompts[position + 1 :]
    elif moment := stated or context.get("time") or context.get(WRITTEN):
        context["time"] = max(moment, context.get("time", 0))


def date_work(context: Context) -> None:
    """Only of the latest turn is it known that the file's last change belongs to it."""
    if context.get("is live") and not context.get(PROMPTS):
        context["time"] = max(context["time"], context.get(WRITTEN, 0))


def _digest(said: str) -> str:
    return fields.digest(" ".join(said.split()))
