"""The team's hooks, on machines with this cairn, an older one or none."""

import json

import pytest
import rig
from support import PATH, needs

from cairn.hosts import hook_lines, settings
from cairn.hosts.contract import Wiring

WITHOUT_CAIRN = {"PATH": PATH.partition(":")[2]}
FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}


def shared_line(clone, host):
    clone.cairn("hook", "setup", "--shared", "--agent", host)
    return json.loads((clone.path / FILES[host]).read_text())["hooks"]["SessionStart"][0]["hooks"][0]["command"]


def without_cairn(clone, line):
    # With pipefail, a payload that is not read to its end fails the command.
    command = 'head -c 200000 /dev/zero | sh -c "$0"'
    result = clone.spawn("bash", "-o", "pipefail", "-c", command, line, env=WITHOUT_CAIRN)
    assert result.returncode == 0
    return result.stdout, result.stderr


def test_a_teammate_without_cairn_is_told_once(dev):
    other = hook_lines.hook_line(Wiring("cairn-hook", "cairn", "cairn", shared=True, mcp=False), "copilot", "start")
    assert "cairn-hook copilot --shared start ||" in other
    reply, logged = without_cairn(dev, other)
    assert reply == "" and "pipx install" in logged

    lines = [shared_line(dev, host) for host in FILES]
    reply, logged = without_cairn(dev, lines[0])
    assert "pipx install" in json.loads(reply)["systemMessage"] and logged == ""
    assert {without_cairn(dev, line) for line in [other, *lines]} == {("", "")}


def test_this_release_and_the_first_both_run_the_line_and_know_it_as_theirs(dev, first_release, tmp_path_factory):
    line = shared_line(dev, "claude")
    assert "CAIRN_HOST_PID=$PPID cairn-hook claude --shared ||" in line
    dev.note("goal", "Ship the discounts")
    [old] = tmp_path_factory.getbasetemp().glob("release0/src")
    for session, env in (("new", {}), ("old", {"PYTHONPATH": str(old)})):
        payload = json.dumps({"hook_event_name": "SessionStart", "session_id": session, "cwd": str(dev.path)})
        assert "Ship the discounts" in dev.spawn("sh", "-c", line, stdin=payload, env=env).stdout
    assert not (dev.home / ".local/state/cairn-notice").exists()

    first_release(dev, "hook", "remove")
    assert "cairn-hook" not in settings.read(dev.path / FILES["claude"]).decode()


@pytest.mark.parametrize("arguments, toasts", [((), 1), (("run",), 0)])
def test_opencode_tells_a_person_once(dev, arguments, toasts):
    node = needs(rig.program("node"), "Node.js is not installed")
    dev.cairn("hook", "setup", "--shared", "--agent", "opencode")
    plugin = (dev.path / ".opencode/plugins/cairn.js").read_text()
    driver = """
        const client = { tui: { showToast: ({ body }) => console.log(body.message) } };
        const loaded = await Cairn({ directory: ".", client });
        await loaded["experimental.chat.system.transform"]({ sessionID: "s" }, { system: [] });
        await loaded.dispose();
    """
    result = dev.spawn(node, dev.write("driver.mjs", plugin + driver), *arguments, env=WITHOUT_CAIRN)
    assert (result.stdout.count("pipx install"), result.stderr) == (toasts, "")
