"""Starting Claude Code with the permissions that the ritual needs. They are given as arguments, and stored nowhere."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.hosts import settings
from cairn.hosts.claude_transcript import home
from cairn.hosts.contract import AGENT_COMMANDS
from cairn.hosts.fields import embedded, mapping
from cairn.hosts.unattended import programs
from cairn.hosts.unattended.contract import RITUAL, Driver, Launch, Needs

MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")

# Claude Code runs read-only git unasked, and looks at its options. A rule for `git log` would add `--output=FILE`.
_PREFIXES = (
    *("./init.sh", "./e2e.sh", "git add", "git commit"),
    *(f"cairn feature {verb}" for verb in ("verify", "list", "next", "add")),
    *(f"cairn {command}" for command in AGENT_COMMANDS),
)
# The whole shell line is one argument, which Linux limits to 128 KiB, and quoting can make a rule five times as long.
_CHECK_RULE_BYTES = 20_000
_LEAST_BUDGET = 0.0001
_EVERY_PATH = ("*", "**", "**/*", "./**", "/**", "//**")
_LOGIN_VARIABLES = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_")
_ADVICE = (
    "Nobody is there to approve a command. You may edit the project's files, and run ./init.sh, ./e2e.sh, "
    "`cairn feature verify`, cairn's commands for notes, read-only git, `git add` and `git commit`. "
    "If something else is refused, do without it, and say in your last reply what you needed."
)

_Layers = dict[Path, dict[str, Any]]


def launch(needs: Needs) -> Launch:
    check_rules = list(_check_rules(needs.checks))
    allowed = [*(f"Bash({prefix} *)" for prefix in _PREFIXES), *check_rules]
    words = ["claude", "-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits"]
    # As JSON, because --allowedTools splits its value at commas and spaces.
    words += ["--settings", json.dumps({"permissions": {"allow": allowed}}), "--append-system-prompt", _ADVICE]
    if needs.budget_usd is not None:
        words += ["--max-budget-usd", f"{max(needs.budget_usd, _LEAST_BUDGET):.4f}"]
    checks = f", {text.count(len(check_rules), 'check')} word for word" if check_rules else ""
    granted = (
        "edit files in the project",
        f"run ./init.sh, ./e2e.sh{checks} and cairn feature verify|list|next|add; what those run is not confined",
        "write and read cairn's notes",
        "read-only git, git add and git commit, but not git push",
    )
    return Launch(programs.shell_line(*words), granted)


def _check_rules(checks: tuple[str, ...]) -> Iterator[str]:
    """Rules that each match one line and no other. A check without one still runs through `cairn feature verify`."""
    room = _CHECK_RULE_BYTES
    for check in dict.fromkeys(map(str.strip, checks)):
        # An empty rule would allow every command, and `*` is a wildcard that has no escape.
        if not check or "*" in check or not check.isprintable():
            continue
        escaped = re.sub(r"[\\()]", r"\\\g<0>", check)
        rule = f"Bash({escaped})"
        size = len(json.dumps(rule))
        if size <= room:
            room -= size
            yield rule


def preflight(needs: Needs) -> None:
    programs.require("claude", "@anthropic-ai/claude-code")
    managed = _read([MANAGED / "managed-settings.json", *sorted(MANAGED.glob("managed-settings.d/*.json"))])
    layers = _read(_settings_files(needs)) | managed
    _require_login(needs, layers)
    if any(layer.get("allowManagedPermissionRulesOnly") is True for layer in managed.values()):
        _require_managed_grants(managed)
        _require_no_refusal(managed)
    else:
        _require_no_refusal(layers)
    _require_sandbox(layers)


def _settings_files(needs: Needs) -> list[Path]:
    """The weakest first. The main worktree's local file applies in linked ones too."""
    mains = [directory.parent for directory in needs.git_dirs if directory.name == ".git"]
    local = [root / ".claude" / "settings.local.json" for root in (*mains, needs.root)]
    return [home() / "settings.json", needs.root / ".claude" / "settings.json", *local]


def _read(paths: list[Path]) -> _Layers:
    return {path: settings.peek(path) for path in paths}


def _require_login(needs: Needs, layers: _Layers) -> None:
    # `claude -p` takes a key from the project's settings, which `auth status` passes over in an untrusted folder.
    if any(name.startswith(_LOGIN_VARIABLES) for layer in layers.values() for name in mapping(layer.get("env"))):
        return
    # A release without this command refuses --json. Without that option, it would take the words for a prompt.
    answer = programs.ask(needs.root, "claude", "auth", "status", "--json").output
    if embedded(answer[answer.find("{") : answer.rfind("}") + 1]).get("loggedIn") is False:
        raise CairnError("Claude Code is not logged in", "run `claude auth login`, or set ANTHROPIC_API_KEY")


def _require_no_refusal(layers: _Layers) -> None:
    for path, layer in layers.items():
        for kind in ("deny", "ask"):  # with nobody to ask, both refuse
            for rule in _rules(layer, kind):
                if step := _step_covered_by(rule):
                    remedy = "ask your administrator to narrow it" if MANAGED in path.parents else "narrow or remove it"
                    cause = f"the {kind} rule {text.one_line(rule)} in {path} would not let a session {step}"
                    raise CairnError(cause, remedy)


def _require_managed_grants(managed: _Layers) -> None:
    allowed = [rule for layer in managed.values() for rule in _rules(layer, "allow")]
    for command in RITUAL:
        if not any(_matches(rule, command) for rule in allowed):
            raise CairnError(
                f"allowManagedPermissionRulesOnly in {MANAGED} voids cairn's grants, and no rule allows `{command}`",
                "ask your administrator to allow it",
            )


def _rules(layer: dict[str, Any], kind: str) -> list[str]:
    listed = mapping(layer.get("permissions")).get(kind)
    return [rule for rule in listed if isinstance(rule, str)] if isinstance(listed, list) else []


def _step_covered_by(rule: str) -> str | None:
    tool, pattern = _parts(rule)
    if tool in ("Edit", "Write", "*") and pattern in _EVERY_PATH:
        return "edit files"
    return next((f"run `{command}`" for command in RITUAL if _matches(rule, command)), None)


def _parts(rule: str) -> tuple[str, str]:
    tool, _, pattern = rule.strip().partition("(")
    return tool, pattern.removesuffix(")") or "*"


def _matches(rule: str, command: str) -> bool:
    """A closing ` *`, or the older `:*`, also matches the command without arguments."""
    tool, pattern = _parts(rule)
    pattern = re.sub(r":\*$", " *", pattern).replace("[", "[[]").replace("?", "[?]")
    return tool == "Bash" and (fnmatchcase(command, pattern) or command == pattern.removesuffix(" *"))


def _require_sandbox(layers: _Layers) -> None:
    sandbox: dict[str, Any] = {}
    for layer in layers.values():
        sandbox |= mapping(layer.get("sandbox"))
    if sys.platform != "linux" or not (sandbox.get("enabled") is True and sandbox.get("failIfUnavailable") is True):
        return
    missing = [name for name in ("bwrap", "socat") if not sandbox.get(f"{name}Path") and not shutil.which(name)]
    if missing:
        cause = f"Claude Code's settings require its sandbox, which cannot start without {' and '.join(missing)}"
        raise CairnError(cause, "install the packages bubblewrap and socat")


DRIVER = Driver(launch, preflight, gives_cost=True)
