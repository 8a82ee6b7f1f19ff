"""The commands in the recipes for throwaway clones are run, with a played agent."""

import re

import pytest
import yaml
from sessions_support import Session
from support import PROJECT, take_only_branches, texts

MANUAL = (PROJECT / "docs/guides/ci.md").read_text(encoding="utf-8")


@pytest.fixture
def throwaway(world, dev):
    dev.git("switch", "-qc", "discounts")
    dev.commit("Begin")
    dev.git("push", "-qu", "origin", "discounts")
    dev.note("goal", "Apply discounts before tax")
    dev.cairn("push")
    clone = world.clone("runner", "--depth=1", "--single-branch", "--branch=discounts")
    (clone.home / ".gitconfig").unlink()
    del clone.env["CAIRN_HOOK_WAIT"]
    return clone


def shell(clone, script):
    done = clone.spawn("sh", "-ec", script)
    assert done.returncode == 0, done.stderr


def agent_works(clone):
    """It is cut off: its session never ends."""
    session = Session(clone, branch="discounts")
    assert "Apply discounts before tax" in session.start()
    session.ask("Address the comments about rounding").hook("UserPromptSubmit", prompt="x")
    clone.note("rejected", "Round each line")
    return session


def test_github_actions(dev, throwaway):
    job = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])["jobs"]["agent"]
    throwaway.env |= job["env"]
    for step in job["steps"]:
        if step.get("name") == "Agent":
            agent_works(throwaway)
        elif "run" in step and step["name"] != "Install cairn":
            shell(throwaway, step["run"])

    dev.cairn("pull")

    [note] = dev.log("rejected")
    assert (note["branch"], note["author"]) == ("discounts", "CI agent <ci-agent@example.com>")


def test_a_cloud_agent_behind_a_proxy_that_takes_only_branches(world, dev, throwaway):
    section = MANUAL.partition("## A cloud agent")[2]
    take_only_branches(world.origin)
    throwaway.env |= dict(re.findall(r"`(CAIRN_\w+)=(\w+)`", section)[:2])
    shell(throwaway, re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1])

    agent_works(throwaway).edit().reply("Done.").hook("Stop")

    dev.cairn("pull")
    assert texts(dev.log("rejected")) == ["Round each line"]
