"""Claude Code sessions, written record by record as the host writes them."""

import itertools
import json
import time
from datetime import UTC, datetime

from support import SCRIPTS, decoded, forked

from cairn.hosts.claude import encode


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
        self._numbers = itertools.count()
        self._start = time.time() - days_ago * 86400 if days_ago else start

    def record(self, kind, content=None, stop=None, **more):
        number = next(self._numbers)
        moment = datetime.fromtimestamp(self._start + number if self._start else time.time(), UTC)
        record = {"type": kind, "uuid": f"{self.name}-{number}", "sessionId": self.name, "gitBranch": self.branch}
        record |= {"cwd": str(self.clone.path), "timestamp": moment.isoformat(), **more}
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

    def tool(self, name, given, output="", failed=False):
        call = f"call-{self.name}-{next(self._numbers)}"
        self.record("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}], "tool_use")
        return self.record(
            "user", [{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}]
        )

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
