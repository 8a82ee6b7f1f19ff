"""Codex."""

import contextlib
import json
import os
import re
import shlex
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from cairn import text
from cairn.errors import CairnError
from cairn.git import worktree
from cairn.git.repo import Repo
from cairn.hosts import fields, settings
from cairn.hosts.contract import AGENT_COMMANDS, Context, Host, Installed, MemoryPlace, Step, Wiring
from cairn.hosts.fields import embedded, mapping, mappings, prose, task_status, word

# Trust is a hash of each entry, so any change here makes every user review the hooks again. SessionEnd is capped at 3.
_TIMEOUTS = {"SessionStart": 15, "UserPromptSubmit": 15, "Stop": 15, "SessionEnd": 3}
_RULES_HEADING = "# Written by `cairn hook setup`: the agent may write notes and read them.\n"
_SERVER = rb'(\A|\r?\n)# cairn\r?\n\[mcp_servers\.cairn\]\r?\ncommand = .*\nargs = \["mcp"\]\r?\n'
_ADVICE = (
    "Codex skips these hooks, silently, until you trust them: start `codex` here, trust the project, "
    "then trust each of cairn's four hooks in `/hooks`."
)

_ENVELOPES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted", "world_state")
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell_call")
_COMMAND_CHARACTERS = 8000
_REMEMBERED_CALLS = 50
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
        if not path.exists() or (path.read_bytes() != data and not (_is_wired(path) and is_the_teams(path))):
            settings.write(repo, path, data, wiring.shared)
    for root in _linked_worktrees(repo):
        with contextlib.suppress(OSError):  # a worktree on a drive that is not there
            (root / ".codex").mkdir(exist_ok=True)
    return Installed([hooks, *reversed(wanted)], _ADVICE)


def remove(repo: Repo) -> list[Path]:
    removed = []
    for hooks, rules, config in map(_files, _directories(repo)):
        tracked = settings.mentions_cairn(hooks) and worktree.is_tracked(repo, hooks)
        if settings.mentions_cairn(hooks) and settings.edit(repo, hooks, lambda v: settings.set_hooks(v, {}), tracked):
            removed.append(hooks)
        for path in filter(_is_wired, (config, rules)):
            rest = _without_server(path) if path == config else None
            settings.write(repo, path, rest, worktree.is_tracked(repo, path))
            removed.append(path)
    for root in _linked_worktrees(repo) if removed else ():
        with contextlib.suppress(OSError):  # only an empty one goes
            (root / ".codex").rmdir()
    return removed


def hook_files(repo: Repo) -> list[Path]:
    return [hooks for hooks, _, _ in map(_files, _directories(repo)) if settings.has_hooks(hooks)]


def _directories(repo: Repo) -> list[Path]:
    """The main worktree's, whose hooks apply in linked worktrees too, and this one's."""
    main = worktree.main_root(repo)
    return [base / ".codex" for base in dict.fromkeys((repo.root if main == repo.common_dir else main, repo.root))]


def _linked_worktrees(repo: Repo) -> list[Path]:
    """Codex gives one the main worktree's hooks only if it has a `.codex` directory, which may be empty."""
    return [root for root in worktree.roots(repo) if root != worktree.main_root(repo)]


def _files(directory: Path) -> tuple[Path, Path, Path]:
    return directory / "hooks.json", directory / "rules" / "cairn.rules", directory / "config.toml"


def _rules(shell_command: str) -> bytes:
    """An allowed command also runs outside the sandbox, so it can write to `.git`."""
    patterns = (json.dumps(shlex.split(f"{shell_command} {each}"), ensure_ascii=False) for each in AGENT_COMMANDS)
    lines = (f'prefix_rule(pattern={pattern}, decision="allow")\n' for pattern in patterns)
    return os.fsencode(_RULES_HEADING + "".join(lines))


def _are_our_rules(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_RULES_HEADING.strip().encode())


def _is_wired(path: Path) -> bool:
    return _are_our_rules(path) or (path.is_file() and bool(re.search(_SERVER, path.read_bytes())))


def _toml(path: Path, data: bytes) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text.decode(data))
    except (ValueError, RecursionError) as error:
        raise CairnError(f"{path} is not valid TOML ({error})", "correct it and run the command again") from None


def _with_server(path: Path, program: str) -> bytes:
    """The table is appended as text, which keeps the file's comments and layout."""
    old = path.read_bytes() if path.exists() else None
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
    old = path.read_bytes()
    server = mapping(mapping(_toml(path, old).get("mcp_servers")).get("cairn"))
    if server.keys() - {"command", "args"}:
        # What was added to our table would be left behind in the table before it.
        raise CairnError(f"[mcp_servers.cairn] in {path} has been edited", "delete that table by hand")
    rest = re.sub(_SERVER, lambda found: b"\n" if found[1] and found.end() < len(old) else b"", old, count=1)
    return rest if rest or not old.startswith(b"#") else None


