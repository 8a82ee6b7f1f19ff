"""The plugin's manifests, scripts and skill, with no host."""

import json
import re
import shlex

import anyio
import pytest
from mcp import Client, StdioServerParameters
from support import PATH, PROJECT

import cairn

PLUGIN = PROJECT / "plugin"
WITHOUT_CAIRN = {"PATH": PATH.partition(":")[2]}
HOOKS = {
    "claude": ("plugin/hooks/claude.json", ".claude/settings.local.json"),
    "codex": ("plugin/hooks/codex.json", ".codex/hooks.json"),
    "gemini": ("hooks/hooks.json", ".gemini/settings.json"),
}


def load(path):
    return json.loads(path.read_text())


def handlers(path):
    return {event: group["hooks"][0] for event, [group] in load(path)["hooks"].items()}


def test_the_manifests_have_cairns_version_and_codex_has_the_same_script():
    manifests = [*PLUGIN.glob(".*-plugin/plugin.json"), PROJECT / "gemini-extension.json"]
    assert [load(path)["version"] for path in manifests] == [cairn.__version__] * 3
    server = load(PLUGIN / ".codex-plugin/plugin.json")["mcpServers"]["cairn"]
    assert server["args"][:2] == ["-c", (PLUGIN / "scripts/mcp.sh").read_text()], "see docs/plugin.md, Changing it"
    assert [load(path)["mcpServers"]["cairn"]["args"][-1] for path in sorted(manifests)] == [
        "gemini",
        "claude",
        "codex",
    ]


@pytest.mark.parametrize("host", HOOKS)
def test_it_has_the_hooks_that_setup_installs(dev, host):
    dev.cairn("hook", "setup", "--agent", host)
    ours, installed = handlers(PROJECT / HOOKS[host][0]), handlers(dev.path / HOOKS[host][1])
    assert list(ours) == list(installed)
    for event, handler in ours.items():
        assert handler["timeout"] == installed[event]["timeout"]
        assert re.fullmatch(rf'CAIRN_HOST_PID=\$PPID sh "\S+/hook.sh" {host} \|\| true', handler["command"])


def test_without_cairn_one_hook_speaks_and_later_it_is_found_off_the_path(dev):
    def hook(env=None):
        # With pipefail, a payload that is not read to its end fails the line.
        line = f"head -c 200000 /dev/zero | sh {shlex.quote(str(PLUGIN / 'scripts/hook.sh'))} codex"
        result = dev.spawn("bash", "-o", "pipefail", "-c", line, env=WITHOUT_CAIRN | (env or {}))
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    assert hook({"HOME": "/dev/null"}) == ""  # with nowhere to remember it, it would be said each time
    assert "pipx install" in json.loads(hook())["systemMessage"]
    assert hook() == ""
    program = dev.write("my tools/cairn-hook", '#!/bin/sh\ncat >/dev/null; echo "$@"\n')
    program.chmod(0o755)
    assert hook({"UV_TOOL_BIN_DIR": str(program.parent)}) == "codex --plugin\n"


@pytest.mark.parametrize("lacking", ["cairn", "a repository", "an included folder", "this host's hooks"])
def test_the_server_starts_with_no_tools_where_it_cannot_serve(dev, lacking):
    if lacking == "an included folder":
        dev.cairn("config", "--global", "exclude", ".")
    if lacking == "this host's hooks":
        dev.cairn("hook", "remove", "--agent=codex")
        assert dev.spawn("cairn", "mcp", "--plugin", "claude", stdin="").returncode == 0
    env = WITHOUT_CAIRN if lacking == "cairn" else {}
    directory = dev.home if lacking == "a repository" else dev.path
    script = str(PLUGIN / "scripts/mcp.sh")

    async def converse():
        async with Client(
            StdioServerParameters(command="sh", args=[script, "codex"], cwd=directory, env=dev.env | env)
        ) as client:
            assert (await client.list_tools()).tools == []
            [prompt] = (await client.list_prompts()).prompts
            assert "no tools here" in (await client.get_prompt(prompt.name)).messages[0].content.text

    anyio.run(converse)


def test_a_running_server_stops_serving_a_clone_that_cairn_leaves(dev):
    server = StdioServerParameters(
        command="sh", args=[str(PLUGIN / "scripts/mcp.sh"), "codex"], cwd=dev.path, env=dev.env
    )

    async def converse():
        async with Client(server) as client:
            assert not (await client.call_tool("note", {"kind": "todo", "text": "Before"})).is_error
            dev.cairn("uninstall", "--data", "--yes")
            refused = await client.call_tool("note", {"kind": "todo", "text": "After"})
            assert refused.is_error and "removed from this clone" in refused.content[0].text

    anyio.run(converse)
    assert dev.git("for-each-ref", "refs/cairn") == ""


def test_the_skills_commands_run(dev):
    dev.commit("Add the cart", {"cart.py": "total = 0\n"})
    [skill] = (PROJECT / "skills").glob("*/SKILL.md")
    assert f"\nname: {skill.parent.name}\n" in skill.read_text()
    for line in reversed(re.findall(r"^cairn (?!keeps)(.*)", skill.read_text(), re.M)):
        assert dev.cairn(*shlex.split(line, comments=True))
    assert "totals drift" in dev.cairn("search", "rounding")
