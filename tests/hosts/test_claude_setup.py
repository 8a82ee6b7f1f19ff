import json

import pytest
from sessions_support import Session

LOCAL = ".claude/settings.local.json"
THEIRS = {
    "model": "x",
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify"}]}]},
    "permissions": {"allow": ["Bash(ls *)"], "deny": []},
}


def test_setup_merges_is_idempotent_and_comes_off_cleanly(dev):
    original = ("\ufeff" + json.dumps(THEIRS, indent="\t")).replace("\n", "\r\n").encode()
    path = dev.write(LOCAL, original)
    status = dev.git("status", "--porcelain")
    dev.cairn("hook", "setup", "--agent", "claude", "--mcp")
    once = path.read_bytes()
    dev.cairn("hook", "setup", "--agent", "claude")
    assert (path.read_bytes(), dev.git("status", "--porcelain")) == (once, status)
    settings = json.loads(once)
    assert (settings["model"], settings["hooks"]["Stop"][0]) == ("x", THEIRS["hooks"]["Stop"][0])
    assert not [event for event in settings["hooks"] if "Tool" in event]
    rules = " ".join(settings["permissions"]["allow"])
    assert "Bash(ls *)" in rules and "Bash(cairn capture decision *)" in rules
    assert not any(
        word in rules for word in ("push", "restore", "forget", "memory", "cairn *", "capture *", "recall *")
    )
    assert json.loads((dev.path / ".mcp.json").read_text())["mcpServers"]["cairn"]["args"] == ["mcp"]
    dev.cairn("hook", "remove")
    assert (path.read_bytes(), (dev.path / ".mcp.json").exists()) == (original, False)


def test_what_the_user_added_since_survives_removal(dev):
    dev.cairn("hook", "setup", "--agent", "claude")
    assert dev.git("status", "--porcelain") == ""
    path = dev.path / LOCAL
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "y"}))
    dev.cairn("hook", "remove")
    assert json.loads(path.read_text()) == {"model": "y"}


@pytest.mark.parametrize("content", ['{"hooks": ', "[]", '{"hooks": "none"}', '{"permissions": {"allow": "all"}}'])
def test_a_file_that_cannot_be_understood_is_not_overwritten(dev, content):
    path = dev.write(LOCAL, content)
    assert LOCAL in dev.fails("hook", "setup", "--agent", "claude")
    assert path.read_text() == content


def test_shared_settings_hold_no_path_of_this_machine(dev):
    dev.cairn("hook", "setup", "--agent", "claude", "--shared")
    assert dev.git("status", "--porcelain", "-uall") == "?? .claude/settings.json"
    content = (dev.path / ".claude/settings.json").read_text()
    for everyones in ("/dev/null", "$HOME/.local/state/cairn-notice", "$HOME/.local/state"):
        content = content.replace(everyones, "")
    assert "/" not in content


def test_the_installed_line_briefs_and_survives_an_uninstall(dev):
    dev.cairn("hook", "setup", "--agent", "claude")
    line = json.loads((dev.path / LOCAL).read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    payload = '{"hook_event_name": "SessionStart", "session_id": "s"}'
    assert "Resume briefing" in dev.spawn("sh", "-c", line, stdin=payload).stdout
    assert dev.spawn("sh", "-c", line.replace("cairn-hook", "gone"), stdin=payload).returncode == 0


def test_init_briefs_from_this_projects_past_transcripts_only(dev):
    Session(dev, "old", days_ago=20).ask("Add refunds to the cart page").edit().reply("Refunds are in.")
    neighbour = dev.at(dev.home / "shop-admin")
    neighbour.path.mkdir()
    Session(neighbour, "other", days_ago=1).ask("Rewrite the admin login page").reply("Rewritten.")
    dev.remember({"a.md": "a"})
    shown = dev.cairn("init")
    assert "Goal:   Add refunds to the cart page" in shown and "1 past session, 1 memory file" in shown
    assert [session["id"] for session in dev.json("recall", "sessions")] == ["old"]
    assert dev.git("status", "--porcelain") == ""
