import json

import pytest
import rig
from rig import records
from sessions_support import QUESTION, stored, words
from support import SCRIPTS, needs, texts

from cairn.hosts import opencode

ASKED = "Fix the cart total so it counts quantity."
PLUGIN = ".opencode/plugins/cairn.js"
# Calls the plugin's hooks as OpenCode does, and prints what each left in its arguments.
DRIVER = """
import { readFileSync } from "node:fs";
const hooks = await (await import(process.argv[1])).Cairn({ directory: process.cwd() });
const calls = JSON.parse(readFileSync(0, "utf8"));
for (const [name, input, output] of calls) await hooks[name](input, output);
console.log(JSON.stringify(calls));
"""
DISPOSE = ["dispose", None, None]


def set_up(clone, *options):
    clone.cairn("hook", "setup", "--agent", "opencode", *options)
    return clone.path / PLUGIN


def drive(clone, *calls, hook=None):
    node = needs(rig.program("node"), "Node.js is not installed")
    source = (clone.path / PLUGIN).read_text()
    module = clone.home / "plugin.mjs"
    module.write_text(source.replace(str(SCRIPTS / "cairn-hook"), str(hook)) if hook else source)
    result = clone.spawn(node, "--input-type=module", "-e", DRIVER, module.as_uri(), stdin=json.dumps(calls))
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def prompt(said, session="ses_1"):
    parts = [
        {"type": "text", "text": said},
        {"type": "text", "text": "The host's words", "synthetic": True, "id": "prt_1"},
    ]
    return ["chat.message", {"sessionID": session}, {"message": {"id": f"msg {said}"}, "parts": parts}]


def tool(name, session="ses_1", **given):
    call = {"tool": name, "sessionID": session, "callID": f"call {name}", "args": given}
    return ["tool.execute.after", call, {"output": "1 failed", "metadata": {"exit": 1}}]


def says(said, session="ses_1"):
    return ["experimental.text.complete", {"sessionID": session, "partID": f"part {said}"}, {"text": said}]


def event(kind, session="ses_1", **properties):
    return ["event", {"event": {"type": kind, "properties": {"sessionID": session, **properties}}}, None]


def system(session="ses_1"):
    return ["experimental.chat.system.transform", {"sessionID": session}, {"system": []}]


def test_setup_is_idempotent_and_remove_leaves_nothing(dev):
    first = set_up(dev, "--mcp").read_bytes()

    assert set_up(dev).read_bytes() == first
    assert dev.git("status", "--porcelain") == ""
    dev.cairn("hook", "remove")
    assert not (dev.path / ".opencode").exists()


def test_someone_elses_plugin_of_the_same_name_is_left_alone(dev):
    path = dev.write(PLUGIN, "export const Mine = () => ({});\n")

    assert "not written by cairn" in dev.fails("hook", "setup", "--agent", "opencode")
    dev.cairn("hook", "remove")
    assert path.read_text() == "export const Mine = () => ({});\n"


def test_a_plugin_that_the_team_tracks_is_left_alone(dev):
    assert str(SCRIPTS) not in set_up(dev, "--shared").read_text()
    dev.git("add", PLUGIN)
    dev.git("commit", "-qm", "Share the plugin")

    set_up(dev)

    assert dev.git("status", "--porcelain") == ""


def test_a_session_with_a_subagent(dev):
    set_up(dev)
    dev.note("goal", "Ship the discounts")

    done = drive(
        dev,
        prompt(ASKED),
        system(),
        tool("todowrite", todos=[{"content": "Mend the test", "status": "pending"}]),
        event("session.created", "ses_2", info={"id": "ses_2", "parentID": "ses_1"}),
        prompt("Look at the tax rules", "ses_2"),
        system("ses_2"),
        ["shell.env", {"sessionID": "ses_2"}, {"env": {}}],
        tool("apply_patch", "ses_2", patchText="*** Begin Patch\n*** Add File: tax.py\n+x\n*** End Patch"),
        says("The subagent's report", "ses_2"),
        event("session.idle", "ses_2"),
        tool("bash", command="pytest"),
        says("One test still fails."),
        event("session.idle"),
        event("session.idle"),
        DISPOSE,
    )

    assert "Ship the discounts" in done[1][2]["system"][0]
    assert done[5][2]["system"] == []
    assert done[6][2]["env"] == {opencode.HOST.session_variable: "ses_1"}
    [session] = dev.json("recall", "sessions")
    assert (session["id"], session["state"], session["files"]) == ("ses_1", "finished", ["tax.py"])
    assert texts(dev.log("request", "think", "reply")) == ["One test still fails.", ASKED]
    assert texts(dev.log("report")) == ["The subagent's report"]
    assert (dev.resume()["tests"]["verdict"], texts(dev.resume()["open"])) == ("failed", ["Mend the test"])


