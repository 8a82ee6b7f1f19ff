"""Starting Codex in a sandbox that is just wide enough for the ritual. It is given as arguments, and stored nowhere.

`--sandbox workspace-write` is too coarse. It refuses even loopback unless the whole network is opened, and `--add-dir`
opens git's hooks with the rest of its directory. So this is a permission profile, behind a proxy that allows no host.
It needs no trust in the project, and gives none.
"""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

import tomlkit

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.hosts import codex_config, settings
from cairn.hosts.codex import home
from cairn.hosts.fields import embedded, mapping, mapping_at, word
from cairn.hosts.unattended import programs
from cairn.hosts.unattended.contract import RITUAL, Driver, Launch, Needs

SYSTEM = Path("/etc/codex")

_PROFILE = "cairn-harness"
_BUILT_IN = ":workspace"
# What git would run or obey later, outside the sandbox.
_KEPT_READ_ONLY = ("hooks", "config", "config.worktree")
_LOGIN_VARIABLES = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY")
_USAGE_ERROR = 2
_ALL_SOCKETS = "dangerously_allow_all_unix_sockets"
_BROWSER = re.compile(r"^(?![ \t]*#).*(?:playwright|puppeteer|cypress|selenium|chrom(?:e|ium))", re.I | re.M)
_ADVICE = """# Your sandbox

Each command may get processes and a loopback network of its own, so a server ends with the command that started it.
Whatever is said below, start it and use it in one command, as in `./init.sh && cairn feature verify ID`. If the
sandbox refuses something, such as a download, do without it, and say in your last reply what you needed.

"""


def launch(needs: Needs) -> Launch:
    base = _users_profile(needs)
    words = ["codex", "exec", "--json", "-c", 'approval_policy="never"', *_sandbox_options(needs, base), "-"]
    # The advice goes in front of the prompt, since `developer_instructions` would replace the user's own.
    command = f"{{ printf %s {shlex.quote(_ADVICE)}; cat; }} | {programs.shell_line(*words)}"
    reading = f"all that your permission profile {text.one_line(base)} allows" if base else "read any file"
    loopback = "their own loopback servers" if sys.platform == "linux" else "this machine's loopback servers"
    granted = (
        f"run any command inside Codex's sandbox, and there: {reading}",
        "write in the project, in temporary directories, and in git's directory apart from its hooks and config",
        f"commands reach {loopback}, and no host that your settings do not list: no downloads, no git push",
    )
    sockets = "use Unix sockets, as the checks' browser must; that opens this machine's too, such as Docker's"
    return Launch(command, (*granted, sockets) if _opens_sockets(needs, base) else granted)


def _opens_sockets(needs: Needs, base: str | None) -> bool:
    """Chromium cannot start without a Unix socket, and Codex on Linux allows all or none. The user's no stands."""
    if base and _setting(_layers(needs), "permissions", base, "network", _ALL_SOCKETS) is False:
        return False
    script = text.decode(settings.read(needs.root / "e2e.sh"), "replace")
    return any(map(_BROWSER.search, (*needs.checks, script)))


def _sandbox_options(needs: Needs, base: str | None) -> list[str]:
    paths = {str(directory): "write" for directory in needs.git_dirs}
    if base:  # which may be read-only
        paths |= {str(needs.root): "write", ":tmpdir": "write", ":slash_tmp": "write"}
    guarded = (directory / name for directory in needs.git_dirs for name in _KEPT_READ_ONLY)
    paths |= {str(path): "read" for path in guarded if path.exists()}
    network = {"enabled": True, "allow_local_binding": True}
    if _opens_sockets(needs, base):
        network[_ALL_SOCKETS] = True
    profile = _inline({"extends": base or _BUILT_IN, "filesystem": _inline(paths), "network": _inline(network)})
    return [
        *("-c", f'default_permissions="{_PROFILE}"'),
        *("-c", f"permissions.{_PROFILE}={profile.as_string()}"),
        *("--enable", "network_proxy"),
    ]


