import json
import re

import pytest
from morning_support import Night, features
from support import token

from cairn.base import clock
from cairn.context import payloads
from cairn.git.repo import Repo
from cairn.harness import run_record

pytestmark = pytest.mark.slow


def status(clone):
    return clone.json("harness", "status")


def kinds(found, part="needs_you"):
    return [(need["kind"], need["feature"]) for need in found[part]]


def paste(clone, need, purpose):
    command = next(each["command"] for each in need["commands"] if each["purpose"] == purpose)
    assert f"`{command}`" in need["hint"]
    result = clone.spawn("sh", "-c", command)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_it_tells_a_live_run_from_a_dead_one(dev):
    before = set((dev.path / ".git").rglob("*"))
    assert "no feature list" in dev.cairn("harness", "status") and status(dev)["state"] == "none"
    assert set((dev.path / ".git").rglob("*")) == before
    dev.commit("Plan", {"features.json": features("a"), "a": ""})
    dev.git("worktree", "add", "-q", "../other")
    night = Night(dev)
    night.record(features=["a"], sessions=2, cost_usd=1.5)
    with run_record.lock(Repo(dev.path)).held(0):
        found = status(dev)
        assert [found[key] for key in ("state", "feature", "sessions", "cost_usd")] == ["running", "a", 2, 1.5]
        night.record(waiting_until=clock.now() + clock.HOUR, cause=f"rate limit for {token()}")
        found, other = status(dev), status(dev.at(dev.path.parent / "other"))
        assert found["state"] == "waiting" and "rate limit for [masked" in found["summary"] and not found["needs_you"]
        assert other["state"] == "none"
        assert other["other_runs"] == [{"worktree": str(dev.path), "state": "waiting", "building": []}]
    found = status(dev)
    assert (found["state"], found["cost_usd"], kinds(found)) == ("dead", None, [("dead", None)])
    night.record(ended=clock.now(), outcome="out-of-money")
    assert "--max-cost" in status(dev)["needs_you"][0]["text"]
    night.record(ended=clock.now(), outcome="complete")
    dev.cairn("feature", "verify", "a")
    assert status(dev)["state"] == "complete"
    (dev.path / "a").unlink()
    found = status(dev)
    assert (found["state"], kinds(found, "worth_a_look")) == ("stopped", [("incomplete", None)])
    dev.fails("feature", "verify", "a")
    assert kinds(status(dev)) == [("regression", "a")]
    dev.write("features.json", "[{")
    found = status(dev)
    assert (found["state"], found["features"], kinds(found)) == ("stopped", None, [("broken-list", None)])


def test_each_need_has_commands_that_work_and_ends_when_it_is_settled(dev, mate):
    odd = "-x; touch $HOME/ran"
    more = {"late": {"depends_on": ["hard"]}, "bare": {"verify": None}}
    names = ("easy", "held", "hard", "late", "bare", "vacuous", odd)
    dev.commit("Plan", {"features.json": features(*names, **more), "easy": ""})
    night = Night(dev, start=clock.now() - 9 * clock.DAY)
    night.note("asked", "easy", "Long ago?", private=True)
    night.now += 8 * clock.DAY
    night.write("message", "a person's, between sessions")

    def ask():
        night.write("message", "Which currency?")
        night.write("checkpoint", "no key", payloads.TaskState("blocked"), key="stripe")
        night.write("todo", "buy a domain", payloads.Assignment("mate@example.com"))
        night.write("todo", "the agent's own")
        night.write("message", "another branch's", branch="other")

    spare = night.session("easy", "deferred", "rate limit", work={"draft": "1"}, seconds=30)
    dev.write(".git/cairn/kept/1/.env", "")
    night.session("easy", "verified", during=ask, cost_usd=0.5, tokens_in=7, paths=[".env"], kept="cairn/kept/1")
    night.note("asked", "easy", "Shall I\x1b[2J go on?", private=True)
    night.note("own-check", "easy", paths=["easy"])
    night.session("held", "held", work={"a test.py": "weaker", "held": "honest"}, paths=["a test.py"], cost_usd=2.0)
    night.session("hard", "contaminated", "it broke easy", work={"hard": "attempt"}, output="got 500")
    night.note("gave-up", "hard", "after 3 tries")
    vacuous = night.note("never-failed", "vacuous")
    night.note("stopped", None, "the host is not logged in")
    more[odd] = {"priority": 1}
    dev.write("features.json", features(*names, **more))
    dev.cairn("feature", "verify", "easy")

    found = status(dev)
    assert kinds(found) == [
        ("stopped", None),
        *[("question", "easy")] * 4,
        ("held", "held"),
        ("never-failed", "vacuous"),
        ("unaccepted", odd),
        ("gave-up", "hard"),
        ("no-check", "bare"),
        ("left-out", "easy"),
    ]
    assert kinds(found, "worth_a_look") == [("own-check", "easy"), ("rescue", None)]
    assert found["worth_a_look"][1]["rescue"] == [spare]
    _, message, _, _, asked, held, _, changed, hard, _, left_out = found["needs_you"]
    assert re.fullmatch(r"Given up after 3 tries\. .* because it broke easy\. Waiting for .*: late\.", hard["text"])
    assert hard["output"] == "got 500" and "+attempt" in paste(dev, hard, "look")
    assert re.findall(r"(?m)^\+\w+", paste(dev, held, "look")) == ["+weaker"]
    assert ".env" in paste(dev, left_out, "look")
    assert (found["sessions"], found["cost_usd"]) == (4, 2.5)
    used = [(row["feature"], row["sessions"], row["seconds"], row["cost_usd"]) for row in found["by_feature"]]
    assert used == [("held", 1, 600, 2.0), ("easy", 2, 630, 0.5), ("hard", 1, 600, None)]
    shown = dev.cairn("harness", "status")
    assert "\x1b" not in shown and re.search(r"easy +verified +2 +10m +\$0.50\+ +7\+ +unknown", shown)

    dev.git("commit", "-qam", "Night")
    dev.git("push", "-q")
    dev.cairn("push")
    mate.git("pull", "-q")
    mate.cairn("pull")
    theirs = status(mate)
    assert (theirs["state"], theirs["by_feature"]) == ("stopped", found["by_feature"])
    assert "only there" in theirs["needs_you"][4]["text"] and not re.search("Shall I|refs/cairn", json.dumps(theirs))

    for need, purpose in ((message, "close"), (asked, "dismiss"), (held, "refuse"), (changed, "accept")):
        paste(dev, need, purpose)
    night.write("accept", "", payloads.Acceptance(settles=[vacuous]), key="vacuous")
    night.note("verified", "held", session="f" * 32)  # offered again, with no session of its own
    dev.write("hard", "")
    dev.cairn("feature", "verify", "hard")
    dev.spawn("rm", "-r", ".git/cairn/kept/1")
    found = status(dev)
    assert kinds(found) == [("question", "easy"), ("question", "easy"), ("no-check", "bare")]
    assert len(found["by_session"]) == 4 and not (dev.home / "ran").exists()

    night.note("started", "late", session="e" * 32)
    night.write("message", "Last words?")
    assert {("dead", "late"), ("question", "late")} < set(kinds(status(dev)))
