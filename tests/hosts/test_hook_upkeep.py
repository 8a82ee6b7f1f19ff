"""Agents' hooks after setup: what doctor sees, what a removal takes, and what stays the team's."""

import json
import re

import pytest
from hooks_support import doctor, leftovers, statuses, worktree

from cairn.hosts import NAMES

EVERY_AGENT = [f"--agent={name}" for name in NAMES]
FILES = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}


def edit(path, change):
    values = json.loads(path.read_text())
    change(values)
    path.write_text(json.dumps(values))


def named_command(hint):
    return re.search("`cairn (.*?)`", hint)[1].split()


@pytest.mark.parametrize("agent", NAMES)
def test_every_host_installs_all_that_is_asked_and_leaves_nothing(dev, agent):
    def written():
        return "".join(path.read_text() for path in dev.path.rglob("*") if path.is_file() and ".git" not in path.parts)

    dev.cairn("hook", "setup", "--agent", agent)
    without_mcp = written()
    assert "cairn-hook" in without_mcp
    dev.cairn("hook", "setup", "--agent", agent, "--mcp")
    assert written().count("mcp") > without_mcp.count("mcp")
    dev.cairn("hook", "remove")
    assert leftovers(dev) == []


def test_hooks_that_are_partly_there_are_mended(dev):
    dev.cairn("hook", "setup", *EVERY_AGENT)
    for name in FILES.values():
        edit(dev.path / name, lambda values: values["hooks"].pop("SessionEnd"))
    plugin = dev.path / ".opencode/plugins/cairn.js"
    plugin.write_text(plugin.read_text()[:200])
    assert "4 errors" in dev.fails("doctor")
    checks = dev.json("doctor", "--fix")["checks"]
    assert [each["text"].partition(":")[0] for each in checks if each["status"] == "fixed"] == [*FILES, "opencode"]
    assert all("SessionEnd" in (dev.path / name).read_text() for name in FILES.values())


@pytest.mark.parametrize(
    ("agent", "name", "content"),
    [
        ("claude", ".claude/settings.json", '{"disableAllHooks": true}'),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"disabled": ["cairn"]}}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
        ("codex", ".codex/config.toml", '[hooks.state."ROOT/.codex/hooks.json:session_start:0:0"]\nenabled = false\n'),
    ],
)
def test_hooks_that_were_switched_off_are_not_ok_for_having_fired(dev, agent, name, content):
    dev.cairn("hook", "setup", "--agent", agent)
    dev.write(f".git/cairn/fired/{agent}", "")
    dev.write(f"../{name}", content.replace("ROOT", str(dev.path)))
    assert statuses(dev, "--fix", about=agent) == {"warning"}


def test_a_new_worktree_gets_what_each_host_needs_and_a_removal_reaches_it(dev):
    dev.write(FILES["claude"], '{"env": {"KEY": "mine"}}')
    dev.cairn("hook", "setup", "--mcp", *EVERY_AGENT)
    side = worktree(dev)
    checks = side.json("doctor", "--fix")["checks"]
    assert [each["text"].partition(":")[0] for each in checks if each["status"] == "fixed"] == list(NAMES[1:])
    side.cairn("hook", "setup", "--agent", "claude", "--mcp")
    edit(dev.path / FILES["claude"], lambda values: values.update(model="x"))
    edit(side.path / FILES["gemini"], lambda values: values.update(ui={}))

    dev.cairn("hook", "remove", "--agent", "opencode")
    assert side.git("status", "--porcelain") == ""
    dev.cairn("hook", "remove")

    assert leftovers(dev) == []
    assert side.git("status", "--porcelain", "-uall") == "?? .gemini/settings.json"


def test_the_teams_hooks_change_only_with_shared(dev):
    dev.cairn("hook", "setup", "--shared", "--mcp", *EVERY_AGENT)
    edit(dev.path / FILES["gemini"], lambda values: values["hooks"].pop("SessionEnd"))
    dev.git("add", ".")
    dev.git("commit", "-qm", "Share the hooks")

    [finding] = doctor(dev, "--fix", about="gemini")
    assert (finding["status"], dev.git("status", "--porcelain")) == ("error", "")
    dev.cairn(*named_command(finding["hint"]))
    assert "SessionEnd" in (dev.path / FILES["gemini"]).read_text()
    dev.git("checkout", ".")

    advice = [step["advice"] for step in dev.json("hook", "remove") if step["advice"]]
    assert (len(advice), dev.git("status", "--porcelain")) == (len(NAMES), "")
    for hint in advice:
        dev.cairn(*named_command(hint))
    assert leftovers(dev) == []


def test_a_link_does_not_lead_a_personal_setup_into_a_tracked_file(dev):
    dev.commit("Add settings", {"team.json": "{}"})
    (dev.path / ".claude").mkdir()
    (dev.path / FILES["claude"]).symlink_to("../team.json")
    assert "is tracked" in dev.fails("hook", "setup", "--agent", "claude")
    assert (dev.path / "team.json").read_text() == "{}"


def test_init_passes_over_tracked_settings_and_names_the_way_to_change_them(dev):
    (dev.home / ".gemini").mkdir()
    dev.commit("Add settings", {FILES["gemini"]: "{}"})
    [step] = [step for step in dev.json("init")["steps"] if step["subject"] == "gemini"]
    assert dev.git("status", "--porcelain") == ""
    assert named_command(step["advice"]) == ["init", "--global"]
    [step] = [step for step in dev.json("hook", "setup") if step["subject"] == "gemini"]
    dev.cairn(*named_command(step["advice"]))
    assert "cairn-hook gemini" in (dev.path / FILES["gemini"]).read_text()


@pytest.mark.parametrize(("agent", "name"), [("claude", FILES["claude"]), ("codex", ".codex/config.toml")])
def test_an_oversized_settings_file_is_refused_and_stops_nothing_else(dev, agent, name):
    path = dev.write(name, " " * (4 * 1024 * 1024 + 1))
    assert f"{name} is over the limit of 4 MiB" in dev.fails("hook", "setup", "--agent", agent, "--mcp")
    assert path.stat().st_size == 4 * 1024 * 1024 + 1
    assert dev.note("goal", "go on") == dev.resume()["goal"]["id"]


def test_the_first_releases_setup_is_sound_and_gains_the_new_permissions_at_the_next(dev, first_release):
    every_host = [f"--agent={name}" for name in ("claude", "codex", "gemini", "opencode")]
    first_release(dev, "hook", "setup", *every_host)
    hooks = (dev.path / ".codex/hooks.json").read_bytes()
    assert dev.run("doctor").returncode == 0

    dev.cairn("hook", "setup", *every_host)

    rules = (".claude/settings.local.json", ".codex/rules/cairn.rules", ".opencode/plugins/cairn.js")
    for path in (*(dev.path / name for name in rules), *dev.home.glob(".gemini/policies/*")):
        assert "knowledge" in path.read_text() and "lesson" in path.read_text()
    renewed = json.loads((dev.path / ".codex/hooks.json").read_bytes())
    del renewed["hooks"]["SubagentStart"]
    assert renewed == json.loads(hooks)  # so Codex still trusts them


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode"])
def test_doctor_warns_of_what_the_first_releases_setup_lacks_and_mends_it(dev, first_release, host):
    first_release(dev, "hook", "setup", "--agent", host)
    said = " ".join(dev.cairn("doctor").split())
    assert f"{host}: its setup lacks" in said and "the permission to run `cairn " in said
    assert ("the SubagentStart hook" in said) == (host in ("claude", "codex"))

    dev.cairn("doctor", "--fix")

    assert "lacks" not in dev.cairn("doctor")
