"""Codex."""

import contextlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.git import worktree
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.hosts import settings
from cairn.hosts.codex_rollout import read
from cairn.hosts.contract import AGENT_COMMANDS, Context, Host, Installed, MemoryPlace, Trouble, Wiring
from cairn.hosts.fields import embedded, mapping, transcript_files

# Trust is a hash of each entry, so any change here makes every user review the hooks again. SessionEnd is capped at 3.
_TIMEOUTS = {"SessionStart": 15, "UserPromptSubmit": 15, "Stop": 15, "SessionEnd": 3}
_RULES_HEADING = "# Written by `cairn hook setup`: the agent may write notes and read them.\n"
_SERVER = rb'(\A|\r?\n)# cairn\r?\n\[mcp_servers\.cairn\]\r?\ncommand = .*\nargs = \["mcp"\]\r?\n'
_ADVICE = (
    "Codex skips these hooks, silently, until you trust them: start `codex` here, trust the project, "
    "then trust each of cairn's four hooks in `/hooks`."
)

_OPENING_LINES = 20


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def memory_place(repo: Repo) -> MemoryPlace:
    return MemoryPlace(home() / "memories")


def install(repo: Repo, wiring: Wiring) -> Installed:
    directory = _directories(repo)[-1 if wiring.shared else 0]
    hooks, rules, config = _files(directory)
    line = settings.hook_line(wiring, "codex")
    handlers = {event: {"type": "command", "command": line, "timeout": limit} for event, limit in _TIMEOUTS.items()}
    # Worked out first, so that a file that must be refused leaves the others as they were.
    wanted = {config: _with_server(config, wiring.cairn_program)} if wiring.mcp else {}
    if rules.exists() and not _are_our_rules(rules):
        raise CairnError(f"{rules} was not written by cairn", "rename it and run the command again")
    wanted[rules] = _rules(wiring.shell_command)

    def is_the_teams(path: Path) -> bool:
        return not wiring.shared and worktree.is_tracked(repo, path)

    if not (settings.has_hooks(hooks) and is_the_teams(hooks)):
        settings.edit(repo, hooks, lambda values: settings.set_hooks(values, handlers), wiring.shared)
    for path, data in wanted.items():
        if not path.exists() or (settings.read(path) != data and not (_is_wired(path) and is_the_teams(path))):
            settings.write(repo, path, data, wiring.shared)
    for root in _linked_worktrees(repo):
        with contextlib.suppress(OSError):  # a worktree on a drive that is not there
            (root / ".codex").mkdir(exist_ok=True)
    return Installed([hooks, *reversed(wanted)], _ADVICE)


def remove(removal: Removal) -> None:
    repo = removal.repo
    for root in worktree.present(repo):
        hooks, rules, config = _files(root / ".codex")
        settings.take_out(removal, hooks, lambda values: settings.set_hooks(values, {}))
        for path in (config, rules):
            if _is_wired(path) and removal.may_change(path):
                settings.write(repo, path, _without_server(path) if path == config else None, removal.shared)
                removal.removed.append(path)
    for root in _linked_worktrees(repo) if removal.removed else ():
        with contextlib.suppress(OSError):  # only an empty one goes
            (root / ".codex").rmdir()


def trouble(repo: Repo) -> Trouble | None:
    directories = _directories(repo)
    hook_paths = [directory / "hooks.json" for directory in directories]
    configs = [directory / "config.toml" for directory in (*reversed(directories), home())]
    layers = {path: _toml(path, settings.read(path)) for path in configs}
    for path, layer in layers.items():
        enabled = mapping(layer.get("features")).get("hooks")
        if enabled is False:
            return Trouble(f"features.hooks is false in {path}", "take it out")
        if enabled is True:
            break
    if missing := settings.missing_hooks(hook_paths, _TIMEOUTS):
        return missing
    if not directories[-1].is_dir():
        return Trouble(f"the main worktree's hooks do not apply here without {directories[-1]}")
    ours = {key for path in hook_paths for key in _state_keys(path)}
    for key, state in mapping(mapping(layers[configs[-1]].get("hooks")).get("state")).items():
        if key in ours and mapping(state).get("enabled") is False:
            return Trouble(f"the hook {key} is switched off", "switch it on in Codex's `/hooks`")
    return None


def _state_keys(path: Path) -> Iterator[str]:
    """The names under which Codex keeps what the user chose for each of cairn's hooks."""
    for event, group, handler in settings.hook_positions(settings.peek(path)):
        snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", event).lower()
        yield f"{path}:{snake_case}:{group}:{handler}"


def hook_files(repo: Repo) -> list[Path]:
    return [hooks for hooks, _, _ in map(_files, _directories(repo)) if settings.has_hooks(hooks)]


