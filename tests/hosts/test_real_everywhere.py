"""`cairn init --global` is all that a real host needs. See docs/everywhere.md."""

import pytest
import rig
from support import texts

from cairn.clone import spool

pytestmark = pytest.mark.slow

FIRST, SECOND = "Make the cart total count quantities", "Carry on"


def briefings(run):
    """Gemini CLI escapes the tag's brackets."""
    return run.requests[0].replace("&lt;", "<").split("<cairn-briefing")[1:]


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode"])
def test_a_later_clone_is_recorded_and_briefed_once(world, host):
    dev = world.person("dev")
    dev.cairn("init", "--global", "--yes", "--agent", host)
    dev.git("clone", "-q", world.origin.path.as_uri(), ".")

    first = rig.run(dev, host, FIRST, [rig.shell(host, "cairn capture todo 'Round the totals'"), {"text": "Noted."}])
    assert len(briefings(first)) == 1 and dev.git("status", "--porcelain", "--ignored") == ""
    dev.cairn("hook", "setup", "--agent", host)  # which all but Codex, for want of trust, now run as well
    [briefing] = briefings(rig.run(dev, host, SECOND, [{"text": "On it."}]))

    assert FIRST in briefing and "Round the totals" in briefing
    assert texts(dev.log("request")) == [SECOND, FIRST] and texts(dev.log("reply")) == ["On it.", "Noted."]
    assert [(each["agent"], each["state"]) for each in dev.json("recall", "sessions")] == [(host, "finished")] * 2
    assert not (dev.state_dir / spool.PROBLEMS).exists()
