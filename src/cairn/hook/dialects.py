"""How each host words a payload and wants its answer. The hook's caller waits, so this imports almost nothing."""

import os

from cairn.base import host_homes

Payload = dict[str, object]

# Other hosts' names for the events, in Claude Code's.
_EVENTS = {
    "sessionStart": "SessionStart",
    "userPromptSubmitted": "UserPromptSubmit",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "agentStop": "Stop",
    "stop": "Stop",
    "afterAgentResponse": "Stop",  # only this one of Cursor's has the reply
    "sessionEnd": "SessionEnd",
}
_COPILOTS_OWN_PROMPT = "You have not yet marked the task as complete"


def caller(named: str, payload: Payload) -> str | None:
    """The host that is really calling a hook line which names one. None if the call is to be ignored.

    Hosts run each other's hook files. They also start each other and so inherit variables, which therefore come last.
    """
    transcript = _text(payload, "transcript_path", "transcriptPath")
    folder, file = os.path.split(transcript)
    if "cursor_version" in payload or "workspace_roots" in payload:
        return "cursor" if _cursors_project(payload) else None
    if folder.endswith("copilot-chat/transcripts"):
        return None  # Copilot in VS Code, whose sessions cairn does not read
    if "sessionId" in payload or file == "events.jsonl":
        return "copilot"
    if file.startswith("rollout-"):
        return "codex"
    if file.startswith("session-") and folder.endswith("/chats"):
        return "gemini"
    if named != "claude" or "transcript_path" in payload:  # Claude Code always names one
        return named
    if "timestamp" in payload or os.environ.get("COPILOT_CLI"):
        return "copilot"
    return "cursor" if os.environ.get("CURSOR_VERSION") else named


def translated(agent: str, words: list[str], payload: Payload) -> Payload:
    """In Claude Code's words. `words` are the hook line's further arguments."""
    if agent == "copilot":
        return {**payload, **_from_copilot(words, payload)}
    if agent == "cursor":
        return {**payload, **_from_cursor(payload)}
    return payload


def _from_copilot(words: list[str], payload: Payload) -> Payload:
    event = _text(payload, "hook_event_name") or "".join(words[:1])
    if event == "subagentStart" or (not event and "agentName" in payload):  # even Claude Code's line gets no name
        event = "SubagentStart"
    session = _text(payload, "session_id", "sessionId")
    transcript = _text(payload, "transcript_path", "transcriptPath")
    if not transcript and _is_file_name(session):
        transcript = os.path.join(host_homes.copilot(), "session-state", session, "events.jsonl")
    return {
        "hook_event_name": _EVENTS.get(event, event),
        "session_id": session,
        "transcript_path": transcript,
        "agent_id": _text(payload, "agent_id", "agentId"),
        "prompt": _typed_in_copilot(_text(payload, "prompt")),
    }


def _typed_in_copilot(prompt: str) -> str:
    """Autopilot prompts itself, and plan mode puts instructions before the request."""
    if prompt.startswith(_COPILOTS_OWN_PROMPT):
        return ""
    return prompt.split("My request:", 1)[-1].strip() if prompt.startswith("[[PLAN]]") else prompt


def _from_cursor(payload: Payload) -> Payload:
    event = _text(payload, "hook_event_name")
    session = _text(payload, "conversation_id", "session_id")
    project = _cursors_project(payload)
    return {
        "hook_event_name": _EVENTS.get(event, event),
        "session_id": session,
        "cwd": project,
        "transcript_path": _text(payload, "transcript_path") or _cursors_transcript(project, session),
        "last_assistant_message": _text(payload, "text"),
    }


def _cursors_project(payload: Payload) -> str:
    """Empty in a window with no folder. A user-level hook runs in Cursor's own directory, which is no project."""
    return next(filter(os.path.isdir, (*_workspace_roots(payload), os.environ.get("CURSOR_PROJECT_DIR", ""))), "")


def _workspace_roots(payload: Payload) -> list[str]:
    roots = payload.get("workspace_roots")
    return [root for root in roots if isinstance(root, str)] if isinstance(roots, list) else []


def _cursors_transcript(project: str, session: str) -> str:
    """Its command-line agent keeps one without naming it."""
    if not _is_file_name(session):
        return ""
    folder = host_homes.cursor_transcripts(project)
    flat = os.path.join(folder, f"{session}.jsonl")
    return flat if os.path.exists(flat) else os.path.join(folder, session, f"{session}.jsonl")


def _text(payload: Payload, *names: str) -> str:
    """Under the first of the names that has one."""
    return next((value for value in map(payload.get, names) if value and isinstance(value, str)), "")


def _is_file_name(session: str) -> bool:
    return session.replace("-", "").replace("_", "").isalnum()


def directory(agent: str, payload: Payload) -> str:
    """The agent may have changed to another directory; the session belongs where it started."""
    started_in = os.environ.get("CLAUDE_PROJECT_DIR") if agent == "claude" else None
    for path in (started_in, payload.get("cwd")):
        if isinstance(path, str) and os.path.isdir(path):
            return path
    return "."


def folders_beside(directory: str, payload: Payload) -> tuple[str, ...]:
    """A Cursor chat works in all the folders of its workspace."""
    return tuple(root for root in _workspace_roots(payload) if root and root != directory)


def answer(agent: str, hook: str, context: str) -> Payload:
    """A host takes one answer from a hook, under its own name for the event."""
    if agent == "copilot":
        return {"additionalContext": context}
    if agent == "cursor":
        goes_on: Payload = {"continue": True} if hook == "UserPromptSubmit" else {}
        return {**goes_on, "additional_context": context}
    return {"hookSpecificOutput": {"hookEventName": hook, "additionalContext": context}}
