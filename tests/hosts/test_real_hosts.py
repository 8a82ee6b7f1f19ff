"""The real hosts, against a scripted model. See docs/hosts.md."""

import json
import re

import pytest
import rig
from sessions_support import stored
from support import texts, topic

from cairn.clone import spool

pytestmark = pytest.mark.slow

ASKED = "Make the cart total count each item's quantity"
SAID = "I added the pricing module, and one test still fails."
GOAL = "Ship the autumn discounts"
TEST_RUN = "pytest -q -p no:cacheprovider"
FAILING = "def test_counts_quantity():\n    assert 1 == 2\n"
NOTE = "cairn capture todo 'Round the totals'"
# What each host needs to edit a file and run the tests unasked.
UNATTENDED = {
    "claude": ("--allowedTools", "Bash,Write"),
    "codex": (),
    "gemini": ("--approval-mode", "yolo"),
    "opencode": (),
    "copilot": ("--allow-all-tools",),
}


def set_up(clone, host):
    clone.cairn("hook", "setup", "--agent", host)
    assert clone.git("status", "--porcelain") == ""


def with_failing_test(clone):
    clone.commit("Add a test", {"test_cart.py": FAILING, ".gitignore": "__pycache__/\n"})


def work(clone, host, *more):
    edit = rig.create(host, clone.path / "pricing.py", "RATE = 2") | {"text": "First the module."}
    turns = [edit, rig.shell(host, TEST_RUN), *more, {"text": SAID}]
    return rig.run(clone, host, ASKED, turns, *UNATTENDED[host])


def briefings(request):
    """Gemini CLI escapes the tag's brackets."""
    return request.replace("&lt;", "<").split("<cairn-briefing")[1:]


@pytest.mark.parametrize("host", UNATTENDED)
def test_each_host_is_briefed_and_recorded(dev, host):
    with_failing_test(dev)
    set_up(dev, host)
    dev.note("goal", GOAL)

    run = work(dev, host, rig.shell(host, NOTE))

    [briefing] = briefings(run.requests[0])
    assert GOAL in briefing
    [session] = dev.json("recall", "sessions")
    assert (session["agent"], session["state"], session["files"]) == (host, "finished", ["pricing.py"])
    assert texts(dev.log("request")) == [ASKED]
    assert stored(dev, "request")[0]["data"]["headless"]
    assert texts(dev.log("think")) == ["First the module."]
    assert texts(dev.log("reply")) == [SAID]
    assert dev.resume()["tests"]["failed"] == ["test_cart.py::test_counts_quantity"]
    [todo] = dev.log("todo")
    assert todo["session"] == (None if host == "gemini" else session["id"])
    assert dev.git("status", "--porcelain") == "?? pricing.py"
    assert dev.json("capture", "session", "--all")["events"] == 0
    assert not (dev.state_dir / spool.PROBLEMS).exists()


def test_work_begun_in_claude_code_is_resumed_in_codex_in_another_clone(dev, mate):
    with_failing_test(dev)
    dev.git("push", "-q")
    mate.git("pull", "-q")
    set_up(dev, "claude")
    set_up(mate, "codex")

    work(dev, "claude", rig.create("claude", dev.memory_dir / "MEMORY.md", "- Prices are in cents"))
    dev.cairn("push")
    mate.cairn("pull")
    run = rig.run(mate, "codex", "Carry on", [{"text": "On it."}])

    [briefing] = briefings(run.requests[0])
    assert re.search(rf"Goal: +{ASKED}", briefing)
    assert "failed: test_cart.py::test_counts_quantity" in briefing
    assert "Prices are in cents" in mate.everything("--glob=refs/cairn")


def test_a_teammate_who_has_only_codex_is_given_the_teams_memory_index(dev, mate):
    index = "- [Money](money.md): prices are integer cents\n- [Me](me.md): is colour-blind\n"
    dev.snapshot({"MEMORY.md": index, "money.md": topic("Never floats."), "me.md": topic("Avoid red.", "user")})
    dev.cairn("push")
    set_up(mate, "codex")
    assert not (mate.home / ".claude").exists()
    mate.cairn("pull")

    run = rig.run(mate, "codex", ASKED, [{"text": SAID}])

    [briefing] = briefings(run.requests[0])
    assert "[Money](money.md): prices are integer cents" in briefing and "cairn show PATH" in briefing
    assert "colour-blind" not in run.requests[0]
    assert texts(mate.log("request")) == [ASKED]
    assert "integer cents" not in mate.cairn("export")


@pytest.mark.parametrize("host", UNATTENDED)
def test_an_approach_that_another_host_rejected_is_offered_at_the_prompt_that_it_concerns(dev, host):
    other = "codex" if host == "claude" else "claude"
    set_up(dev, other)
    set_up(dev, host)
    note = "cairn capture rejected 'Keep the session cache in Redis' --why 'evictions logged everyone out'"
    rig.run(dev, other, "Look into the logouts", [rig.shell(other, note), {"text": "Noted."}])
    # So many newer ones that the briefing has no room for it.
    newer = (json.dumps({"kind": "rejected", "text": f"layout {n} for the admin pages " * 3}) for n in range(100))
    dev.cairn("import", "events", "-", stdin="\n".join(newer))

    unrelated = rig.run(dev, host, "Make the logo a little bigger", [{"text": "Done."}])
    concerned = rig.run(dev, host, "Could the session cache move to Redis?", [{"text": "Better not."}])

    assert "evictions" not in unrelated.requests[0] and "cairn-recall" not in unrelated.requests[0]
    assert re.search("cairn-recall.*rejected: Keep the session cache in Redis: evictions", concerned.requests[0])
    assert texts(dev.log("request"))[0] == "Could the session cache move to Redis?"
    assert not (dev.state_dir / spool.PROBLEMS).exists()