def test_the_persons_words_inside_a_turn_and_the_reminder_after_it(dev):
    set_up(dev)
    plan = dev.write(".opencode/plans/tax.md", "# Tax in cents")
    asked = tool("question", questions=[QUESTION])
    asked[2]["metadata"] = {"answers": [["Never"]]}
    error = "The user rejected permission to use this specific tool call with the following feedback: Keep it"
    state = {"error": error, "input": {"command": "rm -r build"}}
    refused = event("message.part.updated", part={"sessionID": "ses_1", "callID": "c", "tool": "bash", "state": state})

    done = drive(
        dev,
        *(prompt(ASKED), system(), asked, tool("write", filePath=str(plan)), tool("plan_exit"), prompt("Use cents")),
        *(refused, tool("edit", filePath="cart.py"), says("Fixed."), event("session.idle"), prompt("Go on"), DISPOSE),
    )

    inside = [("answer", "How do we round? → Never"), ("typed", "Use cents"), ("refusal", "Keep it")]
    assert words(dev) == [(None, ASKED), *inside, (None, "Go on")]
    assert stored(dev, "request")[3]["data"] == {"refused": "rm -r build"}
    proposed, approval = stored(dev, "plan", "approval")
    assert (proposed["text"], approval["key"]) == ("# Tax in cents", proposed["id"])
    first, typed, later = (output["parts"][2:] for name, _, output in done if name == "chat.message")
    assert first == typed == [] and later[0]["synthetic"] and "<cairn-reminder>" in later[0]["text"]


def test_a_message_that_is_typed_during_a_turn_is_looked_up(dev):
    set_up(dev)
    dev.note("rejected", "Keep the session cache in Redis")
    newer = (json.dumps({"kind": "rejected", "text": f"layout {n} for the admin pages " * 3}) for n in range(100))
    dev.cairn("import", "events", "-", stdin="\n".join(newer))
    typed = "Could the session cache move to Redis?"

    done = drive(dev, prompt(ASKED), system(), prompt(typed), says("Fixed."), event("session.idle"), DISPOSE)

    assert "rejected: Keep the session cache in Redis" in done[2][2]["parts"][2]["text"]
    assert words(dev) == [(None, ASKED), ("typed", typed)]
    assert texts(dev.log("reply")) == ["Fixed."]


def test_a_subagent_that_was_cut_off_has_no_report(dev):
    set_up(dev)
    child = [event("session.created", "ses_2", info={"id": "ses_2", "parentID": "ses_1"}), prompt("Look", "ses_2")]
    ending = [says("Now I will", "ses_2"), event("session.error", "ses_2"), event("session.idle", "ses_2")]

    drive(dev, prompt(ASKED), *child, system("ses_2"), *ending, event("session.idle"), DISPOSE)

    assert dev.log("report") == []


def test_an_aborted_turn_keeps_its_edits_and_has_no_reply(dev):
    set_up(dev)

    edit = tool("edit", filePath=str(dev.path / "cart.py"))
    drive(dev, prompt(ASKED), edit, says("Now I will"), event("session.error"), event("session.idle"), DISPOSE)

    [session] = dev.json("recall", "sessions")
    assert (session["state"], session["files"], dev.log("reply")) == ("interrupted", ["cart.py"], [])


def test_no_process_starts_for_a_tool_call_or_a_request(dev):
    set_up(dev)
    hook = dev.write("../hook", "#!/bin/sh\ncat >> ../calls; echo >> ../calls\n")
    hook.chmod(0o755)

    drive(dev, prompt(ASKED), *[system(), tool("read", filePath="a")] * 5, event("session.idle"), DISPOSE, hook=hook)

    payloads = [json.loads(line) for line in (dev.home / "calls").read_text().splitlines()]
    assert [each["hook_event_name"] for each in payloads] == ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"]
    assert len(payloads[2]["records"]) == 5


@pytest.mark.parametrize("script", [None, "#!/bin/sh\necho '{broken'; exit 2\n"])
def test_the_plugin_fails_open(dev, script):
    set_up(dev)
    if script:
        dev.write("../hook", script).chmod(0o755)
    nonsense = [[name, None, None] for name in ("config", "event", "chat.message", "tool.execute.after")]

    done = drive(dev, prompt("x" * 200_000), system(), *nonsense, DISPOSE, hook=dev.home / "hook")

    assert done[1][2]["system"] == []


@pytest.mark.parametrize(
    ("permission", "allowed"),
    [("ask", True), ({"bash": "ask"}, True), ({"bash": {"*": "ask", "ls": "allow"}}, True), ({"bash": "deny"}, False)],
)
def test_notes_are_allowed_where_the_user_would_be_asked(dev, permission, allowed):
    set_up(dev, "--mcp")

    [[_, config, _]] = drive(dev, ["config", {"permission": permission, "mcp": {"other": {}}}, None])

    assert config["mcp"] == {"cairn": {"type": "local", "command": [str(SCRIPTS / "cairn"), "mcp"]}, "other": {}}
    rules = config["permission"]["bash"]
    if allowed:
        assert rules["cairn capture decision *"] == "allow" and "push" not in str(rules)
        assert "*" not in list(rules)[1:]  # the last match wins
    else:
        assert rules == "deny"


def test_damaged_records_are_survived():
    common = {"id": "1", "session": "s", "time": "2026-03-01T10:00:00Z", "cwd": "/shop", "text": "Hello"}
    call = common | {"opencode": "tool", "subject": "x", "exit": 0, "output": "", "todos": [{"content": "x"}]}
    calls = [call | {"tool": name} for name in ("bash", "read", "edit", "apply_patch", "grep", "task", "todowrite")]
    calls += [call | {"opencode": "refusal", "tool": "edit"}, call | {"tool": "plan_exit", "plan": "# Plan"}]
    calls.append(call | {"tool": "question", "questions": [QUESTION], "answers": [["Never"]]})

    records.read_every_damaged_form(opencode.HOST, [common | {"opencode": "text"}, *calls])


def test_other_hosts_records_are_not_claimed():
    others = [*records.load("codex/2025.jsonl"), *records.load("gemini/session.jsonl")]

    assert [record for record in others if opencode.read(record, {}) is not None] == []
