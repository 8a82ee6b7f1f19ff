"""Claude Code."""

import os
import shutil
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cairn.git import worktree
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.hosts import claude_transcript, fields, hook_lines, settings, user_files
from cairn.hosts.claude_transcript import home
from cairn.hosts.contract import AGENT_COMMANDS, ForUser, Host, Installed, MemoryPlace, Trouble, Wiring

_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "SessionEnd")
# Sessions are recorded without these, so one that is missing is no trouble.
_OPTIONAL_EVENTS = ("SubagentStart",)
_SERVER = ("mcpServers", "cairn")
_BOOKKEEPING = (
    *("summary", "file-history-snapshot", "queue-operation", "progress", "attachment", "last-prompt"),
    *("custom-title", "ai-title", "agent-name", "permission-mode", "mode", "pr-link"),
)
_NAME_LIMIT = 200
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def encode(path: str) -> str:
    """A path as Claude Code names its directory under `projects/`. It works on UTF-16 units, as JavaScript does."""
    data = os.fsencode(path).decode(errors="replace").encode("utf-16-le")
    units = struct.unpack(f"<{len(data) // 2}H", data)
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _NAME_LIMIT:
        return name
    return f"{name[:_NAME_LIMIT]}-{_hash(units)}"


def _hash(units: tuple[int, ...]) -> str:
    """The absolute value of a signed 32-bit string hash, in base 36."""
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    if number >= 2**31:
        number = 2**32 - number
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = _DIGITS[digit] + digits
    return digits or "0"


def memory_settings(repo: Repo) -> list[Path]:
    """The files that can move or switch off the memory, the strongest first."""
    local = [base / ".claude" / "settings.local.json" for base in dict.fromkeys((worktree.main_root(repo), repo.root))]
    return [*local, repo.root / ".claude" / "settings.json", home() / "settings.json"]


def memory_place(repo: Repo) -> MemoryPlace:
    root = worktree.main_root(repo)
    user = home() / "settings.json"
    layers = {path: settings.peek(path) for path in memory_settings(repo)}
    switched_off_by = _memory_switched_off_by(layers)
    for path, layer in layers.items():
        named = layer.get("autoMemoryDirectory")
        if isinstance(named, str) and named.startswith(("/", "~/")) and "\0" not in named:
            is_tracked = path != user and worktree.is_tracked(repo, path)
            return MemoryPlace(
                Path(os.path.normpath(os.path.expanduser(named))),
                named_by_tracked=path if is_tracked else None,
                switched_off_by=switched_off_by,
                named_for_all=f"autoMemoryDirectory in {user}" if path == user else None,
            )
    return MemoryPlace(_default_memory_directory(root), switched_off_by=switched_off_by)


def _memory_switched_off_by(layers: dict[Path, dict[str, Any]]) -> str | None:
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower() in ("1", "true", "yes", "on"):
        return "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
    for path, layer in layers.items():
        if "autoMemoryEnabled" in layer:
            return None if layer["autoMemoryEnabled"] else f"autoMemoryEnabled in {path}"
    return None


def _default_memory_directory(root: Path) -> Path:
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") if os.environ.get("CLAUDE_CONFIG_DIR") else None
    base = Path(os.environ.get("CLAUDE_CODE_REMOTE_MEMORY_DIR") or home())
    return base / "projects" / (name or encode(str(root))) / "memory"


def _handlers(wiring: Wiring) -> dict[str, dict[str, Any]]:
    handler = {"type": "command", "command": hook_lines.hook_line(wiring, "claude"), "timeout": 15}
    return dict.fromkeys((*_EVENTS, *_OPTIONAL_EVENTS), handler)


def _rules(wiring: Wiring) -> list[str]:
    rules = [f"Bash({wiring.shell_command} {command} *)" for command in AGENT_COMMANDS]
    return [*rules, "mcp__cairn"] if wiring.mcp else rules


def install(repo: Repo, wiring: Wiring) -> Installed:
    # The local file of the main worktree is the one that applies in subdirectories and linked worktrees too.
    local, project = _settings_files(repo)

    def change(values: dict[str, Any]) -> None:
        hook_lines.set_hooks(values, _handlers(wiring))
        settings.set_members(
            values, ("permissions", "allow"), _rules(wiring), lambda rule: _is_our_rule(rule, wiring.mcp)
        )

    hook_file = project if wiring.shared else local
    settings.edit(repo, hook_file, change, wiring.shared)
    if wiring.shared and settings.has_hooks(local):
        settings.edit(repo, local, _without_cairn)  # or each hook would run twice
    if not wiring.mcp:
        return Installed([hook_file])
    server_file = repo.root / ".mcp.json"
    server = {"type": "stdio", "command": wiring.cairn_program, "args": ["mcp"], "alwaysLoad": True}
    settings.edit(repo, server_file, lambda values: settings.set_value(values, _SERVER, server), wiring.shared)
    return Installed([hook_file, server_file])