def transcripts(repo: Repo) -> Iterator[Path]:
    """All projects share these directories, so a rollout that does not say where it ran is nobody's."""
    for folder in ("sessions", "archived_sessions"):
        yield from (path for path in sorted((home() / folder).rglob("rollout-*.jsonl")) if "cwd" in _opening(path))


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


def read(record: dict[str, Any], context: Context) -> list[Step] | None:
    kind, payload = record.get("type"), record.get("payload")
    if kind not in _ENVELOPES or not isinstance(payload, dict):
        return _bare(record, context)
    fields.note(context, time=record.get("timestamp"))
    if kind == "session_meta":
        _header(payload, context)
    elif kind == "turn_context":
        fields.note(context, cwd=payload.get("cwd"))
    elif kind == "compacted":
        summary = re.sub(r"(?s)\AAnother language model started.{0,600}?:\s*\n", "", word(payload.get("message")))
        return [Step("summary", _numbered(context, summary), summary, status="compaction")] if summary.strip() else []
    elif kind == "event_msg":
        return list(_event(payload, context))
    elif kind == "response_item":
        return list(_item(payload, context))
    return []


def _bare(record: dict[str, Any], context: Context) -> list[Step] | None:
    """The first rollouts had no envelope. Their items are too plain to be told from others' without the header."""
    is_header = word(record.get("id")) and word(record.get("timestamp")) and "type" not in record
    if is_header and (len(record) == 2 or record.keys() & {"instructions", "git", "cli_version"}):
        fields.note(context, time=record["timestamp"])
        _header(record, context)
    elif record.get("record_type") != "state":
        kind = word(record.get("type"))
        if not (context.get("bare") and kind.endswith(("message", "reasoning", "_call", "_call_output"))):
            return None
        fields.note(context, time=record.get("timestamp"))
        return [*_item(record, context), *_unconfirmed_request(context)]
    context["bare"] = True
    return []


def _header(header: dict[str, Any], context: Context) -> None:
    if "thread" in context:
        return  # a fork repeats its parent's header after its own
    source = mapping(header.get("source"))
    parent = mapping(mapping(source.get("subagent")).get("thread_spawn")).get("parent_thread_id")
    fields.note(context, thread=header.get("id"), session=parent or header.get("id"), cwd=header.get("cwd"))
    fields.note(context, branch=mapping(header.get("git")).get("branch"))
    context["subagent"] = "subagent" in source


def _event(event: dict[str, Any], context: Context) -> Iterator[Step]:
    match event.get("type"):
        case "task_started":
            # A fork copies turns with their ids, so steps keyed by the turn are not recorded twice.
            if len(turn := word(event.get("turn_id"))) >= 32 and turn != context.get("scope"):
                context.update(scope=turn, count=0)
        case "user_message":
            yield from _announced("request", word(event.get("message")), event, context)
        case "agent_message":
            yield from _announced("prose", word(event.get("message")), event, context)
        case "item_completed":
            yield from _completed(mapping(event.get("item")), context)
        case "exec_command_end":
            yield from _ran(word(event.get("call_id")), event, context)
        case "patch_apply_end":
            yield from _patched(word(event.get("call_id")), event, event.get("success") is not False, context)
        case "thread_goal_updated":
            # It is repeated at each change of status. Within a turn, it is the agent that set it.
            goal = word(mapping(event.get("goal")).get("objective"))
            if goal and context.get("goal") != _digest(goal):
                context["goal"] = _digest(goal)
                if event.get("turnId"):
                    yield Step("plan", _numbered(context, goal), f"# {goal}")
                else:
                    yield from _announced("request", goal, event, context)
        case "task_complete" | "turn_complete":
            # A background command that ends late comes after the reply.
            if not word(context.get("said")).startswith("prose"):
                yield from _message("prose", word(event.get("last_agent_message")), event, context)
            context.pop("said", None)
            yield Step("turn_end", _numbered(context, ""), status="failed" if event.get("error") else None)
        case "turn_aborted":
            context.pop("said", None)
            yield Step("interrupt", _numbered(context, ""))