def _inline(values: dict[str, Any]) -> tomlkit.items.InlineTable:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def _users_profile(needs: Needs) -> str | None:
    """Ours extends it, so that what it denies stays denied."""
    name = word(_setting(_layers(needs), "default_permissions"))
    return name if name and not name.startswith(":") else None


def _directories(needs: Needs) -> list[Path]:
    """Those whose settings and rules apply, the weakest first."""
    projects = mapping(codex_config.load(home() / "config.toml").get("projects"))
    mains = [directory.parent for directory in needs.git_dirs if directory.name == ".git"]
    levels = (mapping(projects.get(str(root))).get("trust_level") for root in (needs.root, *mains))
    is_trusted = next(filter(None, levels), None) == "trusted"
    return [SYSTEM, home(), needs.root / ".codex"] if is_trusted else [SYSTEM, home()]


def _layers(needs: Needs) -> list[dict[str, Any]]:
    paths = [*(directory / "config.toml" for directory in _directories(needs)), SYSTEM / "managed_config.toml"]
    return [codex_config.load(path) for path in paths if os.access(path, os.R_OK)]


def _setting(layers: list[dict[str, Any]], *keys: str) -> object:
    values = (mapping_at(layer, *keys[:-1]).get(keys[-1]) for layer in reversed(layers))
    return next((value for value in values if value is not None), None)


def preflight(needs: Needs) -> None:
    programs.require("codex", "@openai/codex")
    _require_login(needs)
    _require_no_refusal(needs)
    _require_sandbox(needs)


def _require_login(needs: Needs) -> None:
    """`codex login status` knows only of a stored login, so it is asked only where nothing else could serve."""
    layers = _layers(needs)
    if (home() / ".env").exists() or _setting(layers, "profile") or _setting(layers, "openai_base_url"):
        return
    provider = word(_setting(layers, "model_provider")) or "openai"
    if variable := word(_setting(layers, "model_providers", provider, "env_key")):
        if not os.environ.get(variable):
            cause = f"Codex's provider {provider} takes its key from {variable}, which is not set"
            raise CairnError(text.one_line(cause), "set it")
        return
    takes_login = provider == "openai" or _setting(layers, "model_providers", provider, "requires_openai_auth")
    if not takes_login or any(map(os.environ.get, _LOGIN_VARIABLES)):
        return
    if "Not logged in" in programs.ask(needs.root, "codex", "login", "status").output:
        raise CairnError("Codex is not logged in", "run `codex login`, or set CODEX_API_KEY")


def _require_no_refusal(needs: Needs) -> None:
    files = [path for directory in _directories(needs) for path in sorted(directory.glob("rules/*.rules"))]
    for path in files:
        for command in RITUAL:
            answer = programs.ask(needs.root, "codex", "execpolicy", "check", "--rules", str(path), *command.split())
            decisions = (embedded(line).get("decision") for line in answer.output.splitlines())
            if any(decision in ("forbidden", "prompt") for decision in decisions):  # with nobody to ask, both refuse
                raise CairnError(f"a rule in {path} would not let a session run `{command}`", "narrow or remove it")


def _require_sandbox(needs: Needs) -> None:
    """Start the very sandbox that a session gets, and look from inside it."""
    options = [*_sandbox_options(needs, _users_profile(needs)), "-P", _PROFILE, "--include-managed-config"]
    probe = 'for each; do test -w "$each" || { echo "Error: $each is read-only there"; exit 1; }; done'
    places = map(str, (needs.root, *needs.git_dirs))
    answer = programs.ask(needs.root, "codex", "sandbox", *options, "--", "sh", "-c", probe, "sh", *places)
    if answer.status in (0, None, _USAGE_ERROR):
        return
    said = " ".join(line for line in answer.output.splitlines() if not line.lower().startswith("warning"))
    raise CairnError(
        f"Codex's sandbox does not work here ({text.clip(text.one_line(said), 300)})",
        "update Codex and see `codex doctor`, or give a shell line of your own with --command",
    )


DRIVER = Driver(launch, preflight, gives_cost=False)
