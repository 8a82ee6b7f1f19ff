import json
import os

from sessions_support import Session


def findings(dev, *arguments):
    report = json.loads(dev.run("doctor", "--json", *arguments).stdout)
    return [(each["status"], each["text"]) for each in report["checks"] if each["status"] != "ok"]


def test_a_hook_that_never_fired_is_noticed(dev):
    dev.cairn("hook", "setup", "--agent", "claude")
    dev.commit("Work")
    assert findings(dev) == [("warning", "claude: installed, but has never fired")]
    Session(dev).start()
    assert findings(dev) == []


def test_a_transcript_that_grows_but_is_not_understood(dev):
    session = Session(dev)
    for _ in range(5):
        session.record("new-format", "hello")
    session.hook("Stop")
    assert any("does not understand" in text for _, text in findings(dev))


def test_fix_mends_locks_hooks_and_an_empty_directory(dev):
    dev.cairn("hook", "setup", "--agent", "claude")
    dev.snapshot({"a.md": "a"})
    dev.remember({"a.md": None})
    os.utime(dev.write(".git/refs/cairn/context.lock", ""), (0, 0))
    (dev.path / ".claude/settings.local.json").unlink()
    hook = dev.path / ".git/hooks/post-commit"
    hook.write_text(hook.read_text().replace("/cairn-hook", "/moved/cairn-hook"))
    assert "3 errors" in dev.fails("doctor")
    assert [status for status, _ in findings(dev, "--fix")] == ["fixed"] * 3
    assert all("never fired" in text for _, text in findings(dev))
    assert dev.memory() == {"a.md": "a"}


def test_an_unreachable_remote_and_a_missing_object(world):
    dev = world.clone("dev")
    dev.note("think", "one")
    dev.git("remote", "set-url", "origin", "/nowhere")
    blob = dev.git("ls-tree", "-r", "--object-only", "refs/cairn/context")
    (dev.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    said = " ".join(text for _, text in findings(dev))
    assert blob in said and "does not answer" in said
