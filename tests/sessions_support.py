"""Claude Code sessions, written record by record as the host writes them."""

import itertools
import json
import time
from datetime import UTC, datetime

from support import SCRIPTS, decoded, forked

from cairn.hosts.claude import encode

QUESTION = {
    "question": "How do we round?",
    "options": [
        {"label": "Per line", "description": "simple"},
        {"label": "Once, at the end", "description": "matches the invoice"},
        {"label": "Never", "description": ""},
    ],
}


def refusal(words):
    """As Claude Code tells the model of one."""
    return "The user doesn't want to proceed with this tool use." + (words and f" Instead, the user said:\n{words}")


def stored(clone, *kinds):
    """The log's records, oldest first."""
    return [each for each in map(json.loads, clone.cairn("export").splitlines()) if each["kind"] in kinds]


def words(clone):
    """All that the person said, each with how it was said inside a turn."""
    return [(each.get("key"), each["text"]) for each in stored(clone, "request")]


def call_hook(clone, payload, *arguments, env=None):
    from cairn.hook.main import main

    given = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    argv = [str(SCRIPTS / "cairn-hook"), *(arguments or ["claude"])]
    result = decoded(forked(main, argv, clone.path, clone.env | (env or {}), given))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


class Session:
    def __init__(self, clone, name="s1", branch="main", days_ago=None, pid=None, start=None):
        self.clone, self.name, self.branch, self.pid = clone, name, branch, pid
        self.path = clone.home / ".claude/projects" / encode(str(clone.path)) / f"{name}.jsonl"
        self.common = {}  # fields of every record
        self._numbers = itertools.count()
        self._start = time.time() - days_ago * 86400 if days_ago else start

    def record(self, kind, content=None, stop=None, /, **more):
        number = next(self._numbers)
        moment = datetime.fromtimestamp(self._start + number if self._start else time.time(), UTC)
        record = {"type": kind, "uuid": f"{self.name}-{number}", "sessionId": self.name, "gitBranch": self.branch}
        record |= {"cwd": str(self.clone.path), "timestamp": moment.isoformat(), **self.common, **more}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "a", encoding="utf-8") as file:
            file.write(json.dumps(record | {"message": {"content": content, "stop_reason": stop}}) + "\n")
        return self

    def ask(self, words):
        return self.record("user", words)

    def say(self, words):
        return self.record("assistant", [{"type": "text", "text": words}], "tool_use")

    def reply(self, words):
        return self.record("assistant", [{"type": "text", "text": words}], "end_turn")

    def call(self, name, given):
        """Returns its id."""
        call = f"call-{self.name}-{next(self._numbers)}"
        self.record("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}], "tool_use")
        return call

    def result(self, call, output="", failed=False, **more):
        block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        return self.record("user", [block], **more)

    def tool(self, name, given, output="", failed=False, **more):
        return self.result(self.call(name, given), output, failed, **more)

    def types(self, words, **more):
        """While the agent works."""
        queued = {"type": "queued_command", "prompt": words, "commandMode": "prompt", "origin": {"kind": "human"}}
        return self.record("attachment", attachment=queued | more)

    def queues(self, operation, words=None, **more):
        return self.record("queue-operation", operation=operation, **more, **({"content": words} if words else {}))

    def workflow_agent(self):
        """One that a workflow of this session has started, and its journal."""
        agent = Session(self.clone, f"{self.name}-agent{next(self._numbers)}")
        agent.path = self.path.with_suffix("") / f"subagents/workflows/run/agent-{agent.name}.jsonl"
        agent.common = {"isSidechain": True, "sessionId": self.name}
        agent.ask("The subagent's orders")
        agent.path.with_name("journal.jsonl").write_text('{"type": "started"}\n' * 5)
        return agent

    def refuses(self, name, given, words, **more):
        return self.tool(name, given, refusal(words), failed=True, **more)

    def answers(self, answer, question=QUESTION, **more):
        result = {"questions": [question], "answers": {question["question"]: answer}, **more}
        return self.tool("AskUserQuestion", {"questions": [question]}, toolUseResult=result)

    def edit(self, path="cart.py"):
        return self.tool("Edit", {"file_path": str(self.clone.path / path), "new_string": "file content"})

    def shell(self, command, output="", failed=False):
        return self.tool("Bash", {"command": command}, output, failed)

    def todos(self, **statuses):
        return self.tool(
            "TodoWrite", {"todos": [{"content": text, "status": status} for text, status in statuses.items()]}
        )

    def read(self):
        return self.clone.json("capture", "session", self.path)

    def hook(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": self.name, "transcript_path": str(self.path)}
        env = {"CAIRN_HOST_PID": str(self.pid or "")}
        return call_hook(self.clone, payload | {"cwd": str(self.clone.path), **fields}, env=env)

    def start(self, source="startup"):
        """The context that the hook injects."""
        return json.loads(self.hook("SessionStart", source=source))["hookSpecificOutput"]["additionalContext"]
