"""Hosts' JSON settings files: reading them, and changing them so that removal gives back the same bytes."""

import contextlib
import copy
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from cairn.base import text
from cairn.base.errors import CairnError, LimitError
from cairn.base.statefile import replace_file
from cairn.git import excludes, worktree
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.hosts import hook_lines, user_level
from cairn.hosts.contract import AGENT_COMMANDS, Trouble

_MOST_BYTES = 4 * 1024 * 1024


class TrackedError(CairnError):
    """A personal setup would have to change one of the team's files."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is tracked, so it is not changed", "`cairn hook setup --shared` changes it")
        self.path = path


class UsersFileError(CairnError):
    """One clone's setup would have to change what the host reads in all of them."""


def main_worktree(repo: Repo) -> Path:
    """Where settings lie that apply in every worktree. A bare repository has no such place, so it is this one."""
    main = worktree.main_root(repo)
    return repo.root if main == repo.common_dir else main


def read(path: Path) -> bytes:
    """One of a host's files, or nothing if there is none. It may have come with the clone, so its size is limited."""
    if not path.is_file():
        return b""
    with open(path, "rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise LimitError(f"{path} is over the limit of 4 MiB for a settings file", "shorten it")
    return data


def load(path: Path) -> dict[str, Any]:
    """The settings, or an error for a file that must not be overwritten."""
    return _loaded(path, read(path))


def _loaded(path: Path, data: bytes) -> dict[str, Any]:
    if not text.decode(data, "replace").strip():
        return {}
    try:
        value = _parsed(data, _allows_comments(path))
    except (ValueError, RecursionError) as error:
        raise CairnError(f"{path} is not valid JSON ({error})", "correct it and run the command again") from None
    if not isinstance(value, dict):
        raise CairnError(f"{path} does not hold a JSON object", "correct it and run the command again")
    return value


def _allows_comments(path: Path) -> bool:
    """Gemini CLI takes them in the project's settings and the user's. It refuses a trailing comma."""
    return path.parts[-2:] == (".gemini", "settings.json")


def _parsed(data: bytes, allows_comments: bool) -> object:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        if not allows_comments:
            raise
        from cairn.base import commented_json

        return json.loads(commented_json.blanked(error.doc))


def peek(path: Path) -> dict[str, Any]:
    """The settings as the host takes them: it passes over a file that it cannot parse or open."""
    try:
        return load(path)
    except (CairnError, OSError):
        return {}


def edit(repo: Repo, path: Path, change: Callable[[dict[str, Any]], None], shared: bool = False) -> bool:
    """Change the settings in place, keeping all that `change` leaves. Returns whether anything changed."""
    check_not_users(path)
    return rewrite(path, change, _original(repo, path), lambda data: write(repo, path, data, shared))


def check_not_users(path: Path) -> None:
    if user_level.is_users_file(path):
        hint = "only `cairn init --global` changes it, for your other repositories"
        raise UsersFileError(f"{path} serves all your repositories, so it is left alone", hint)


def rewrite(
    path: Path,
    change: Callable[[dict[str, Any]], None],
    original: Path,
    store: Callable[[bytes | None], None],
    was_made: bool = False,
    is_ours: Callable[[str], bool] = hook_lines.calls_cairn,
) -> bool:
    """The first version that we saw is kept at `original`, so that removing our part can give back the same bytes.

    What a link leads to is deleted only if cairn is known to have made it.
    """
    before = load(path)
    after = _changed(path, before, change)
    if after == before:
        return False
    old = read(path) if path.exists() else None
    if original.exists():
        first = read(original)
        first_values = _loaded(path, first)
        _put_back_empty(after, before, first_values)
        if first_values == after and not _has_edited_comments(path, first, old or b"", before):
            store(first)
            original.unlink()
            return True
    if not after and (was_made or not path.is_symlink()) and not _has_comments(path, old or b""):
        store(None)
        return True
    store(_formatted(after, old or b"\n"))
    if old is not None and not original.exists() and not is_ours(text.decode(old, "replace")):
        replace_file(original, old, 0o600)
    return True


def _put_back_empty(after: dict[str, Any], before: dict[str, Any], first: dict[str, Any]) -> None:
    """An empty list or object that the user had goes with our members, since it looks like one made for them."""
    for key, value in first.items():
        if key in before and key not in after and _is_empty(value):
            after[key] = value
        elif all(isinstance(values.get(key), dict) for values in (after, before, first)):
            _put_back_empty(after[key], before[key], value)


def _is_empty(value: object) -> bool:
    return value == [] or (isinstance(value, dict) and all(map(_is_empty, value.values())))


def _has_comments(path: Path, data: bytes) -> bool:
    if not _allows_comments(path):
        return False
    from cairn.base import commented_json

    return commented_json.has_comments(text.decode(data, "replace"))


def _has_edited_comments(path: Path, first: bytes, present: bytes, values: dict[str, Any]) -> bool:
    """Whether the file may differ from its first version in more than its values say."""
    if not _has_comments(path, first):
        return _has_comments(path, present)
    return _formatted(values, first) != present


def take_out(removal: Removal, path: Path, change: Callable[[dict[str, Any]], None]) -> None:
    """Make a change that removes cairn's part. A file that does not mention cairn need not even be valid."""
    if "cairn" in text.decode(read(path), "replace"):
        before = load(path)
        if _changed(path, before, change) != before:
            if not removal.may_change(path):
                return
            edit(removal.repo, path, change, removal.shared)
            removal.removed.append(path)
    _original(removal.repo, path).unlink(missing_ok=True)


def delete(removal: Removal, path: Path) -> None:
    """Remove a file that is wholly cairn's."""
    if removal.may_change(path):
        write(removal.repo, path, None, removal.shared)
        removal.removed.append(path)


def forget_originals(repo: Repo) -> None:
    """Also those of worktrees that are gone. A settings file may hold credentials."""
    shutil.rmtree(repo.state_dir / "originals", ignore_errors=True)


def before_setup(repo: Repo, path: Path) -> dict[str, Any]:
    """What the file held before cairn first changed it."""
    return peek(_original(repo, path))


def _original(repo: Repo, path: Path) -> Path:
    return repo.state_dir / "originals" / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _changed(path: Path, values: dict[str, Any], change: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    try:
        result = copy.deepcopy(values)
        change(result)
    except (AttributeError, TypeError, RecursionError):
        raise CairnError(f"{path} does not have the shape that its host expects", "correct it first") from None
    return result


def write(repo: Repo, path: Path, data: bytes | None, shared: bool = False) -> None:
    """Write or delete one of a host's files. A personal one stays out of `git status`."""
    if not shared and worktree.write_would_change_tracked(repo, path):
        raise TrackedError(path)
    if data is None:
        path.unlink(missing_ok=True)
        _remove_empty_folders(repo, path)
        return
    if shared:
        excludes.show(repo, path)
    elif not path.exists():
        excludes.hide(repo, path)
    for folder in _folders_of(repo, path):
        if folder.is_dir() and not any(folder.iterdir()):  # the user's, which would look like ours once it is emptied
            replace_file(_original(repo, folder), b"", 0o600)
    replace_file(path, data)


def _folders_of(repo: Repo, path: Path) -> list[Path]:
    """Those that may have been made for it. It lies at most two folders deep, as in `.codex/rules/`."""
    roots = worktree.roots(repo)
    if path.parent in roots:
        return []
    if path.parent.parent.parent in roots and path.parent.parent not in roots:
        return [path.parent, path.parent.parent]
    return [path.parent]  # and never the host's home directory, which other clones use too


def _remove_empty_folders(repo: Repo, deleted: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in _folders_of(repo, deleted):
            if _original(repo, folder).exists():
                break
            folder.rmdir()


def _formatted(value: dict[str, Any], like: bytes) -> bytes:
    """Only what differs is written anew. The rest keeps its spacing, its spelling and its comments."""
    from cairn.base import commented_json

    old = text.decode(like, "replace")
    return text.encode_like(commented_json.changed_to(old if old.strip() else "{}" + old, value), like)


def set_members(
    settings: dict[str, Any], keys: Sequence[str], wanted: Sequence[str], ours: Callable[[str], bool]
) -> None:
    """Make our members of a nested list exactly `wanted`."""
    current: Any = settings
    for key in keys:
        current = (current or {}).get(key)
    if current is not None and not isinstance(current, list):
        raise TypeError
    before = current or []
    kept = [member for member in before if member in wanted or not (isinstance(member, str) and ours(member))]
    members = kept + [member for member in wanted if member not in kept]
    if members != before:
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
    return any(hook_lines.hook_positions(peek(path)))


def missing_hooks(paths: Sequence[Path], events: Iterable[str]) -> Trouble | None:
    """Whether the files, taken together, call cairn at each of the events."""
    try:
        hooked = {position.event for path in paths for position in hook_lines.hook_positions(load(path))}
    except CairnError as error:
        return Trouble(error.cause, error.hint, is_damage=True)
    missing = [event for event in events if event not in hooked]
    if not missing:
        return None
    return Trouble(f"there is no hook for {', '.join(missing)} in {paths[0]}")


def all_hooks_disabled(nearest_first: Iterable[Path]) -> Trouble | None:
    """Claude Code and Copilot CLI have the same switch."""
    for path in nearest_first:
        disabled = peek(path).get("disableAllHooks")
        if disabled is True:
            return Trouble(f"disableAllHooks is set in {path}", "take it out")
        if disabled is False:
            break
    return None


def lacking_hooks(paths: Sequence[Path], events: Iterable[str]) -> list[str]:
    return [f"the {event} hook" for event in events if missing_hooks(paths, [event])]


def lacking_rules(paths: Sequence[Path]) -> list[str]:
    """Each host spells a rule in its own way, but all have the command's words in a row."""
    content = " ".join(text.decode(read(path), "replace") for path in paths)
    words = re.sub(r"\W+", " ", content)
    missing = [f"`cairn {command}`" for command in AGENT_COMMANDS if f"cairn {command} " not in words]
    return [f"the permission to run {text.first_few(missing, 3)} unasked"] if missing else []
