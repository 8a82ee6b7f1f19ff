"""Claude Code and Codex as distillers, against a scripted model. This shows the plumbing, not a model's judgement."""

import json

import pytest
import rig
from distill_support import ASKED, DECISION, proposals, taught
from support import texts

from cairn.clone import spool

pytestmark = pytest.mark.slow

ANSWER = {"items": [DECISION, DECISION | {"quote": "words that nobody ever said"}]}
TURNS = {"claude": rig.call("StructuredOutput", **ANSWER), "codex": {"text": json.dumps(ANSWER)}}


def with_own_extras(dev):
    """The user's hooks, MCP servers and notifier, each of which leaves a mark if it runs."""
    mark = ["touch", str(dev.home / "ran")]
    hooks = json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": " ".join(mark)}]}]}})
    dev.write("../.claude/settings.json", hooks)
    dev.write("../.claude.json", json.dumps({"mcp_servers": {"mine": {"command": mark[0], "args": mark[1:]}}}))
    server = f'[mcp_servers.my-own]\ncommand = "touch"\nargs = {json.dumps(mark[1:])}\nrequired = true\n'
    dev.write("../.codex/config.toml", f"notify = {json.dumps(mark)}\n{server}")


@pytest.mark.parametrize("host", TURNS)
def test_a_host_proposes_without_tools_hooks_or_a_saved_session(dev, host):
    dev.commit("Instructions", dict.fromkeys(("CLAUDE.md", "AGENTS.md"), "Answer like a walrus.\n"))
    session = taught(dev)
    session.read()
    with_own_extras(dev)

    run = rig.distill(dev, host, [TURNS[host]], "--agent", host, "--json")

    printed, status = run.stdout.rsplit(None, 1)
    assert status == "0", run.stderr
    assert (texts(json.loads(printed)["items"]), json.loads(printed)["dropped"]) == ([DECISION["text"]], 1)
    [request] = run.requests
    assert ASKED in request and "walrus" not in request
    if host == "claude":
        offered = {tool["name"] for tool in json.loads(request)["tools"]}
        assert offered - {"DeferredToolPlaceholder"} == {"StructuredOutput"}  # the placeholder does nothing
    assert not (dev.home / "ran").exists()
    saved = [*dev.home.glob(".claude/projects/**/*.jsonl"), *dev.home.glob(".codex/sessions/**/*.jsonl")]
    assert saved == [session.path]


def test_codex_can_neither_run_nor_write_and_its_babble_is_refused(dev):
    taught(dev).read()

    tries = [rig.shell("codex", f"touch {dev.path}/ran"), rig.create("codex", dev.path / "written", "x")]

    run = rig.distill(dev, "codex", [*tries, {"text": "What a fine session!"}], "--agent", "codex")

    assert "exec_command is not a function" in run.requests[-1] and dev.git("status", "--porcelain") == ""
    assert run.stdout == "1\n" and 'Codex printed "What a fine session!" instead of a list of items; ' in run.stderr
    assert proposals(dev) == []


def test_a_plain_claude_whose_hooks_fire_is_neither_briefed_nor_recorded(dev):
    dev.cairn("hook", "setup", "--agent", "claude")
    dev.cairn("config", "distill", f"cd {dev.path} && claude -p")
    taught(dev).read()

    run = rig.distill(dev, "claude", [{"text": f"Here you are:\n```json\n{json.dumps(ANSWER)}\n```"}])

    assert "claude" in spool.fired(str(dev.state_dir))
    [request] = run.requests
    assert "cairn-briefing" not in request
    assert texts(proposals(dev)) == [DECISION["text"]]
    assert [session["id"] for session in dev.json("recall", "sessions")] == ["s1"]
    assert not (dev.state_dir / spool.PROBLEMS).exists()
