"""Codex."""

import contextlib
import io
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from cairn.base.errors import CairnError
from cairn.git import worktree
from cairn.git.locate import locate
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.hosts import codex_config, hook_lines, settings, user_files, zstd_files
from cairn.hosts.codex_rollout import read
from cairn.hosts.contract import AGENT_COMMANDS, Context, ForUser, Host, Installed, MemoryPlace, Trouble, Wiring
from cairn.hosts.fields import embedded, mapping, mapping_at, transcript_files

# Trust is a hash of each entry, so any change here makes every user review the hooks again. SessionEnd is capped at 3.
_TIMEOUTS = {"SessionStart": 15, "UserPromptSubmit": 15, "Stop": 15, "SessionEnd": 3}
# Sessions are recorded without these, so one that is missing or switched off is no trouble.
_OPTIONAL_TIMEOUTS = {"SubagentStart": 15}
_RULES_HEADING = "# Written by `cairn hook setup`: the agent may write notes and read them.\n"
_ADVICE = (
    "Start `codex`, trust the project, then trust each of cairn's five hooks in `/hooks`. "
    "Until then Codex skips them, silently."
)
_OPENING_LINES = 20
_OPENING_LINE_BYTES = 1024 * 1024
_NAME_THROUGH_TIME = len("rollout-2026-03-01T10-00-00")


class _Files(NamedTuple):
    hooks: Path
    rules: Path
    config: Path


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def memory_place(repo: Repo) -> MemoryPlace:
    return MemoryPlace(home() / "memories")


def _handlers(wiring: Wiring) -> dict[str, dict[str, object]]:
    line = hook_lines.hook_line(wiring, "codex")
    timeouts = _TIMEOUTS | _OPTIONAL_TIMEOUTS
    return {event: {"type": "command", "command": line, "timeout": limit} for event, limit in timeouts.items()}


def install(repo: Repo, wiring: Wiring) -> Installed:
    files = _files(repo.root) if wiring.shared else _personal_files(repo)
    settings.check_not_users(files.hooks)
    # Worked out first, so that a file that must be refused leaves the others as they were.
    wanted = {files.config: codex_config.with_server(files.config, wiring.cairn_program)} if wiring.mcp else {}
    if files.rules.exists() and not _are_our_rules(files.rules):
        raise CairnError(f"{files.rules} was not written by cairn", "rename it and run the command again")
    wanted[files.rules] = _rules(wiring.shell_command)

    def is_the_teams(path: Path) -> bool:
        return not wiring.shared and worktree.is_tracked(repo, path)

    def is_settled(path: Path, data: bytes) -> bool:
        if not path.exists():
            return False
        is_wired = path == files.rules or codex_config.has_our_server(path)
        return settings.read(path) == data or (is_wired and is_the_teams(path))

    if not (settings.has_hooks(files.hooks) and is_the_teams(files.hooks)):
        settings.edit(repo, files.hooks, lambda values: hook_lines.set_hooks(values, _handlers(wiring)), wiring.shared)
    for path, data in wanted.items():
        if not is_settled(path, data):
            settings.write(repo, path, data, wiring.shared)
    for root in _linked_worktrees(repo):
        with contextlib.suppress(OSError):  # a worktree on a drive that is not there
            (root / ".codex").mkdir(exist_ok=True)
    return Installed([files.hooks, *reversed(wanted)], _ADVICE)


def remove(removal: Removal) -> None:
    for root in dict.fromkeys([*worktree.present(removal.repo), _hooks_root(removal.repo)]):
        files = _files(root)
        settings.take_out(removal, files.hooks, lambda values: hook_lines.set_hooks(values, {}))
        if codex_config.has_our_server(files.config) and removal.may_change(files.config):
            settings.write(removal.repo, files.config, codex_config.without_server(files.config), removal.shared)
            removal.removed.append(files.config)
        if _are_our_rules(files.rules):
            settings.delete(removal, files.rules)
    if removal.removed:
        for root in _linked_worktrees(removal.repo):
            with contextlib.suppress(OSError):  # only an empty one goes
                (root / ".codex").rmdir()


