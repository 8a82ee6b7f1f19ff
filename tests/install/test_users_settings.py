"""What `--global` does to settings that the user has written, moved, broken or switched off."""

import json

import pytest
from hooks_support import doctor

from cairn import hosts
from cairn.base import commented_json

pytestmark = pytest.mark.slow

ALL = [f"--agent={name}" for name in hosts.NAMES]
HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/cairn.json",
    "cursor": ".cursor/hooks.json",
}
NESTED = (
    '{"x":1e3,  "e":"\\u00e9","permissions":{"allow":["Bash(cairn search *)" ]},'
    '"hooks":{"SessionEnd":[{"hooks":[{"type":"command","command":"cairn-hook AGENT || true"}]}],"SessionStart":[ ]}}'
)
FLAT = '{"x":1e3,"version":1,"hooks":{"sessionEnd":[{"command":"cairn-hook AGENT --global || true"}]}}\r\n'
SERVER = '{"mcpServers":{"cairn":{"command":"cairn","args":["mcp"]}}}'


@pytest.fixture
def home(dev):
    return dev.at(dev.home)


@pytest.mark.parametrize("edit", [str, lambda source: source.replace('"x"', '"y"')], ids=["as it was", "edited"])
def test_the_users_own_mentions_of_cairn_and_their_spelling_stay(home, edit):
    theirs = {
        path: (FLAT if name in ("copilot", "cursor") else NESTED).replace("AGENT", name)
        for name, path in HOOK_FILES.items()
    } | dict.fromkeys((".cursor/mcp.json", ".copilot/mcp-config.json"), SERVER)
    paths = {home.write(name, source.encode()): source for name, source in theirs.items()}
    assert home.json("uninstall", "--global")["steps"] == []
    home.cairn("init", "--global", "--yes", *ALL)
    for path, source in paths.items():
        installed = path.read_bytes().decode()
        rest = iter(installed)
        assert all(character in rest for character in source) and ("PPID" in installed) == (source != SERVER)
        path.write_bytes(edit(installed).encode())

    home.cairn("uninstall", "--global")

    assert [path.read_bytes().decode() for path in paths] == list(map(edit, paths.values()))


def test_a_comment_before_the_first_key_is_no_indentation():
    changed = commented_json.changed_to('{\n  /* c */ "a": 1\n}', {"a": 1, "b": [2]})
    assert changed == '{\n  /* c */ "a": 1,\n  "b": [\n    2\n  ]\n}'


def test_hooks_go_from_wherever_a_variable_had_put_them(home):
    path = home.write("work/CLAUDE_CONFIG_DIR/settings.json", '{"model":"x"}')
    before = set(home.home.rglob("*"))
    variables = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "COPILOT_HOME")
    moved = [f"{name}={home.home}/work/{name}" for name in variables]
    assert home.spawn("env", *moved, "cairn", "init", "--global", "--yes", *ALL).returncode == 0
    home.cairn("init", "--global", "--yes", "--agent=claude")

    assert len(home.json("uninstall", "--global")["steps"]) == 7

    assert path.read_text() == '{"model":"x"}' and set(home.home.rglob("*")) == before


def test_doctor_fails_on_settings_that_no_longer_parse(dev, home):
    home.cairn("init", "--global", "--yes", *ALL)
    for name, path in HOOK_FILES.items():
        home.write(path, "{" if name == "codex" else (home.home / path).read_text() + ",")
    result = dev.run("doctor", "--json", "--fix")
    errors = [each["text"] for each in json.loads(result.stdout)["checks"] if each["status"] == "error"]
    assert result.returncode == 1 and [each.partition(":")[0] for each in errors] == list(HOOK_FILES)
    assert all("is not valid JSON" in each for each in errors)


def test_a_switch_that_is_off_is_a_line_with_the_remedy(dev, home):
    for name in (".claude/settings.json", ".copilot/settings.json"):
        home.write(name, '{"disableAllHooks": true}')
    home.write(".gemini/settings.json", '{"hooksConfig": {"enabled": false}}')
    home.write(".codex/config.toml", "[features]\nhooks = false\n")

    result = home.json("init", "--global", "--yes", *(f"--agent={name}" for name in list(HOOK_FILES)[:4]))

    assert [step["advice"] for step in result["steps"] if "will not run" in step["outcome"]] == ["take it out"] * 4
    assert result["next"] is None
    dev.write(".claude/settings.json", '{"disableAllHooks": false}')  # the project's overrules the user's
    assert "never fired" in doctor(dev, about="claude")[0]["text"]