def _completed(item: dict[str, Any], context: Context) -> Iterator[Step]:
    match item.get("type"):
        case "UserMessage":
            yield from _announced("request", prose(item.get("content")), item, context)
        case "AgentMessage":
            yield from _announced("prose", prose(item.get("content")), item, context)
        case "CommandExecution":
            yield from _ran(word(item.get("id")), item, context)
        case "FileChange":
            yield from _patched(word(item.get("id")), item, item.get("status") not in ("failed", "declined"), context)
        case "Plan":
            yield Step("plan", _numbered(context, plan := word(item.get("text"))), plan)
        case "WebSearch" if query := word(item.get("query")):
            yield Step("observe", _numbered(context, query), f"searched for {query}")


def _announced(kind: Literal["request", "prose"], said: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    """A message that the host showed. Once there is one, the model's copies of that kind are passed over."""
    context[f"shows {kind}"] = True
    if kind == "request":
        context.pop("unconfirmed", None)
        said = said.rpartition("## My request for Codex:")[2]  # the IDE extension puts its open tabs first
    yield from _unconfirmed_request(context)
    yield from _message(kind, said, item, context)


def _unconfirmed_request(context: Context) -> Iterator[Step]:
    yield from _message("request", word(context.pop("unconfirmed", None)), {}, context)


def _message(kind: Literal["request", "prose"], said: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    said = said.strip()
    if said and context.get("said") != (mark := f"{kind} {_digest(said)}"):
        for call, waiting in list(mapping(context.get("calls")).items()):
            if "output" in waiting:  # no exit code came for it
                yield from _ran(call, {}, context)
        context["said"] = mark
        yield Step(
            kind, _numbered(context, said), said, status="continues" if item.get("phase") == "commentary" else None
        )


def _item(item: dict[str, Any], context: Context) -> Iterator[Step]:
    """What the model saw and said."""
    kind, role = word(item.get("type")), item.get("role")
    if kind == "message" and role == "user":
        said = prose(item.get("content")).strip()
        place = re.match(r"(?s)<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)", said[:4000])
        if place and context.get("bare"):
            fields.note(context, cwd=place[1])
        # The host writes in the user's role too, so this counts only if the model answers it with no event between.
        if not context.get("shows request") and not re.match(r"<[a-z]+[_ ][a-z_ ]+>|# AGENTS\.md", said):
            context["unconfirmed"] = said.rpartition("## My request for Codex:")[2][: 2 * _COMMAND_CHARACTERS]
    elif kind == "message" and role == "assistant" and not context.get("shows prose"):
        yield from _unconfirmed_request(context)
        yield from _message("prose", prose(item.get("content")), item, context)
    elif kind.endswith("_call"):
        yield from _unconfirmed_request(context)
        yield from _call(word(item.get("call_id")), word(item.get("name")) or kind, item, context)
    elif kind.endswith("_call_output"):
        yield from _result(word(item.get("call_id")), item.get("output"), context)


def _call(call: str, tool: str, item: dict[str, Any], context: Context) -> Iterator[Step]:
    """A call that can fail waits in the context for its result."""
    given, script = embedded(item.get("arguments") or item.get("action")), word(item.get("input"))
    calls, identity = context.setdefault("calls", {}), _keyed(context, call)
    command = _command_line(given.get("cmd") or given.get("command")) if tool in _SHELLS else ""
    context.pop("said", None)
    # An empty step says that the turn went on, so the prose before it was not the reply.
    yield Step("observe", identity)
    if tool == "apply_patch" or re.match(r"(cd \S+ && )?apply_?patch\b", command):
        patch = script or word(given.get("input")) or command
        names = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
        calls[call] = {"paths": [os.path.join(word(given.get("workdir")), name.strip()) for name in names[:200]]}
    elif command:
        calls[call] = {"command": command[:_COMMAND_CHARACTERS], "ends": tool == "exec_command"}
    elif tool == "write_stdin":
        calls[call] = {"polls": str(given.get("session_id"))}
    elif tool == "update_plan":
        tasks = ((word(each.get("step")), task_status(each.get("status"))) for each in mappings(given.get("plan")))
        yield Step("task_list", identity, tasks=tuple(tasks))
    elif tool == "exec" and "tools.update_plan(" in script:
        # Newer models call tools from JavaScript. Commands and patches leave items of their own; a plan does not.
        found = re.findall(r"""step"?:\s*(["'`])(.{1,500}?)\1,\s*"?status"?:\s*["'](\w+)""", script[:20_000])
        if found:
            yield Step("task_list", identity, tasks=tuple((step, task_status(status)) for _, step, status in found))
    while len(calls) > _REMEMBERED_CALLS:
        del calls[next(iter(calls))]


def _result(call: str, result: object, context: Context) -> Iterator[Step]:
    calls = mapping(context.get("calls"))
    if process := mapping(calls.get(call)).get("polls"):
        del calls[call]
        call = next((name for name, waiting in calls.items() if waiting.get("process") == process), "")
    if not (waiting := calls.get(call)):
        return
    structured = embedded(result)
    output = prose(structured.get("output", structured.get("content"))) or prose(result)
    heading, _, body = output.partition("Output:\n")
    stated = re.search(r"(?m)^(?:Exit code:|Process exited with code) (-?\d{1,9})$", heading[:500])
    code = (
        int(stated[1]) if stated else mapping(structured.get("metadata")).get("exit_code", structured.get("exit_code"))
    )
    output = body if stated else output
    if "paths" in waiting:
        yield from _patched(call, {}, code == 0 or (code is None and "Success" in output[:200]), context)
    elif running := re.search(r"(?m)^Process running with session ID (\d+)", heading[:500]):
        waiting["process"] = running[1]
    elif code is None and re.search(r"rejected|^aborted", output[:200]):
        yield from _ran(call, {"status": "declined"}, context)
    elif code is None and waiting.get("ends"):
        waiting["output"] = output[-4000:]  # `exec_command_end` may be still to come
    else:
        yield from _ran(call, {"exit_code": code, "aggregated_output": output}, context)


def _ran(call: str, end: dict[str, Any], context: Context) -> Iterator[Step]:
    if (waiting := _settle(call, context)) is None:
        return
    command, code = word(waiting.get("command")) or _command_line(end.get("command")), end.get("exit_code")
    parsed = mappings(end.get("parsed_cmd"))
    if "paths" in waiting:
        yield Step("edit", _keyed(context, call), paths=tuple(waiting["paths"]) if code == 0 else ())
    elif code == 0 and parsed and all(each.get("type") == "read" for each in parsed):
        paths = (os.path.join(_path(end.get("cwd")), word(each.get("path") or each.get("name"))) for each in parsed)
        yield Step("observe", _keyed(context, call), paths=tuple(paths))
    elif command:
        status = "unknown" if not isinstance(code, int) else "failed" if code else "ok"
        output = word(end.get("aggregated_output")) or word(end.get("stdout")) + word(end.get("stderr"))
        yield Step(
            "command",
            _keyed(context, call),
            command[:_COMMAND_CHARACTERS],
            status="denied" if end.get("status") == "declined" else status,
            output=output or word(waiting.get("output")),
        )


def _patched(call: str, end: dict[str, Any], applied: bool, context: Context) -> Iterator[Step]:
    if (waiting := _settle(call, context)) is not None and applied:
        changes = mapping(end.get("changes"))
        paths = [*changes, *filter(None, (word(mapping(change).get("move_path")) for change in changes.values()))]
        yield Step("edit", _keyed(context, call), paths=tuple(paths or waiting.get("paths", ())))


def _settle(call: str, context: Context) -> dict[str, Any] | None:
    """What was known of a call, or None if its end has been seen: up to three records report it."""
    settled = context.get("settled", [])
    waiting = mapping(mapping(context.get("calls")).pop(call, None))
    if call and call in settled and not waiting:
        return None
    context["settled"] = [*settled, call][-_REMEMBERED_CALLS:]
    context.pop("said", None)
    return waiting


def _command_line(command: object) -> str:
    if not isinstance(command, list):
        return word(command)
    words = [word(each) for each in command]
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else shlex.join(words)


def _path(place: object) -> str:
    from urllib.parse import unquote

    return unquote(word(place)[7:]) if word(place).startswith("file://") else word(place)


def _digest(said: str) -> str:
    return f"{zlib.crc32(said.encode(errors='replace')):08x}"


def _keyed(context: Context, call: str) -> str:
    scope = context.get("scope") or context.get("thread") or context.get("session")
    return f"{scope} {call}" if call else _numbered(context, "")


def _numbered(context: Context, said: str) -> str:
    """Most records have no id, so they are counted within their turn or, failing that, their session."""
    context["count"] = context.get("count", 0) + 1
    return _keyed(context, f"{context['count']} {_digest(said)}")


HOST = Host(
    title="Codex",
    shell_variable="CODEX_THREAD_ID",
    session_variable="CODEX_THREAD_ID",
    is_present=lambda: home().is_dir() or bool(shutil.which("codex")),
    install=install,
    remove=remove,
    hook_files=hook_files,
    read=read,
    transcripts=transcripts,
    subagent_transcripts=subagent_transcripts,
    memory_place=memory_place,
    memory_spans_projects=True,
    unattended_command="codex exec -",
)
