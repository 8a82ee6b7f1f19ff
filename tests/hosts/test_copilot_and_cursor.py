"""Cursor as its documentation describes it, Copilot CLI's dialogs and late writing, and who is taken for whom."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hooks_support import statuses
from sessions_support import Session, call_hook, stored, words

from cairn import hosts
from cairn.clone import spool
from cairn.hook import dialects
from cairn.hosts import copilot_todos
from cairn.hosts.contract import Wiring

pytestmark = pytest.mark.slow

GOAL = "Ship the autumn discounts"
ASKED = "Make the cart total count each item's quantity"
TURN_ENDED = '{"type":"turn_ended","status":"success"}\n'


def told(clone, *kinds):
    return [each["text"] for each in stored(clone, *kinds)]


class Chat:
    def __init__(self, clone, name="c1", line="cursor"):
        self.clone, self.name, self.line = clone, name, line
        project = "-".join("".join(each if each.isalnum() else " " for each in str(clone.path)).split())
        self.path = clone.home / ".cursor/projects" / project / f"agent-transcripts/{name}/{name}.jsonl"

    def payload(self, event, **more):
        place = {"workspace_roots": [str(self.clone.path)], "transcript_path": None, "cursor_version": "3.20.17"}
        return {"conversation_id": self.name, "generation_id": "g", "hook_event_name": event, **place, **more}

    def hook(self, event, **more):
        """From where a user-level hook runs."""
        return json.loads(call_hook(self.clone.at(self.clone.home), self.payload(event, **more), self.line) or "{}")

    def write(self, asked, reply, stamp=""):
        """A turn, which takes the place of the last one's end."""
        edit = {"type": "tool_use", "name": "StrReplace", "input": {"path": str(self.clone.path / "cart.py")}}
        turn = [
            ("user", [{"type": "text", "text": f"{stamp}<rules>Be brief</rules><user_query>\n{asked}\n</user_query>"}]),
            ("assistant", [{"type": "text", "text": "First the cart.\n\n[REDACTED]"}, edit]),
            ("assistant", [{"type": "text", "text": reply}]),
        ]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        earlier = self.path.read_text().removesuffix(TURN_ENDED) if self.path.exists() else ""
        lines = (json.dumps({"role": role, "message": {"content": content}}) + "\n" for role, content in turn)
        self.path.write_text(earlier + "".join(lines) + TURN_ENDED)

    def turn(self, asked, reply, on_disk=True):
        answer = self.hook("beforeSubmitPrompt", prompt=asked)
        if on_disk:
            self.write(asked, reply)
        self.hook("afterAgentResponse", text=reply)
        self.hook("stop", status="completed")
        return answer


@pytest.mark.parametrize("line", ["cursor", "claude"])
def test_cursor_is_recorded_once_from_payloads_and_a_transcript_that_comes_later(dev, line):
    dev.cairn("hook", "setup", "--agent", line)
    dev.note("goal", GOAL)
    chat = Chat(dev, line=line)
    assert GOAL in chat.hook("sessionStart")["additional_context"]
    turns = [(ASKED, "Counted."), ("yes", "Once."), ("yes", "Twice.")]
    for turn in turns[:2]:
        assert chat.turn(*turn, on_disk=False) == {}
    assert told(dev, "request", "reply") == [ASKED, "Counted.", "yes", "Once."]

    for turn in turns[:2]:
        chat.write(*turn)
    chat.turn(*turns[2])
    reminded = chat.hook("beforeSubmitPrompt", prompt="Thanks")
    chat.hook("sessionEnd", reason="completed")

    assert reminded["continue"] is True and "cairn-reminder" in reminded["additional_context"]
    assert dev.json("capture", "session", "--all")["events"] == 0
    assert told(dev, "request", "reply") == [said for turn in turns for said in turn]
    assert told(dev, "think", "act") == ["First the cart.", "edited cart.py"] * 3
    assert [(each["agent"], each["id"]) for each in dev.json("recall", "sessions")] == [("cursor", "c1")]
    assert not (dev.state_dir / spool.PROBLEMS).exists()


def test_cursors_past_chats_count_but_not_their_turns_without_hooks_or_in_a_pause(dev):
    chat = Chat(dev)
    chat.write(ASKED, "Counted.", "<timestamp>Monday, Aug 24, 2020, 3:01 PM (UTC-5)</timestamp>")
    dev.cairn("init")
    assert stored(dev, "request")[0]["time"].startswith("2020-08-24T20:01")

    chat.write("unheard", "unheard")
    chat.turn("Round them", "Rounded.")
    dev.cairn("pause")
    chat.turn("paused", "paused")
    dev.cairn("unpause")
    chat.turn("Add the tax", "Added.")

    assert told(dev, "request", "reply") == [ASKED, "Counted.", "Round them", "Rounded.", "Add the tax", "Added."]