def trouble(repo: Repo) -> Trouble | None:
    applying = _applying(repo)
    hook_paths = [files.hooks for files in applying]
    user_config = home() / "config.toml"
    nearest_first = [*(files.config for files in reversed(applying)), user_config]
    if switch := _feature_off(nearest_first):
        return switch
    if missing := settings.missing_hooks(hook_paths, _TIMEOUTS):
        return missing
    directory = repo.root / ".codex"
    if not directory.is_dir():
        return Trouble(f"the main worktree's hooks do not apply here without {directory}")
    return _switched_off(hook_paths)


def _feature_off(nearest_first: list[Path]) -> Trouble | None:
    layers = {path: codex_config.load(path) for path in nearest_first}
    for path, layer in layers.items():
        enabled = mapping(layer.get("features")).get("hooks")
        if enabled is False:
            return Trouble(f"features.hooks is false in {path}", "take it out")
        if enabled is True:
            break
    return None


def _switched_off(hook_paths: list[Path]) -> Trouble | None:
    ours = {key for path in hook_paths for key in _state_keys(path)}
    for key, state in mapping_at(codex_config.load(_user_files().config), "hooks", "state").items():
        if key in ours and mapping(state).get("enabled") is False:
            return Trouble(f"the hook {key} is switched off", "switch it on in Codex's `/hooks`")
    return None


def lacking(repo: Repo) -> list[str]:
    applying = _applying(repo)
    hooks = settings.lacking_hooks([files.hooks for files in applying], _OPTIONAL_TIMEOUTS)
    return hooks + settings.lacking_rules([files.rules for files in applying])


def _user_files() -> _Files:
    return _files_in(home())


def _install_for_user(wiring: Wiring) -> Installed:
    files = _user_files()
    user_files.check_ours(files.rules, _are_our_rules)
    user_files.edit(files.hooks, user_files.hooks_set_to(_handlers(wiring)))
    user_files.write(files.rules, _rules(wiring.shell_command))
    advice = "Codex skips them, silently, until you start `codex` and trust each of cairn's five hooks in `/hooks`."
    return Installed([files.hooks, files.rules], advice)


def _remove_for_user(hook_file: Path) -> list[Path]:
    files = _files_in(hook_file.parent)
    removed = user_files.take_out(files.hooks, user_files.hooks_set_to({}))
    return removed + user_files.delete(files.rules, _are_our_rules)


def _trouble_for_user() -> Trouble | None:
    hook_paths = [_user_files().hooks]
    return settings.missing_hooks(hook_paths, _TIMEOUTS) or _switched_off(hook_paths)


def _lacking_for_user() -> list[str]:
    files = _user_files()
    return settings.lacking_hooks([files.hooks], _OPTIONAL_TIMEOUTS) + settings.lacking_rules([files.rules])


_FOR_USER = ForUser(
    install=_install_for_user,
    remove=_remove_for_user,
    files=lambda: [_user_files().hooks, _user_files().rules],
    hook_files=lambda: user_files.with_hooks(_user_files().hooks),
    trouble=_trouble_for_user,
    lacking=_lacking_for_user,
    switched_off=lambda: _feature_off([_user_files().config]) or _switched_off([_user_files().hooks]),
)


def _state_keys(path: Path) -> Iterator[str]:
    """The names under which Codex keeps what the user chose for each of the hooks that cairn needs."""
    for event, group, handler in hook_lines.hook_positions(settings.peek(path)):
        if event in _OPTIONAL_TIMEOUTS:
            continue
        snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", event).lower()
        yield f"{path}:{snake_case}:{group}:{handler}"


def hook_files(repo: Repo) -> list[Path]:
    return [files.hooks for files in _applying(repo) if settings.has_hooks(files.hooks)]


def _applying(repo: Repo) -> list[_Files]:
    """The main worktree's, whose hooks apply in linked worktrees too, and this one's."""
    return list(dict.fromkeys((_personal_files(repo), _files(repo.root))))


