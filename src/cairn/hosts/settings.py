"""Hosts' JSON settings files."""

import contextlib
import copy
import hashlib
import itertools
import json
import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cairn import patterns, text
from cairn.errors import CairnError
from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.hosts.contract import Wiring
from cairn.hosts.fields import mapping, mappings
from cairn.statefile import replace_file

_OURS = patterns.lazy(r"(?<![\w-])cairn-hook'? \w+ \|\| true")


def load(path: Path) -> dict[str, Any]:
    """The settings, or an error for a file that must not be overwritten."""
    if not path.is_file():
        return {}
    try:
        value = json.loads(text.decode(path.read_bytes()).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise CairnError(f"{path} is not valid JSON ({error})", "correct it and run the command again") from None
    if not isinstance(value, dict):
        raise CairnError(f"{path} does not hold a JSON object", "correct it and run the command again")
    return value


def peek(path: Path) -> dict[str, Any]:
    """The settings as the host takes them: it passes over a file that it cannot parse or open."""
    try:
        return load(path)
    except (CairnError, OSError):
        return {}


def edit(repo: Repo, path: Path, change: Callable[[dict[str, Any]], None], shared: bool = False) -> bool:
    """Change the settings in place, keeping all that `change` leaves. Returns whether anything changed."""
    before = load(path)
    after = copy.deepcopy(before)
    try:
        change(after)
    except (AttributeError, TypeError):
        raise CairnError(f"{path} does not have the shape that its host expects", "correct it first") from None
    if after == before:
        return False
    old = path.read_bytes() if path.exists() else None
    # The first version that we saw is kept, so that removing our part can give back the same bytes.
    original = repo.state_dir / "originals" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    if original.exists() and load(original) == after:
        write(repo, path, original.read_bytes(), shared)
        original.unlink()
    elif not after:
        write(repo, path, None, shared)
    else:
        write(repo, path, _formatted(after, old or b"\n"), shared)
        if old is not None and not original.exists() and not _OURS.search(text.decode(old)):
            replace_file(original, old, 0o600)
    return True


def write(repo: Repo, path: Path, data: bytes | None, shared: bool = False) -> None:
    """Write or delete one of a host's files. A personal one stays out of `git status`."""
    if not shared and worktree.is_tracked(repo, path):
        raise CairnError(f"{path} is tracked, so it is not changed", "use --shared to change it for the whole team")
    if data is None:
        path.unlink(missing_ok=True)
        worktree.set_excluded(repo, path, False)
        with contextlib.suppress(OSError):
            for folder in itertools.takewhile(lambda each: each not in worktree.roots(repo), path.parents[:2]):
                folder.rmdir()
        return
    if shared or not path.exists():
        worktree.set_excluded(repo, path, not shared)
    replace_file(path, data)


def _formatted(value: dict[str, Any], like: bytes) -> bytes:
    old = text.decode(like)
    indent = re.search(r"^[ \t]+(?=\")", old, re.MULTILINE)
    body = json.dumps(value, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n" * old.endswith("\n")
    return text.encode_like(body.replace("\n", "\r\n") if "\r\n" in old else body, like)


def hook_line(wiring: Wiring, agent: str) -> str:
    """The shell line that a host runs. It succeeds even when cairn is gone, and tells cairn which process to watch."""
    return f"CAIRN_HOST_PID=$PPID {shlex.quote(wiring.hook_program)} {agent} || true"


def set_hooks(settings: dict[str, Any], handlers: Mapping[str, dict[str, Any]]) -> None:
    """Make cairn's hooks exactly these, by event. One that is already right keeps its place."""
    hooks = settings.setdefault("hooks", {}) if handlers else settings.get("hooks") or {}
    for event in dict.fromkeys([*hooks, *handlers]):
        groups = hooks.get(event, [])
        ours = [each for group in mappings(groups) for each in mappings(group.get("hooks")) if _is_ours(each)]
        if ours == ([handlers[event]] if event in handlers else []):
            continue
        for group in mappings(groups):
            if any(each in ours for each in mappings(group.get("hooks"))):
                group["hooks"] = [each for each in group["hooks"] if each not in ours]
                if not group["hooks"]:
                    groups.remove(group)
        if event in handlers:
            hooks.setdefault(event, []).append({"hooks": [handlers[event]]})
        elif not groups:
            del hooks[event]
            if not hooks:
                del settings["hooks"]


def set_members(
    settings: dict[str, Any], keys: Sequence[str], wanted: Sequence[str], ours: Callable[[str], bool]
) -> None:
    """Make our members of a nested list exactly `wanted`."""
    current: Any = settings
    for key in keys:
        current = (current or {}).get(key)
    if current is not None and not isinstance(current, list):
        raise TypeError
    kept = [each for each in current or () if each in wanted or not (isinstance(each, str) and ours(each))]
    members = [*kept, *(each for each in wanted if each not in kept)]
    if members != (current or []):
        set_value(settings, keys, members or None)


def set_value(settings: dict[str, Any], keys: Sequence[str], value: object) -> None:
    """Set a nested value. None removes it, with any object that this leaves empty."""
    first, *rest = keys
    if value is None and first not in settings:
        return
    if rest:
        was_empty = settings.get(first) == {}
        set_value(settings.setdefault(first, {}), rest, value)
        if not settings[first] and not was_empty:
            del settings[first]
    elif value is None:
        del settings[first]
    else:
        settings[first] = value


def has_hooks(path: Path) -> bool:
    groups = (group for listed in mapping(peek(path).get("hooks")).values() for group in mappings(listed))
    return any(_is_ours(each) for group in groups for each in mappings(group.get("hooks")))


def mentions_cairn(path: Path) -> bool:
    """Whether a removal has to open the file at all."""
    return path.is_file() and "cairn" in text.decode(path.read_bytes(), "replace")


def _is_ours(handler: dict[str, Any]) -> bool:
    return bool(_OURS.search(str(handler.get("command"))))
