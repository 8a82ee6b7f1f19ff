"""Claude Code."""

import os
import struct
from pathlib import Path

from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.hosts import settings
from cairn.hosts.contract import Host, MemoryPlace

_NAME_LIMIT = 200
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def encode(path: str) -> str:
    """A path as Claude Code names its directory under `projects/`. It works on UTF-16 units, as JavaScript does."""
    data = os.fsencode(path).decode(errors="replace").encode("utf-16-le")
    units = struct.unpack(f"<{len(data) // 2}H", data)
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) <= _NAME_LIMIT:
        return name
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number = 2**32 - number if number >= 2**31 else number
    suffix = ""
    while number:
        number, digit = divmod(number, 36)
        suffix = _DIGITS[digit] + suffix
    return f"{name[:_NAME_LIMIT]}-{suffix or '0'}"


def memory_place(repo: Repo) -> MemoryPlace:
    root = worktree.main_root(repo)
    local = [base / ".claude" / "settings.local.json" for base in dict.fromkeys((root, repo.root))]
    user = home() / "settings.json"
    layers = [(path, settings.peek(path)) for path in (*local, repo.root / ".claude" / "settings.json", user)]
    switches = ((path, layer["autoMemoryEnabled"]) for path, layer in layers if "autoMemoryEnabled" in layer)
    source, enabled = next(switches, (None, True))
    off = None if enabled else f"autoMemoryEnabled in {source}"
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower() in ("1", "true", "yes", "on"):
        off = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
    for path, layer in layers:
        named = layer.get("autoMemoryDirectory")
        if isinstance(named, str) and named.startswith(("/", "~/")) and "\0" not in named:
            tracked = path != user and worktree.is_tracked(repo, path)
            return MemoryPlace(Path(os.path.normpath(os.path.expanduser(named))), path if tracked else None, off)
    name = os.environ.get("CLAUDE_CONFIG_DIR") and os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    base = Path(os.environ.get("CLAUDE_CODE_REMOTE_MEMORY_DIR") or home())
    return MemoryPlace(base / "projects" / (name or encode(str(root))) / "memory", None, off)


HOST = Host("Claude Code", "CLAUDECODE", "CLAUDE_CODE_SESSION_ID", memory_place)
