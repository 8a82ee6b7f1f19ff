"""`cairn init` in the repositories that people have, and what it says at the end."""

import pytest
from hooks_support import doctor, leftovers, worktree
from sessions_support import Session

from cairn.install import setup
from cairn.workspace import Workspace

FILES = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
AGENTS = [f"--agent={name}" for name in (*FILES, "opencode")]


def next_step(clone, *agents):
    return clone.json("init", *(f"--agent={name}" for name in agents))["next_step"]["code"]


def test_tracked_settings_get_one_remedy_and_past_sessions_are_still_read(dev):
    dev.commit("Add settings", dict.fromkeys(FILES.values(), "{}"))
    Session(dev, "old", days_ago=3).ask("Add refunds to the cart page").edit().reply("Refunds are in.")
    worktree(dev)

    shown = dev.cairn("init", *AGENTS)

    assert shown.count("is tracked") == 3 and shown.count("cairn init --global") == 1
    assert shown.splitlines()[-1].startswith("Next: Run `cairn init --global`")
    assert "1 past session" in shown and dev.git("status", "--porcelain") == ""
    assert "--shared" in dev.fails("hook", "setup", "--agent", "codex")
    assert next_step(dev, "gemini", "copilot") == "mend"
    [finding] = doctor(dev, about="gemini")
    assert finding["status"] == "warning" and "is tracked" in finding["text"] and "init --global" in finding["hint"]
    dev.cairn("init", "--global", "--yes", "--agent=codex")
    assert "tracked" not in str(doctor(dev, about="codex"))
    dev.git("rm", "-q", FILES["gemini"])
    assert doctor(dev, about="gemini")[0]["hint"] == "run `cairn init`"
    dev.cairn("hook", "remove")
    assert doctor(dev, about="gemini") == []


def test_user_level_hooks_are_the_remedy_only_where_they_run(dev):
    def said():
        result = dev.json("init", "--agent=claude")
        return " ".join(step["outcome"] for step in result["steps"]), result["next_step"]

    dev.commit("Add settings", {FILES["claude"]: "{}"})
    Session(dev, "old", days_ago=3).ask("Add refunds to the cart page").reply("Refunds are in.")
    dev.cairn("init", "--global", "--yes", "--agent=claude")
    dev.cairn("config", "--global", "sync", "auto")  # which pushes nothing before a push by hand
    outcomes, then = said()
    assert "are there for that" in outcomes and "next push" not in outcomes and then["code"] == "start"
    dev.write(".claude/settings.json", '{"disableAllHooks": true}')
    assert "will not run: disableAllHooks" in said()[1]["text"]
    dev.cairn("config", "--global", "exclude", ".")
    outcomes, then = said()
    assert "is excluded" in outcomes and then["code"] == "mend" and "--shared" in then["text"]


def test_a_file_that_cannot_be_used_is_a_line_and_a_link_is_written_through(dev):
    dev.write(FILES["claude"], "{,}")
    dev.write("../.codex/config.toml", "[features]\nhooks = false\n")
    mine = dev.write(dev.home / "dotfiles/gemini.json", '{"hooks": {}}')
    mine.chmod(0o444)
    (dev.path / ".gemini").mkdir()
    (dev.path / FILES["gemini"]).symlink_to(mine)

    named = dev.run("init", *AGENTS)
    shown = named.stdout

    assert named.returncode == 1 and "is not valid JSON" in named.stderr
    assert "is not valid JSON" in shown and "features.hooks is false" in shown and f"a link to {mine}" in shown
    assert "cairn-hook" in mine.read_text() and (dev.path / FILES["claude"]).read_text() == "{,}"
    assert '"mend"' in dev.run("init", "--agent=claude", "--json").stdout and next_step(dev, "codex") == "mend"
    (dev.home / ".claude").mkdir(exist_ok=True)
    assert "is not valid JSON" in dev.cairn("init")  # a host that is merely found does not fail it
    dev.cairn("hook", "remove")
    assert (mine.read_text(), mine.stat().st_mode & 0o777) == ('{"hooks": {}}', 0o444)


@pytest.mark.parametrize(
    ("name", "start", "codex"), [("shop.git", "shop.git", "b"), (".bare", ".", "."), (".bare", "a", ".")]
)
def test_every_worktree_of_a_bare_repository_is_set_up(world, name, start, codex):
    top = world.person("dev")
    top.git("clone", "-q", "--bare", world.origin.path.as_uri(), name)
    if name == ".bare":
        top.write(".git", "gitdir: ./.bare\n")
    for branch in "ab":
        top.git("-C", name, "worktree", "add", "-q", f"../{branch}")
    here, other = top.at(top.path / start), top.at(top.path / "b")
    other.root = top.path / name
    other.remember({"a.md": "Totals are in cents."})

    assert here.json("init", *AGENTS)["learned"]["memory_files"] == 1

    assert "cairn-hook" in (top.path / codex / FILES["codex"]).read_text()
    checks = [each["text"] for each in other.json("doctor")["checks"] if each["check"] == "hooks"]
    assert len(checks) == 5 and all("installed, but has never fired" in each for each in checks)
    assert other.git("status", "--porcelain") == ""
    here.cairn("hook", "remove")
    assert [path for path in leftovers(top) if f"/{name}/cairn/recall" not in path] == []  # not a hook
    assert list(top.path.rglob(".codex")) == []


def test_it_shows_what_it_learned_and_one_next_step_at_a_time(dev, mate):
    assert next_step(dev, "claude") == "start"
    mate.note("goal", "Ship refunds")
    for number in range(3):
        mate.note("decision", f"Decision {number}")
    mate.note("rejected", "Rounding each line", "--why", "totals drift")
    mate.cairn("push")
    assert next_step(dev, "claude", "codex") == "trust"
    Session(dev, "old").start()
    Session(dev, "old").ask("Add refunds to the cart page").reply("Done.").hook("Stop")
    assert next_step(dev, "claude", "codex") == "pull"  # Codex is not what is used here
    dev.cairn("pull")
    dev.commit("Keep totals in cents\n\nWe use integers instead of floats, because floats drift.", {"a.py": ""})

    learned, _, last = dev.cairn("init", "--agent=claude").partition("What cairn learned")[2].partition("Next:")

    assert "1 past session" in learned and "1 rejected approach" in learned and "Ship refunds" in learned
    assert "Rounding each line: totals drift" in learned and learned.count("Decision:") == 2
    assert "`cairn review`" in last and dev.json("review")


def test_a_new_worktree_is_prepared_without_changing_the_hooks_that_were_trusted(dev, project):
    dev.cairn("hook", "setup", *AGENTS)
    hooks = dev.path / FILES["codex"]
    trusted = hooks.read_text().replace("/cairn-hook", "/./cairn-hook")
    hooks.write_text(trusted)
    side = worktree(dev)

    setup.prepare_worktree(Workspace(dev.path, pytest.fail), side.path)

    assert list((side.path / ".codex").iterdir()) == [] and hooks.read_text() == trusted
    assert "cairn-hook" in (side.path / FILES["gemini"]).read_text() and side.git("status", "--porcelain") == ""