def _directories(repo: Repo) -> list[Path]:
    """The main worktree's, whose hooks apply in linked worktrees too, and this one's."""
    main = worktree.main_root(repo)
    return [base / ".codex" for base in dict.fromkeys((repo.root if main == repo.common_dir else main, repo.root))]


def _linked_worktrees(repo: Repo) -> list[Path]:
    """Codex gives one the main worktree's hooks only if it has a `.codex` directory, which may be empty."""
    return [root for root in worktree.present(repo) if root != worktree.main_root(repo)]


def _files(directory: Path) -> tuple[Path, Path, Path]:
    return directory / "hooks.json", directory / "rules" / "cairn.rules", directory / "config.toml"


def _rules(shell_command: str) -> bytes:
    """An allowed command also runs outside the sandbox, so it can write to `.git`."""
    patterns = (json.dumps(shlex.split(f"{shell_command} {each}"), ensure_ascii=False) for each in AGENT_COMMANDS)
    lines = (f'prefix_rule(pattern={pattern}, decision="allow")\n' for pattern in patterns)
    return os.fsencode(_RULES_HEADING + "".join(lines))


def _are_our_rules(path: Path) -> bool:
    return settings.read(path).startswith(_RULES_HEADING.strip().encode())


def _is_wired(path: Path) -> bool:
    return _are_our_rules(path) or bool(re.search(_SERVER, settings.read(path)))


def _toml(path: Path, data: bytes) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text.decode(data))
    except (ValueError, RecursionError) as error:
        raise CairnError(f"{path} is not valid TOML ({error})", "correct it and run the command again") from None


def _with_server(path: Path, program: str) -> bytes:
    """The table is appended as text, which keeps the file's comments and layout."""
    old = settings.read(path) if path.exists() else None
    server = mapping(_toml(path, old or b"").get("mcp_servers")).get("cairn")
    if old and server is not None and (not _is_wired(path) or mapping(server).get("command") == program):
        return old
    rest = _without_server(path) if _is_wired(path) else old
    table = f'# cairn\n[mcp_servers.cairn]\ncommand = {json.dumps(program, ensure_ascii=False)}\nargs = ["mcp"]\n'
    data = (b"" if rest is None else rest + b"\n") + os.fsencode(table)
    try:
        _toml(path, data)
    except CairnError:
        raise CairnError(f"a server cannot be appended to {path}", "write mcp_servers as [tables] there") from None
    return data


def _without_server(path: Path) -> bytes | None:
    """None for a file that held nothing before."""
    old = settings.read(path)
    server = mapping(mapping(_toml(path, old).get("mcp_servers")).get("cairn"))
    if server.keys() - {"command", "args"}:
        # What was added to our table would be left behind in the table before it.
        raise CairnError(f"[mcp_servers.cairn] in {path} has been edited", "delete that table by hand")
    rest = re.sub(_SERVER, lambda found: b"\n" if found[1] and found.end() < len(old) else b"", old, count=1)
    return rest if rest or not old.startswith(b"#") else None


def transcripts(repo: Repo) -> Iterator[Path]:
    for folder in ("sessions", "archived_sessions"):
        yield from transcript_files(home() / folder, "rollout-", deep=True)


def subagent_transcripts(transcript: Path) -> list[Path]:
    """Those of the same day. Names sort by time, and a subagent starts after its parent."""
    later = [
        path for path in sorted(transcript.parent.glob("rollout-*.jsonl")) if path.name[:27] >= transcript.name[:27]
    ]
    openings = {path: _opening(path) for path in later if path != transcript}
    helpers = {path: each.get("session") for path, each in openings.items() if each.get("subagent")}
    own = _opening(transcript) if helpers else {}
    return [path for path, parent in helpers.items() if parent == own.get("session") and not own.get("subagent")]


def _opening(path: Path) -> Context:
    context: Context = {}
    with contextlib.suppress(OSError), open(path if path.is_file() else os.devnull, "rb") as file:
        for _ in range(_OPENING_LINES):
            read(embedded(file.readline(1024 * 1024).decode("utf-8-sig", "replace")), context)
            if "cwd" in context:
                break
    return context


HOST = Host(
    title="Codex",
    shell_variable="CODEX_THREAD_ID",
    session_variable="CODEX_THREAD_ID",
    is_present=lambda: home().is_dir() or bool(shutil.which("codex")),
    install=install,
    remove=remove,
    hook_files=hook_files,
    trouble=trouble,
    read=read,
    transcripts=transcripts,
    subagent_transcripts=subagent_transcripts,
    transcripts_span_projects=True,
    memory_place=memory_place,
    memory_spans_projects=True,
    unattended_command="codex exec -",
)
