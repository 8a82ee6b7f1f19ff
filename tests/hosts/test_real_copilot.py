"""The real Copilot CLI, against a scripted model. What all hosts share is in test_real_hosts.py."""

import json

import pytest
import rig
from sessions_support import stored
from support import texts

from cairn.clone import spool

pytestmark = pytest.mark.slow

GOAL = "Ship the autumn discounts"


def run(clone, prompt, turns, *arguments):
    return rig.run(clone, "copilot", prompt, turns, "--allow-all-tools", *arguments)


def test_past_sessions_are_taken_in_and_one_is_resumed(dev):
    todos = "INSERT INTO todos (id, title) VALUES ('a', 'Round; then add'), ('b', 'Ship'); CREATE TABLE mine (x)"
    turns = [
        rig.call("sql", description="Plan", query=todos),
        rig.call("sql", description="Tick", query="UPDATE todos SET status = 'done' WHERE id IN ('a')"),
        rig.call("edit", path=str(dev.path / "absent.py"), old_str="a", new_str="b"),
        rig.call("bash", command="sleep 0.3; echo late; exit 3", description="Build", mode="async", shellId="build"),
        rig.call("read_bash", shellId="build", delay=5),
        {"text": "The build fails."},
    ]
    run(dev, "Fix the rounding of totals", turns)
    dev.cairn("init")
    [session] = dev.json("recall", "sessions")
    assert f"copilot --resume {session['id']}" in dev.cairn("show", session["id"])
    tasks = [(each["text"], each["data"]["status"]) for each in stored(dev, "task")]
    assert tasks == [("Round; then add", "open"), ("Ship", "open"), ("Round; then add", "completed")]
    assert [(each["data"]["outcome"], each["data"].get("output")) for each in stored(dev, "act")] == [
        ("unknown", None),
        ("failed", "late"),
    ]

    # Another hook makes the agent go on once, with words that look like the person's.
    once = """test -e ../blocked || { touch ../blocked; echo '{"decision": "block", "reason": "Run the linter"}'; }"""
    other = {"version": 1, "hooks": {"agentStop": [{"type": "command", "bash": once}]}}
    dev.write(".github/hooks/other.json", json.dumps(other))
    resumed = run(dev, "Carry on", [{"text": "On it."}, {"text": "Linted."}], "--resume", session["id"])

    assert "<cairn-briefing" in resumed.requests[0]
    assert [each["text"] for each in stored(dev, "request")] == ["Fix the rounding of totals", "Carry on"]
    assert [each["text"] for each in stored(dev, "reply")] == ["The build fails.", "On it.", "Linted."]
    assert "copilot: last fired" in dev.cairn("doctor")
    assert not (dev.state_dir / spool.PROBLEMS).exists()


@pytest.mark.parametrize("hooks", ["claude's, from the first release", "the user's, in an untrusted folder"])
def test_it_is_briefed_and_recorded_as_itself_without_hooks_of_its_own_in_the_project(dev, first_release, hooks):
    if hooks.startswith("claude"):
        first_release(dev, "hook", "setup", "--agent", "claude")
        settings = dev.path / ".claude/settings.local.json"
        line = json.loads(settings.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
        settings.write_text(settings.read_text().replace(line.split()[1], "cairn-hook"))  # as after an upgrade
    else:
        dev.cairn("init", "--global", "--yes", "--agent", "copilot")
        dev.write("../.copilot/config.json", "{}")
    dev.note("goal", GOAL)
    dev.commit("Add a cart", {"cart.py": ""})
    subagent = rig.call("task", agent_type="explore", name="scout", description="Look", prompt="Find it", mode="sync")
    turns = [subagent, rig.call("view", path=str(dev.path / "cart.py")), {"text": "In cart.py."}, {"text": "Found."}]

    ran = run(dev, "Where are totals added up?", turns)

    assert ran.requests[0].count("<cairn-briefing") == 1 and GOAL in ran.requests[0]
    assert [(each["agent"], each["state"]) for each in dev.json("recall", "sessions")] == [("copilot", "finished")]
    said = [texts(dev.log(kind)) for kind in ("request", "report", "reply")]
    assert said == [["Where are totals added up?"], ["In cart.py."], ["Found."]]
    assert "read cart.py" in texts(dev.log("observe"))
    assert not (dev.state_dir / spool.PROBLEMS).exists()