@pytest.mark.parametrize(("ours", "other"), [("shop-api", "shop/api"), ("work/商店", "work")])
def test_cursors_past_chats_wait_to_be_named_where_another_directory_has_their_folder(dev, ours, other):
    dev.git("init", "-q", str(dev.home / "all" / ours))
    clone, elsewhere = dev.at(dev.home / "all" / ours), dev.home / "all" / other
    elsewhere.mkdir(parents=True, exist_ok=True)
    chat = Chat(dev.at(elsewhere))
    chat.write(ASKED, "Counted.")
    assert "also fits another directory" in clone.cairn("init") and told(clone, "request") == []
    clone.cairn("capture", "session", str(chat.path))
    assert told(clone, "request") == [ASKED] and "skipped" not in clone.run("capture", "session").stderr


@pytest.mark.parametrize(
    "costly",
    [
        "UPDATE todos SET description = hex(zeroblob(9000));"
        + "INSERT INTO todos (description) SELECT description FROM todos;" * 11,
        "INSERT INTO todo_deps VALUES (1, 1);"
        + "INSERT INTO todo_deps SELECT * FROM todo_deps;" * 10
        + "UPDATE todo_deps SET todo_id = 2;" * 100,
    ],
    ids=["pages", "instructions"],
)
def test_a_script_for_copilots_tasks_ends_where_its_budget_does(costly):
    script = f"INSERT INTO todos (id, title) VALUES ('a', 'Round'); {costly} UPDATE todos SET title = 'Late'"
    assert [step.text for step in copilot_todos.changes(script, "call", {})] == ["Round"]


def test_cursors_headless_agent_appends_its_payloads_to_the_line_and_fires_no_turns_hooks(dev):
    dev.cairn("hook", "setup", "--agent", "cursor")
    hooks = json.loads((dev.path / ".cursor/hooks.json").read_text())["hooks"]
    chat = Chat(dev)
    chat.path = chat.path.parent.with_suffix(".jsonl")

    def fire(event):
        return dev.spawn("sh", "-c", f"{hooks[event][0]['command']} <<'END'\n{json.dumps(chat.payload(event))}\nEND")

    assert "cairn-briefing" in json.loads(fire("sessionStart").stdout)["additional_context"]
    chat.write(ASKED, "Counted.")
    fire("sessionEnd")
    assert told(dev, "request", "act", "reply") == [ASKED, "edited cart.py", "Counted."]


def copilot_writes(clone, session, *records):
    path = clone.home / f".copilot/session-state/{session}/events.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    start = ("session.start", {"sessionId": session, "context": {"cwd": str(clone.path), "branch": "main"}})
    for number, (kind, data) in enumerate((start, *records, ("session.shutdown", {}))):
        record = {"type": kind, "data": data, "id": f"{session}{number}", "timestamp": datetime.now(UTC).isoformat()}
        with open(path, "a") as file:
            file.write(json.dumps(record) + "\n")


def test_what_copilot_writes_after_its_last_hook_counts_and_another_session_without_hooks_does_not(dev):
    dev.cairn("hook", "setup", "--agent", "copilot")
    for event in ("sessionStart", "userPromptSubmitted", "sessionEnd"):
        call_hook(dev, {"sessionId": "one", "cwd": str(dev.path), "prompt": ASKED}, "copilot", event)
    form = {"message": "Round how?", "requestedSchema": {"properties": {"how": {"enum": ["Per line", "Once"]}}}}
    escape = f"ATTACH '{dev.path}/made.db' AS other; INSERT INTO todos (id, title) VALUES ('a', 'Round')"
    copilot_writes(
        dev,
        "one",
        ("user.message", {"content": ASKED, "transformedContent": f"{ASKED} <cairn-recall>"}),
        ("human_response.recorded", {"response": {"responseKind": "ask_user", "content": {"how": "Once"}, **form}}),
        (
            "human_response.recorded",
            {"response": {"responseKind": "exit_plan_mode", "summary": "Do", "approved": True}},
        ),
        ("user.message", {"content": "In cents", "delivery": "steering"}),
        ("user.message", {"content": "A skill's text", "source": "skill-pdf"}),
        ("tool.execution_start", {"toolCallId": "s", "toolName": "sql", "arguments": {"query": escape}}),
        ("tool.execution_complete", {"toolCallId": "s", "success": True}),
        ("tool.execution_start", {"toolCallId": "b", "toolName": "bash", "arguments": {"command": "make clean"}}),
        ("permission.completed", {"toolCallId": "b", "result": {"feedback": "Keep the build"}}),
        ("tool.execution_complete", {"toolCallId": "b", "success": False, "error": {"code": "denied"}}),
        ("assistant.message", {"content": "Counted."}),
    )
    copilot_writes(dev, "two", ("user.message", {"content": "Unheard"}))
    dev.cairn("capture", "session")

    inside = [("answer", "Round how? → Once"), ("typed", "In cents"), ("refusal", "Keep the build")]
    assert words(dev) == [(None, ASKED), *inside]
    assert told(dev, "plan", "approval", "task", "act", "reply") == ["Do", "", "Round", "Counted."]
    assert not (dev.path / "made.db").exists()
    dev.write(".github/copilot/settings.json", '{"disableAllHooks": true}')
    assert statuses(dev, about="copilot") == {"warning"}


