"""`cairn init --global` is all that a real host needs. See docs/everywhere.md."""

from pathlib import Path

import pytest
import rig
from support import texts

from cairn.clone import spool

pytestmark = pytest.mark.slow

FIRST, SECOND = "Make the cart total count quantities", "Carry on"
SETTINGS = {
    ".claude/settings.json": b'{\r\n\t"permissions": {"allow": [],  "deny": ["WebFetch"]}\r\n}',
    ".codex/hooks.json": b'{ "hooks": {"Stop": []} }',
    ".gemini/settings.json": Path(rig.__file__).with_name("gemini_settings.json").read_bytes(),
}


def briefings(run):
    """Gemini CLI escapes the tag's brackets."""
    return run.requests[0].replace("&lt;", "<").split("<cairn-briefing")[1:]


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode", "copilot"])
def test_a_later_clone_is_recorded_and_briefed_once(world, host):
    dev = world.person("dev")
    approval = ["--allow-all-tools"] if host == "copilot" else []  # it gets no permission rule
    before = {dev.write(dev.home / name, content): content for name, content in SETTINGS.items()}
    changed = list(map(Path, dev.at(dev.home).json("init", "--global", "--yes", "--agent", host)["changed"]))
    dev.git("clone", "-q", world.origin.path.as_uri(), ".")

    turns = [rig.shell(host, "cairn capture todo 'Round the totals'"), {"text": "Noted."}]
    first = rig.run(dev, host, FIRST, turns, *approval)
    assert len(briefings(first)) == 1 and dev.git("status", "--porcelain", "--ignored") == ""
    dev.cairn("hook", "setup", "--agent", host)  # which all but Codex, for want of trust, now run as well
    [briefing] = briefings(rig.run(dev, host, SECOND, [{"text": "On it."}]))

    assert FIRST in briefing and "Round the totals" in briefing
    assert texts(dev.log("request")) == [SECOND, FIRST] and texts(dev.log("reply")) == ["On it.", "Noted."]
    assert [(each["agent"], each["state"]) for each in dev.json("recall", "sessions")] == [(host, "finished")] * 2
    assert not (dev.state_dir / spool.PROBLEMS).exists()

    dev.cairn("uninstall", "--global")
    assert changed and {path: path.read_bytes() for path in (*before, *changed) if path.exists()} == before
