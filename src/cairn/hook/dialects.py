"""How each host words a payload and wants its answer. The hook's caller waits, so this imports almost nothing."""

import os

Payload = dict[str, object]


def caller(named: str, payload: Payload) -> str | None:
    """The host that is really calling a hook line which names one. None if the call is to be ignored."""
    return named


def translated(agent: str, words: list[str], payload: Payload) -> Payload:
    """In Claude Code's words. `words` are the hook line's further arguments."""
    return payload


def directory(agent: str, payload: Payload) -> str:
    """The agent may have changed to another directory; the session belongs where it started."""
    started_in = os.environ.get("CLAUDE_PROJECT_DIR") if agent == "claude" else None
    for path in (started_in, payload.get("cwd")):
        if isinstance(path, str) and os.path.isdir(path):
            return path
    return "."


def answer(agent: str, hook: str, context: str) -> Payload:
    """A host takes one answer from a hook, under its own name for the event."""
    return {"hookSpecificOutput": {"hookEventName": hook, "additionalContext": context}}
