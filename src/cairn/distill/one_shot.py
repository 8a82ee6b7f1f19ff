"""How each host is made to answer one prompt, with no tools, hooks or saved session."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cairn.distill import prompt
from cairn.hosts import codex, codex_config
from cairn.hosts.fields import mapping, word

_CODEX_FEATURES = (
    *("hooks", "shell_tool", "unified_exec", "view_image", "goals", "sleep_tool", "memories"),
    *("plugins", "apps"),
)
_CODEX_SETTINGS = ("agents.enabled=false", 'web_search="disabled"', "project_doc_max_bytes=0", "notify=[]")


class OneShot(NamedTuple):
    command: Callable[[Path], str]  # the shell line, given the empty directory in which it will run
    unwrap: Callable[[str], str] = str  # the model's answer, or the host's complaint, from what was printed


def _claude(directory: Path) -> str:
    # --bare would stop the hooks too, but it does not read the user's login.
    isolated = ("--safe-mode", "--tools", "", "--no-session-persistence", "--system-prompt", prompt.ROLE)
    answer = ("--output-format", "json", "--json-schema", json.dumps(prompt.SCHEMA))
    return shlex.join(["claude", "-p", *isolated, *answer])


def _claudes_result(printed: str) -> str:
    try:
        loaded = json.loads(printed)
    except (ValueError, RecursionError):
        return printed
    # With the user's `verbose` setting it prints every message, and the result last.
    result = mapping(loaded[-1] if isinstance(loaded, list) and loaded else loaded)
    if "structured_output" in result:
        return json.dumps(result["structured_output"])
    return word(result.get("result")) or printed


def _codex(directory: Path) -> str:
    schema = directory / "schema.json"
    schema.write_text(json.dumps(prompt.SCHEMA), encoding="utf-8")
    # Its patch tool cannot be taken away, hence the sandbox.
    words = ["codex", "exec", "--ephemeral", "-s", "read-only", "--ignore-rules", "--skip-git-repo-check"]
    for feature in _CODEX_FEATURES:
        words += ["--disable", feature]
    for setting in (*_CODEX_SETTINGS, _without_servers()):
        words += ["-c", setting]
    return shlex.join([*words, "--output-schema", str(schema)])


def _without_servers() -> str:
    """No flag turns off the user's MCP servers without also dropping their choice of model and provider."""
    servers = mapping(codex_config.load(codex.home() / "config.toml").get("mcp_servers"))
    entries = (f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in servers)
    return f"mcp_servers={{{','.join(entries)}}}"


HOSTS = {"claude": OneShot(_claude, _claudes_result), "codex": OneShot(_codex)}