def test_claude_code_loads_memory_that_was_restored_into_its_own_directory(world):
    dev = world.clone("dev", folder="My.App (café)")
    set_up(dev, "claude")
    dev.snapshot({"MEMORY.md": "- The warehouse closes at noon\n"})
    dev.remember({"MEMORY.md": None})
    dev.memory_dir.rmdir()
    (dev.path / "web").mkdir()

    run = rig.run(
        dev.at(dev.path / "web"), "claude", "Hi", [{"text": "Hi."}], "--output-format=stream-json", "--verbose"
    )

    init = next(each for each in map(json.loads, run.stdout.splitlines()) if each.get("subtype") == "init")
    assert init["memory_paths"]["auto"].rstrip("/") == str(dev.memory_dir)
    assert dev.memory() == {"MEMORY.md": "- The warehouse closes at noon\n"}
    [briefing] = briefings(run.requests[0])
    assert "closes at noon" in run.requests[0].replace(briefing.partition("</cairn-briefing>")[0], "")


@pytest.mark.parametrize("command", ["/compact", "/clear"])
def test_claude_code_is_briefed_again(dev, command):
    set_up(dev, "claude")
    summary = [{"text": "<summary>Totals were discussed.</summary>"}] if command == "/compact" else []
    turns = [rig.shell("claude", NOTE), {"text": "Noted."}, *summary, {"text": "On it."}]
    # All in one process, since resuming would bring a briefing of its own.
    streamed = ("--input-format=stream-json", "--output-format=stream-json", "--verbose")

    run = rig.run(dev, "claude", [ASKED, command, "Carry on"], turns, *streamed)

    assert "Round the totals" not in run.requests[0]
    [briefing] = briefings(run.requests[-1])
    assert "Round the totals" in briefing.partition("</cairn-briefing>")[0]


@pytest.mark.parametrize("host", [host for host in UNATTENDED if host != "copilot"])  # which has no such rule
def test_the_agent_may_read_and_write_a_note_but_not_push(world, dev, host):
    set_up(dev, host)
    if host == "opencode":  # which otherwise allows every command
        dev.write("opencode.json", json.dumps({"permission": {"bash": "ask"}}))
    thought = dev.note("think", "walruses round down")
    lines = (f"show {thought[:7]}", "why HEAD", "capture decision 'Use cents' --why rounding", "push")

    run = rig.run(dev, host, ASKED, [rig.shell(host, f"cairn {line}") for line in lines])

    assert thought not in run.requests[0]
    assert f"think {thought}" in run.requests[-1] and "nothing was recorded" in run.requests[-1]
    assert [act for act in texts(dev.log("act")) if "cairn" in act and "push" not in act] == []
    assert not (dev.path / ".cairn-queue").exists()
    assert texts(dev.log("decision")) == ["Use cents"]
    assert world.origin.refs() == ""
    dev.cairn("push")
    assert world.origin.refs() != ""


def test_a_killed_claude_code_session_is_interrupted_at_the_next_start(dev):
    set_up(dev, "claude")
    turns = [rig.create("claude", dev.path / "pricing.py", "RATE = 2"), rig.shell("claude", "sleep 1"), {"kill": True}]
    rig.run(dev, "claude", ASKED, turns, *UNATTENDED["claude"])

    run = rig.run(dev, "claude", "Where were we?", [{"text": "At the totals."}])

    [briefing] = briefings(run.requests[0])
    assert "interrupted" in briefing and ASKED in briefing and "edited pricing.py" in briefing
    assert [each["state"] for each in dev.json("recall", "sessions")] == ["finished", "interrupted"]


def test_codex_is_briefed_in_a_linked_worktree(dev):
    dev.git("worktree", "add", "-q", "../side")
    set_up(dev, "codex")

    run = rig.run(dev.at(dev.home / "side"), "codex", ASKED, [{"text": SAID}])

    assert "branch side" in briefings(run.requests[0])[0]


def test_a_note_from_codexs_sandbox_is_queued_and_taken_in(dev):
    set_up(dev, "codex")
    # The permission rule does not cover a command with a redirect, so this one runs in the sandbox.
    note = rig.shell("codex", "cairn capture decision 'Use cents' --why rounding 2>&1 </dev/null")

    run = rig.run(dev, "codex", ASKED, [note, {"text": "Noted."}])

    assert ".git is read-only, so the note is queued" in run.requests[1]
    assert list((dev.path / ".cairn-queue").glob("*.jsonl")) == []
    [decision] = dev.log("decision")
    assert (decision["text"], decision["session"]) == ("Use cents", dev.json("recall", "sessions")[0]["id"])
    assert dev.git("status", "--porcelain") == ""


@pytest.mark.parametrize("host", ["codex", "opencode"])
def test_the_briefing_is_renewed_after_an_automatic_compaction(dev, host):
    set_up(dev, host)
    full = rig.shell(host, NOTE) | {"input_tokens": 990_000}

    run = rig.run(dev, host, ASKED, [full, {"text": "ok"}])

    assert "Round the totals" not in run.requests[0]
    assert "Round the totals" in briefings(run.requests[-1])[-1].partition("</cairn-briefing>")[0]
    assert texts(dev.log("summary")) == ["ok"]
    assert texts(dev.log("request")) == [ASKED]
