"""A stand-in for Claude Code. It writes a transcript as the host does, and runs whatever hooks the clone has."""

import json
import shlex
import uuid
from datetime import UTC, datetime
from pathlib import Path

from cairn.demo.people import Person
from cairn.hosts import claude


def memory_directory(person: Person) -> Path:
    return person.home / ".claude" / "projects" / claude.encode(str(person.clone)) / "memory"


class Agent:
    """One session."""

    def __init__(self, person: Person) -> None:
        self._person = person
        self._session = str(uuid.uuid4())
        self._branch = person.run("git branch --show-current").strip()
        self._transcript = memory_directory(person).with_name(f"{self._session}.jsonl")
        self._transcript.parent.mkdir(parents=True, exist_ok=True)

    def start(self) -> str:
        """Returns what the hooks told the agent."""
        return self._fire("SessionStart", source="startup")

    def hear(self, prompt: str) -> str:
        """Returns what the hooks told the agent."""
        told = self._fire("UserPromptSubmit", prompt=prompt)
        self._record("user", prompt)
        return told

    def reply(self, words: str) -> None:
        self._record("assistant", [{"type": "text", "text": words}], stop_reason="end_turn")
        self._fire("Stop", last_assistant_message=words)

    def end(self) -> None:
        self._fire("SessionEnd", reason="prompt_input_exit")

    def ask(self, question: str, options: dict[str, str], answer: str) -> None:
        offered = [{"label": label, "description": description} for label, description in options.items()]
        asked = {"questions": [{"question": question, "options": offered}]}
        self._result(self._call("AskUserQuestion", asked), "", asked | {"answers": {question: answer}})

    def list_tasks(self, statuses: dict[str, str]) -> None:
        tasks = [{"content": task, "status": status} for task, status in statuses.items()]
        self._result(self._call("TodoWrite", {"todos": tasks}), "")

    def write(self, path: Path, content: str) -> None:
        call = self._call("Write", {"file_path": str(path), "content": content})
        path.write_text(content, encoding="utf-8")
        self._result(call, "")

    def run(self, command: str) -> None:
        call = self._call("Bash", {"command": command})
        self._result(call, self._person.run(command))

    def _call(self, tool: str, arguments: object) -> str:
        call = uuid.uuid4().hex
        self._record("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}], "tool_use")
        return call

    def _result(self, call: str, printed: str, details: object = None) -> None:
        self._record("user", [{"type": "tool_result", "tool_use_id": call, "content": printed}], details=details)

    def _record(self, speaker: str, content: object, stop_reason: str | None = None, details: object = None) -> None:
        record = {
            "type": speaker,
            "uuid": str(uuid.uuid4()),
            "sessionId": self._session,
            "gitBranch": self._branch,
            "cwd": str(self._person.clone),
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"content": content, "stop_reason": stop_reason},
            "toolUseResult": details,
        }
        with self._transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def _fire(self, event: str, **fields: str) -> str:
        settings = self._person.clone / ".claude" / "settings.local.json"
        if not settings.exists():
            return ""
        place = {"transcript_path": str(self._transcript), "cwd": str(self._person.clone)}
        payload = json.dumps({"hook_event_name": event, "session_id": self._session, **place, **fields})
        line = json.loads(settings.read_bytes())["hooks"][event][0]["hooks"][0]["command"]
        answer = self._person.run(shlex.join(["sh", "-c", line]), stdin=payload)
        return str(json.loads(answer)["hookSpecificOutput"]["additionalContext"]) if answer.strip() else ""
