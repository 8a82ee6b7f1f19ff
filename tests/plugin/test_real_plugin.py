"""Each real host installs the plugin from this repository's files. See docs/plugin.md."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import rig
from support import PROJECT, texts

from cairn.clone import spool

pytestmark = pytest.mark.slow

FILES = (".claude-plugin", "plugin", "gemini-extension.json", "hooks", "skills")
GOAL = "Ship the autumn discounts"
ASKED = "Count each quantity"
NOTICE = "does nothing until cairn is installed"
SKILL = "search-and-note-project-memory"
NOTE = {"kind": "decision", "text": "Prices are cents"}
DIALOG = [sys.executable, str(Path(__file__).with_name("answer_dialog.py"))]
STEPS = ("Trust all and continue", "2\r", NOTICE, "", "Good morning", "\x04\x04")
# Codex's hooks are trusted in its interface, and only that shows a hook's message.
FIRST_SESSION = {"codex": shlex.join([*DIALOG, *STEPS, "--", "codex", "--no-daemon", "Hello"])}
INSTALL = {
    "claude": """
        claude plugin validate --strict "$0/.claude-plugin/marketplace.json"
        claude plugin validate --strict "$0/plugin"
        claude plugin marketplace add "$0"
        claude plugin install cairn@cairn""",
    # The rig switches plugins off. The scripted model calls a tool at once, so Codex has to wait for the server.
    "codex": """
        sed -i 's/^plugins = false/plugins = true/; 1i mcp_optional_startup_grace_ms = 20000' ~/.codex/config.toml
        codex plugin marketplace add "$0"
        codex plugin add cairn@cairn""",
    "gemini": 'echo y | gemini extensions install "$0" --consent',
}
SESSION = {
    "claude": "claude -p --output-format stream-json --verbose --allowedTools mcp__plugin_cairn_cairn",
    "codex": "codex exec",
    "gemini": "gemini -m gemini-2.5-pro --approval-mode yolo",
}
CALL = {
    "claude": rig.call("mcp__plugin_cairn_cairn__note", **NOTE),
    "codex": {
        "tools": [
            {
                "namespace": "functions",
                "name": "exec",
                "input": f"text(await tools.mcp__cairn__note({json.dumps(NOTE)}))",
            }
        ]
    },
    "gemini": rig.call("mcp_cairn_note", **NOTE),
}


@pytest.mark.parametrize("host", INSTALL)
def test_it_asks_for_cairn_and_then_briefs_records_and_serves(dev, host, tmp_path):
    source = tmp_path / "a clone"
    source.mkdir()
    assert dev.spawn("cp", "-a", *(PROJECT / name for name in FILES), source).returncode == 0
    dev.note("goal", GOAL)
    programs = [shutil.which(name) for name in ("cairn", "cairn-hook")]
    dev.env["PATH"] = dev.env["PATH"].partition(":")[2]
    script = f"""{INSTALL[host]}
        echo Hello | {FIRST_SESSION.get(host, SESSION[host])} >~/without 2>&1 || {{ cat ~/without; exit 1; }}
        mkdir -p ~/.local/bin
        ln -s {shlex.join(programs)} ~/.local/bin
        echo {ASKED} | {SESSION[host]} >~/with 2>&1"""
    # Codex's interface also asks the model for a title, in a request that has no skills.
    turns = [{"text": "Good morning", "with": SKILL}, CALL[host] | {"with": ASKED}, {"text": "Noted.", "with": ASKED}]

    run = rig.with_host(dev, host, turns, "sh", "-ec", script, source, trusted=True)

    without, with_cairn = ((dev.home / name).read_text() for name in ("without", "with"))
    assert NOTICE in without and NOTICE not in with_cairn + run.requests[0]
    for complaint in ("MCP issues", "Invalid hook", '"status":"failed"', "Failed", "failed to start"):
        assert complaint not in without + with_cairn
    briefed = next(request for request in run.requests if ASKED in request)
    assert GOAL not in run.requests[0] and briefed.count(GOAL) == 1 and SKILL in briefed
    [session] = dev.json("recall", "sessions")
    assert (session["agent"], session["state"]) == (host, "finished")
    assert [texts(dev.log(kind)) for kind in ("request", "decision", "reply")] == [[ASKED], [NOTE["text"]], ["Noted."]]
    assert dev.git("status", "--porcelain") == ""
    assert not (dev.state_dir / spool.PROBLEMS).exists()