def _personal_files(repo: Repo) -> _Files:
    return _files(settings.main_worktree(repo))._replace(hooks=_files(_hooks_root(repo)).hooks)


def _hooks_root(repo: Repo) -> Path:
    """Codex takes a folder whose `.git` file leads to the `.bare` inside it for the main worktree."""
    around = repo.common_dir.parent
    with contextlib.suppress(CairnError, OSError):
        if (around / ".git").is_file() and locate(str(around)).git_dir == str(repo.common_dir):
            return around
    return settings.main_worktree(repo)


def admit_worktree(repo: Repo) -> None:
    """Have the main worktree's hooks apply in this one, which is new."""
    if hook_files(repo):
        (repo.root / ".codex").mkdir(exist_ok=True)


def _linked_worktrees(repo: Repo) -> list[Path]:
    """Codex gives one the main worktree's hooks only if it has a `.codex` directory, which may be empty."""
    return [root for root in worktree.present(repo) if root != worktree.main_root(repo)]


def _files(root: Path) -> _Files:
    return _files_in(root / ".codex")


def _files_in(directory: Path) -> _Files:
    return _Files(directory / "hooks.json", directory / "rules" / "cairn.rules", directory / "config.toml")


def _rules(shell_command: str) -> bytes:
    """An allowed command also runs outside the sandbox, so it can write to `.git`."""
    commands = (shlex.split(f"{shell_command} {command}") for command in AGENT_COMMANDS)
    patterns = (json.dumps(words, ensure_ascii=False) for words in commands)
    lines = (f'prefix_rule(pattern={pattern}, decision="allow")\n' for pattern in patterns)
    return os.fsencode(_RULES_HEADING + "".join(lines))


def _are_our_rules(path: Path) -> bool:
    return settings.read(path).startswith(_RULES_HEADING.strip().encode())


def transcripts(repo: Repo) -> Iterator[Path]:
    for folder in ("sessions", "archived_sessions"):
        yield from transcript_files(home() / folder, "rollout-", deep=True)


def subagent_transcripts(transcript: Path) -> list[Path]:
    """Those of the same day. Names sort by time, and a subagent starts after its parent."""
    started = transcript.name[:_NAME_THROUGH_TIME]
    # Only beside one that is compressed itself, so that following a live session unpacks nothing.
    ending = ".jsonl" if transcript.exists() else ".jsonl*"
    named = map(zstd_files.plain_name, transcript.parent.glob(f"rollout-*{ending}"))
    same_day = sorted({path for path in named if path.suffix == ".jsonl"})
    openings = {path: _opening(path) for path in same_day if path.name >= started and path != transcript}
    parents = {path: opening.get("session") for path, opening in openings.items() if opening.get("subagent")}
    if not parents:
        return []
    own = _opening(transcript)
    if own.get("subagent"):
        return []
    return [path for path, parent in parents.items() if parent == own.get("session")]


def _beginning(path: Path) -> IO[bytes]:
    actual = zstd_files.on_disk(path)
    if not actual.is_file():
        return io.BytesIO()
    return open(path, "rb") if actual == path else io.BytesIO(zstd_files.beginning(actual))


def _opening(path: Path) -> Context:
    context: Context = {}
    with contextlib.suppress(OSError), _beginning(path) as file:
        for _ in range(_OPENING_LINES):
            line = file.readline(_OPENING_LINE_BYTES).decode("utf-8-sig", "replace")
            read(embedded(line), context)
            if "cwd" in context:
                break
    return context


HOST = Host(
    title="Codex",
    resume_command="codex resume",
    shell_variable="CODEX_THREAD_ID",
    session_variable="CODEX_THREAD_ID",
    is_present=lambda: home().is_dir() or bool(shutil.which("codex")),
    install=install,
    remove=remove,
    for_user=_FOR_USER,
    hook_files=hook_files,
    trouble=trouble,
    lacking=lacking,
    read=read,
    transcripts=transcripts,
    subagent_transcripts=subagent_transcripts,
    transcripts_span_projects=True,
    memory_place=memory_place,
    memory_spans_projects=True,
)