def remove(removal: Removal) -> None:
    for root in worktree.present(removal.repo):
        settings.take_out(removal, root / ".claude" / "settings.local.json", _without_cairn)
        settings.take_out(removal, root / ".claude" / "settings.json", _without_cairn)
        settings.take_out(removal, root / ".mcp.json", _without_server)


def trouble(repo: Repo) -> Trouble | None:
    files = _settings_files(repo)
    layers = (repo.root / ".claude" / "settings.local.json", *files, _user_file())
    return settings.all_hooks_disabled(layers) or settings.missing_hooks(files, _EVENTS)


def lacking(repo: Repo) -> list[str]:
    files = _settings_files(repo)
    return settings.lacking_hooks(files, _OPTIONAL_EVENTS) + settings.lacking_rules([*files, home() / "settings.json"])


def _user_file() -> Path:
    return home() / "settings.json"


def _install_for_user(wiring: Wiring) -> Installed:
    user_files.edit(_user_file(), _for_user(_user_file(), _handlers(wiring), _rules(wiring)))
    return Installed([_user_file()], "Claude Code runs them in each folder that you trust when it asks.")


def _for_user(path: Path, handlers: dict[str, dict[str, Any]], rules: list[str]) -> Callable[[dict[str, Any]], None]:
    """The change that makes cairn's part just these. A rule that the user had written already stays theirs."""
    allowed = fields.mapping(user_files.before_setup(path).get("permissions")).get("allow")
    users_own = allowed if isinstance(allowed, list) else []

    def is_ours(rule: str) -> bool:
        return _is_our_rule(rule, with_mcp=False) and rule not in users_own

    def change(values: dict[str, Any]) -> None:
        hook_lines.set_hooks(values, handlers, hook_lines.is_for_user)
        settings.set_members(values, ("permissions", "allow"), rules, is_ours)

    return change


_FOR_USER = ForUser(
    install=_install_for_user,
    remove=lambda path: user_files.take_out(path, _for_user(path, {}, [])),
    files=lambda: [_user_file()],
    hook_files=lambda: user_files.with_hooks(_user_file()),
    trouble=lambda: settings.missing_hooks([_user_file()], _EVENTS),
    lacking=lambda: settings.lacking_hooks([_user_file()], _OPTIONAL_EVENTS) + settings.lacking_rules([_user_file()]),
    switched_off=lambda: settings.all_hooks_disabled([_user_file()]),
)


def _without_cairn(values: dict[str, Any]) -> None:
    hook_lines.set_hooks(values, {})
    settings.set_members(values, ("permissions", "allow"), (), lambda rule: _is_our_rule(rule, with_mcp=True))


def _without_server(values: dict[str, Any]) -> None:
    settings.set_value(values, _SERVER, None)


def _is_our_rule(rule: str, with_mcp: bool) -> bool:
    endings = tuple(f"cairn{quote} {command} *)" for command in AGENT_COMMANDS for quote in ("", "'"))
    return rule.endswith(endings) or (with_mcp and rule == "mcp__cairn")


def _settings_files(repo: Repo) -> tuple[Path, Path]:
    """The local file and the project's."""
    return settings.main_worktree(repo) / ".claude" / "settings.local.json", repo.root / ".claude" / "settings.json"


def transcripts(repo: Repo) -> Iterator[Path]:
    """They are filed by the directory that the session started in, which may be any below a worktree's top."""
    prefixes = tuple(encode(str(root))[:_NAME_LIMIT] for root in worktree.roots(repo))
    for directory in sorted((home() / "projects").glob("*/")):
        if directory.name.startswith(prefixes) or directory.name == os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME"):
            yield from fields.transcript_files(directory)


def subagent_transcripts(transcript: Path) -> list[Path]:
    """A workflow's lie deeper, beside a journal that is no transcript."""
    return list(fields.transcript_files(transcript.with_suffix("") / "subagents", "agent-", deep=True))


HOST = Host(
    title="Claude Code",
    resume_command="claude --resume",
    shell_variable="CLAUDECODE",
    session_variable="CLAUDE_CODE_SESSION_ID",
    is_present=lambda: home().is_dir() or bool(shutil.which("claude")),
    install=install,
    remove=remove,
    for_user=_FOR_USER,
    hook_files=lambda repo: [path for path in _settings_files(repo) if settings.has_hooks(path)],
    trouble=trouble,
    lacking=lacking,
    read=claude_transcript.read,
    transcripts=transcripts,
    subagent_transcripts=subagent_transcripts,
    bookkeeping=_BOOKKEEPING,
    memory_place=memory_place,
)
