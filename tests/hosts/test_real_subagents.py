"""Subagents of the real hosts, against a scripted model. See docs/hosts.md."""

import json

import pytest
import rig
from support import texts

from cairn.clone import spool

pytestmark = pytest.mark.slow

ASKED = "Make the cart total count each item's quantity"
TASK = "See whether the session cache could move to Redis"
REPORT = "Only the walrus module calls it."
SAID = "The subagent has looked."
PINNED = "Prices are integer cents"
PARENT = {"with": ASKED}
CHILD = {"without": ASKED}
CLAUDE = ("--allowedTools", "Bash,Agent,Workflow")


def set_up(clone, host):
    clone.cairn("hook", "setup", "--agent", host)
    clone.cairn("pin", clone.note("decision", PINNED))
    clone.note("lesson", "UNRELATED logos are drawn by hand")


def delegate(host, **more):
    if host == "codex":
        given = {"task_name": "look", "message": TASK, "fork_turns": "none"} | more
        return {"tools": [{"namespace": "collaboration", "name": "spawn_agent", "input": given}]}
    if host == "opencode":
        return rig.call("task", description="Look", prompt=TASK, subagent_type="general")
    return rig.call("Agent", description="Look", prompt=TASK, subagent_type="general-purpose", **more)


def waiting(host, clone):
    """The parent works on until its subagent has left a file, and a little longer."""
    return rig.shell(host, f"until [ -e {clone.path}/looked ]; do sleep 0.1; done; sleep 2") | PARENT


def assert_reported(clone, *reports):
    [session] = clone.json("recall", "sessions")
    hits = clone.json("recall", "search", "walrus")[: len(reports)]  # their neighbours follow
    assert [(hit["kind"], hit["session"]) for hit in hits] == [("report", session["id"])] * len(reports)
    assert sorted(texts(clone.log("report"))) == sorted(reports)
    assert texts(clone.log("request")) == [ASKED]
    assert SAID in texts(clone.log("reply")) and session["state"] == "finished"
    assert clone.json("capture", "session", "--all")["events"] == 0
    assert not (clone.state_dir / spool.PROBLEMS).exists()


def assert_briefed(run):
    first = next(request for request in run.requests if ASKED not in request)
    assert first.count("<cairn-briefing>") == 1
    assert f"decision: {PINNED} (pinned" in first and "UNRELATED" not in first
    return first


def test_claude_code_in_the_foreground(dev):
    set_up(dev, "claude")

    run = rig.run(dev, "claude", ASKED, [delegate("claude", run_in_background=False), {"text": REPORT}, {"text": SAID}])

    assert_briefed(run)
    assert_reported(dev, REPORT)


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_in_the_background(dev, host):
    set_up(dev, host)
    report = f"{REPORT} It returns `List<Item>` & logs."
    child = [rig.shell(host, "touch looked") | CHILD, {"text": report} | CHILD]
    turns = [delegate(host), *child, waiting(host, dev), {"text": SAID} | PARENT]

    run = rig.run(dev, host, ASKED, turns, *(CLAUDE if host == "claude" else ()))

    assert_briefed(run)
    assert_reported(dev, report)


def test_codex_does_not_take_an_inherited_reply_for_a_report(dev):
    set_up(dev, "codex")
    rig.run(dev, "codex", "Say hello to the team", [{"text": "Hello."}])
    addressed = '"recipient": "/root/look"'
    child = [rig.shell("codex", "touch looked"), {"text": REPORT}]
    parent = [delegate("codex", fork_turns="all"), waiting("codex", dev), {"text": SAID}]
    turns = [*(turn | {"with": addressed} for turn in child), *(turn | {"without": addressed} for turn in parent)]

    run = rig.run(dev, "codex", ASKED, turns, "resume", "--last", "-")

    assert "Hello." in next(request for request in run.requests if addressed in request)
    assert texts(dev.log("report")) == [REPORT]
    assert texts(dev.log("reply")) == [SAID, "Hello."]


def test_a_claude_code_workflow(dev):
    set_up(dev, "claude")
    schema = json.dumps({"type": "object", "properties": {"caller": {"type": "string"}}})
    script = 'export const meta = {name: "look", description: "Look"};\n'
    script += f'await agent("{TASK}"); await agent("Name the caller", {{schema: {schema}}});'
    children = [{"text": REPORT}, rig.shell("claude", "touch looked"), rig.call("StructuredOutput", caller="walrus.py")]
    turns = [rig.call("Workflow", script=script), *(turn | CHILD for turn in children), waiting("claude", dev)]

    run = rig.run(dev, "claude", ASKED, [*turns, {"text": SAID} | PARENT], *CLAUDE)

    assert_briefed(run)
    assert_reported(dev, REPORT, "caller: walrus.py")


def test_opencode_also_looks_up_the_task(dev):
    set_up(dev, "opencode")
    dev.note("rejected", "Keep the session cache in Redis", "--why", "evictions logged everyone out")

    run = rig.run(dev, "opencode", ASKED, [delegate("opencode"), {"text": REPORT}, {"text": SAID}])

    assert "evictions logged everyone out" in assert_briefed(run)
    assert_reported(dev, REPORT)


def test_gemini_cli_has_only_the_report(dev):
    set_up(dev, "gemini")
    asking = rig.call("invoke_agent", agent_name="generalist", prompt=TASK)
    turns = [asking, rig.call("complete_task", result={"response": REPORT}), {"text": SAID}]

    rig.run(dev, "gemini", ASKED, turns, "--approval-mode", "yolo")

    [report] = texts(dev.log("report"))
    assert REPORT in report
    assert_reported(dev, report)


def test_codex_still_trusts_the_hooks_that_it_had(dev):
    set_up(dev, "codex")
    path = dev.path / ".codex/hooks.json"
    older = json.loads(path.read_text())
    del older["hooks"]["SubagentStart"]
    path.write_text(json.dumps(older))
    rig.run(dev, "codex", "Say hello to the team", [{"text": "Hello."}])

    dev.cairn("hook", "setup", "--agent", "codex")
    run = rig.run(dev, "codex", ASKED, [{"text": SAID}])

    assert "SubagentStart" in path.read_text() and PINNED in run.requests[0]
    assert texts(dev.log("reply")) == [SAID, "Hello."] and len(dev.log("end")) == 2
