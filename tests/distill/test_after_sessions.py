"""The setting `distill`."""

import json
import subprocess

from distill_support import ASKED, DECISION, FOUND, agent, prompts, proposals, taught
from sessions_support import Session
from support import texts, wait_for

from cairn.clone import spool


def test_a_session_is_distilled_once_when_it_ends_and_again_when_it_has_gained(dev):
    taught(dev, "before").hook("SessionEnd")
    dev.cairn("config", "distill", agent(dev, DECISION))
    session = taught(dev)
    session.hook("Stop")
    assert prompts(dev) == []

    session.hook("SessionEnd")
    assert [(each["text"], each["session"]) for each in proposals(dev)] == [(DECISION["text"], "s1")]
    session.start("resume")
    session.hook("SessionEnd")
    assert len(prompts(dev)) == 1

    session.ask("Now the refunds").reply("Done.").hook("SessionEnd")
    assert len(prompts(dev)) == 2 and len(proposals(dev)) == 1


def test_the_hook_does_not_wait_for_the_agent(dev):
    dev.cairn("config", "distill", agent(dev, DECISION, first=f"until [ -e {dev.home}/go ]; do sleep 0.05; done"))
    dev.env["CAIRN_HOOK_WAIT"] = "0"
    try:
        taught(dev).hook("SessionEnd")
        assert wait_for(lambda: prompts(dev))
    finally:
        dev.write("../go", "")
    assert wait_for((dev.state_dir / "distilled.json").exists)
    assert texts(proposals(dev)) == [DECISION["text"]]


def test_a_killed_session_waits_for_a_hook_and_not_a_command(dev):
    dev.cairn("config", "distill", agent(dev, DECISION))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as host:
        taught(dev, pid=host.pid).hook("Stop")
    dev.resume()
    assert prompts(dev) == []

    Session(dev, "next").ask("Carry on").hook("UserPromptSubmit")

    assert [each["session"] for each in proposals(dev)] == ["s1"]


def test_trivial_and_headless_sessions_are_distilled_only_by_hand(dev):
    dev.cairn("config", "distill", agent(dev))
    Session(dev, "trivial").ask("Which branch is this?").reply("It is main.").hook("SessionEnd")
    Session(dev, "headless").record("user", ASKED, entrypoint="sdk-cli").edit().reply(FOUND).hook("SessionEnd")
    assert prompts(dev) == []

    dev.cairn("distill", "--session", "head")
    assert len(prompts(dev)) == 1


def test_a_failure_reaches_doctor_and_is_not_retried(dev):
    dev.cairn("config", "distill", agent(dev, DECISION, first="echo out of credit >&2; exit 1"))
    taught(dev).hook("SessionEnd")
    Session(dev, "next").ask("Carry on").hook("UserPromptSubmit")

    [problem] = [check["text"] for check in dev.json("doctor")["checks"] if check["check"] == "problems"]
    assert "`cairn distill --session s1` failed" in problem and "(out of credit)" in problem
    assert len(prompts(dev)) == 1 and proposals(dev) == []


def test_the_agents_own_session_is_not_distilled_in_turn(dev):
    inner = taught(dev, "inner")
    end = {"hook_event_name": "SessionEnd", "session_id": "inner", "transcript_path": str(inner.path)}
    dev.write("../end.json", json.dumps(end | {"cwd": str(dev.path)}))
    dev.cairn("config", "distill", agent(dev, DECISION, first=f"cairn-hook claude < {dev.home}/end.json"))

    taught(dev).hook("SessionEnd")

    assert [session["id"] for session in dev.json("recall", "sessions")] == ["s1"]
    assert len(prompts(dev)) == 1 and not (dev.state_dir / spool.PROBLEMS).exists()


def test_only_the_user_switches_it_on_and_a_clone_can_switch_it_off(dev):
    dev.write(".cairn.yaml", f"distill: touch {dev.home}/ran\ndistill_calls: 9999\n")
    taught(dev).hook("SessionEnd")
    assert dev.json("config")["distill_calls"]["value"] == 20

    dev.write("../.config/cairn/config.yaml", f"distill: touch {dev.home}/ran\n")
    dev.cairn("config", "distill", "off")
    taught(dev, "s2").hook("SessionEnd")
    assert not (dev.home / "ran").exists()
    assert "an agent's name" in dev.fails("config", "distill", "true")

    dev.cairn("config", "distill", "--unset")
    taught(dev, "s3").hook("SessionEnd")
    assert (dev.home / "ran").exists()