@pytest.mark.parametrize(
    "original", [None, '{"version":1,"hooks":{}}', '{\r\n\t"hooks": {"stop": [{"command": "mine"}], "sessionEnd": []}}']
)
def test_a_removal_gives_back_the_bytes_in_the_project_and_the_home(dev, monkeypatch, original):
    monkeypatch.setattr("os.environ", dev.env)
    paths = [base / ".cursor/hooks.json" for base in (dev.path, dev.home)]
    for path in paths if original else ():
        dev.write(path, original)
    for_user = [hosts.host(name).for_user for name in ("cursor", "copilot")]
    dev.cairn("hook", "setup", "--agent", "cursor")
    for each in for_user:
        each.install(Wiring("/bin/cairn-hook", "/bin/cairn", "cairn", shared=False, mcp=False, for_user=True))
        assert "--global" in each.hook_files()[0].read_text()

    dev.cairn("hook", "remove")
    assert [len(each.remove(each.files()[0])) for each in for_user] == [1, 1]

    assert [path.read_bytes().decode() if path.parent.exists() else None for path in paths] == [original] * 2
    assert not (dev.home / ".copilot").exists()


@pytest.mark.parametrize(
    ("named", "payload", "caller"),
    [
        ("claude", {"session_id": "s", "transcript_path": "/h/.claude/projects/p/s.jsonl"}, "claude"),
        ("codex", {"session_id": "s", "transcript_path": None}, "codex"),
        ("gemini", {"session_id": "s", "transcript_path": "", "timestamp": "now"}, "gemini"),
        ("opencode", {"session_id": "s"}, "opencode"),
        ("claude", {"session_id": "s", "timestamp": "now"}, "copilot"),
        ("claude", {"sessionId": "s", "agentName": "explore"}, "copilot"),
        ("claude", {"transcript_path": "/h/.codex/sessions/rollout-1.jsonl"}, "codex"),
        ("claude", {"transcript_path": "/h/.gemini/tmp/p/chats/session-1.jsonl"}, "gemini"),
        ("claude", {"cursor_version": "3", "workspace_roots": ["/"], "transcript_path": None}, "cursor"),
        ("cursor", {"cursor_version": "3", "workspace_roots": []}, None),
        ("copilot", {"sessionId": "s", "transcript_path": "/w/GitHub.copilot-chat/transcripts/s.jsonl"}, None),
    ],
)
def test_the_payload_tells_the_caller_whatever_it_has_inherited(monkeypatch, named, payload, caller):
    monkeypatch.setattr("os.environ", dict.fromkeys(("COPILOT_CLI", "CURSOR_VERSION", "CLAUDECODE"), "1"))
    assert dialects.caller(named, payload) == caller


@pytest.mark.skipif(sys.platform != "linux", reason="it takes /proc")
@pytest.mark.parametrize(("outer", "inner"), [("claude", "copilot"), ("copilot", "claude"), ("cursor", "codex")])
def test_a_note_belongs_to_the_host_that_another_started(dev, outer, inner):
    def variables(name):
        return {hosts.host(name).shell_variable: "1", hosts.host(name).session_variable: f"in-{name}"}

    assignments = " ".join(f"{name}={value}" for name, value in variables(inner).items())
    line = f"{assignments} sh -c 'cairn capture todo Round; true'; true"
    subprocess.run(["sh", "-c", line], cwd=dev.path, env=dev.env | variables(outer), check=True, capture_output=True)
    assert [(each["agent"], each["session"]) for each in stored(dev, "todo")] == [(inner, f"in-{inner}")]


def test_no_reader_takes_another_hosts_records(dev):
    chat = Chat(dev)
    chat.write(ASKED, "Counted.")
    copilot_writes(dev, "one", ("user.message", {"content": ASKED}), ("assistant.message", {"content": "Counted."}))
    paths = {"claude": Session(dev).ask(ASKED).edit().reply("Counted.").path, "cursor": chat.path}
    paths["copilot"] = dev.home / ".copilot/session-state/one/events.jsonl"
    for writer, path in paths.items():
        for record in map(json.loads, path.read_text().splitlines()):
            assert [name for name in hosts.NAMES if hosts.host(name).read(record, {}) is not None] == [writer]
