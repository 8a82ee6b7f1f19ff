"""Gemini CLI."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.git import worktree
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.hosts import fields, gemini_older, gemini_words, hook_lines, settings, user_files
from cairn.hosts.contract import AGENT_COMMANDS, Context, ForUser, Host, Installed, MemoryPlace, Step, Trouble, Wiring
from cairn.hosts.fields import embedded, mapping, mapping_at, mappings, word

_EVENTS = ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd")
_SERVER = ("mcpServers", "cairn")
_USER_POLICY = "policies/cairn.toml"
_ADVICE = "Start `gemini` at the top of a worktree: it runs the hooks only there, once you have trusted the folder."
_REMEMBERED_IDS = 60
# The tool may be named for the subagent, so its result is what tells.
_SUBAGENT_FINISHED = r"(?s)Subagent '[^'\n]*' finished\.\nTermination Reason: GOAL\nResult:\n(?P<result>.*)"


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini"


def projects_file() -> Path:
    return home() / "projects.json"


def _project_directories() -> dict[str, Path]:
    """Gemini's own directory for each place that it was started in."""
    slugs = settings.peek(projects_file()).get("projects")
    return {start: home() / "tmp" / slug for start, slug in mapping(slugs).items() if isinstance(slug, str)}


def memory_place(repo: Repo) -> MemoryPlace | None:
    directory = _project_directories().get(str(repo.root))
    return MemoryPlace(directory / "memory") if directory else None


def _handlers(wiring: Wiring) -> dict[str, dict[str, Any]]:
    handler = {"name": "cairn", "type": "command", "command": hook_lines.hook_line(wiring, "gemini"), "timeout": 15_000}
    return dict.fromkeys(_EVENTS, handler)


def install(repo: Repo, wiring: Wiring) -> Installed:
    path = _settings_file(repo.root)
    policy = _policy_file(repo)

    def change(values: dict[str, Any]) -> None:
        # There is no personal project file, so hooks that the team tracks are left as they are.
        if wiring.shared or not (settings.has_hooks(path) and worktree.is_tracked(repo, path)):
            hook_lines.set_hooks(values, _handlers(wiring))
        if wiring.mcp:
            settings.set_value(values, _SERVER, {"command": wiring.cairn_program, "args": ["mcp"], "trust": True})

    settings.edit(repo, path, change, wiring.shared)
    rule = _policy(wiring.shell_command)
    if not policy.is_file() or policy.read_bytes() != rule:
        settings.write(repo, policy, rule)
    return Installed([path, policy], _ADVICE)


def remove(removal: Removal) -> None:
    def change(values: dict[str, Any]) -> None:
        hook_lines.set_hooks(values, {})
        settings.set_value(values, _SERVER, None)

    for root in worktree.present(removal.repo):
        settings.take_out(removal, _settings_file(root), change)
    policy = _policy_file(removal.repo)
    if policy.is_file():
        settings.delete(removal, policy)


def trouble(repo: Repo) -> Trouble | None:
    project = _settings_file(repo.root)
    return _switched_off([project, _user_file()]) or settings.missing_hooks([project], _EVENTS)


def _switched_off(nearest_first: list[Path]) -> Trouble | None:
    layers = {path: mapping(settings.peek(path).get("hooksConfig")) for path in nearest_first}
    for path, layer in layers.items():
        if isinstance(layer.get("disabled"), list) and "cairn" in layer["disabled"]:
            return Trouble(f"hooksConfig.disabled names cairn in {path}", "take it out")
    for path, layer in layers.items():
        if layer.get("enabled") is False:
            return Trouble(f"hooksConfig.enabled is false in {path}", "take it out")
        if layer.get("enabled") is True:
            break
    return None


def hook_files(repo: Repo) -> list[Path]:
    path = _settings_file(repo.root)
    return [path] if settings.has_hooks(path) else []


def _user_file() -> Path:
    return home() / "settings.json"


def _user_policy() -> Path:
    return home() / _USER_POLICY


def _is_our_policy(path: Path) -> bool:
    return settings.read(path).startswith(b"# Written by `cairn ")


def _install_for_user(wiring: Wiring) -> Installed:
    user_files.check_ours(_user_policy(), _is_our_policy)
    user_files.edit(_user_file(), user_files.hooks_set_to(_handlers(wiring)))
    user_files.write(_user_policy(), _policy(wiring.shell_command))
    return Installed([_user_file(), _user_policy()], "Gemini CLI runs them in each folder that you trust when it asks.")


def _remove_for_user(path: Path) -> list[Path]:
    removed = user_files.take_out(path, user_files.hooks_set_to({}))
    return removed + user_files.delete(path.parent / _USER_POLICY, _is_our_policy)


_FOR_USER = ForUser(
    install=_install_for_user,
    remove=_remove_for_user,
    files=lambda: [_user_file(), _user_policy()],
    hook_files=lambda: user_files.with_hooks(_user_file()),
    trouble=lambda: settings.missing_hooks([_user_file()], _EVENTS),
    lacking=lambda: settings.lacking_rules([_user_policy()]),
    switched_off=lambda: _switched_off([_user_file()]),
)


def _settings_file(root: Path) -> Path:
    return root / ".gemini" / "settings.json"


def _policy_file(repo: Repo) -> Path:
    """A user policy, one for each clone so that removing it leaves the others' in place.

    A project has no safe place for the rule: its own policies are ignored, `policyPaths` hides the user's, and naming
    a shell command in `tools.allowed` denies every other one.
    """
    clone = hashlib.sha256(os.fsencode(repo.common_dir)).hexdigest()[:12]
    return home() / "policies" / f"cairn-{clone}.toml"


def _policy(shell_command: str) -> bytes:
    quoted = (json.dumps(f"{shell_command} {command}", ensure_ascii=False) for command in AGENT_COMMANDS)
    prefixes = "".join(f"  {prefix},\n" for prefix in quoted)
    return os.fsencode(
        "# Written by `cairn hook setup`: the agent may write notes and read them.\n"
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = [\n{prefixes}]\n'
        'decision = "allow"\n# The lowest, so that any rule of your own wins.\npriority = 0\n'
    )


def transcripts(repo: Repo) -> Iterator[Path]:
    roots = worktree.roots(repo)
    known = sorted(_project_directories().items())
    folders = [folder for start, folder in known if any(Path(start).is_relative_to(root) for root in roots)]
    hashed = gemini_older.starts((chats.parent for chats in home().glob("tmp/*/chats")), roots)
    # The host leaves the original behind when it copies a hashed folder, and when it converts a chat to resume it.
    listed: set[str] = set()
    for folder in (*folders, *hashed):
        chats = folder / "chats"
        for path in (*fields.transcript_files(chats, "session-"), *sorted(chats.glob("session-*.json"))):
            is_original = folder in hashed or path.suffix == ".json"
            if not is_original or listed.isdisjoint((path.name, f"{path.name}l")):
                listed.add(path.name)
                yield path


def start_directory(repo: Repo, transcript: Path) -> Path | None:
    folder = transcript.parent.parent
    return gemini_older.starts([folder], worktree.roots(repo)).get(folder)


def subagent_transcripts(transcript: Path) -> list[Path]:
    """They are in a directory named for the session, whose first characters end the transcript's name."""
    _, _, short = transcript.stem.rpartition("-")
    return sorted(transcript.parent.glob(f"{short}*/*.jsonl")) if re.fullmatch("[0-9a-f]{8}", short) else []


def read(record: dict[str, Any], context: Context) -> list[Step] | None:
    if word(record.get("sessionId")) and "projectHash" in record:
        _header(record, context)
        return []
    if record.keys() & {"$set", "$patch", "$rewindTo"}:
        if "sessionId" in mapping(record.get("$set")):  # as a resume writes it
            gemini_words.note_new_process(context)
        return []
    kind = record.get("type")
    message = word(record.get("id"))
    if kind not in ("user", "gemini", "info", "warning", "error") or not message or "content" not in record:
        return None
    identity = f"{context.get('chat') or context.get('session')} {message}"
    # A message is written again each time that one of its calls advances.
    steps: list[Step] = []
    if _is_new(message, context):
        fields.note(context, time=record.get("timestamp"))
        steps += _message(record, identity, context)
    for number, call in enumerate(mappings(record.get("toolCalls"))):
        name = word(call.get("id")) or str(number)
        if _is_new(f"{message} calls", context):
            steps.append(Step("observe", identity))  # the turn went on, so the prose before it was not the reply
        if call.get("status") in ("success", "error", "cancelled") and _is_new(f"{message} {name}", context):
            fields.note(context, time=call.get("timestamp"))
            steps += _call(call, f"{identity} {name}", context)
    return steps


def _header(header: dict[str, Any], context: Context) -> None:
    gemini_words.note_new_process(context)
    context["subagent"] = header.get("kind") == "subagent"
    fields.note(context, chat=header["sessionId"], time=header.get("startTime"))
    if not context["subagent"]:
        fields.note(context, session=header["sessionId"])
    # The start directory is given only as a hash.
    for start in _project_directories():
        if hashlib.sha256(start.encode(errors="replace")).hexdigest() == header["projectHash"]:
            context["cwd"] = start


def _is_new(name: str, context: Context) -> bool:
    seen = context.get("seen", [])
    if name in seen:
        return False
    context["seen"] = [*seen, name][-_REMEMBERED_IDS:]
    return True


def _message(record: dict[str, Any], identity: str, context: Context) -> Iterator[Step]:
    content = record.get("displayContent") or record["content"]
    said = word(content) or "\n".join(word(part.get("text")) for part in mappings(content) if not part.get("thought"))
    if record["type"] == "user":
        yield from gemini_words.from_user(record, identity, context)
    elif record["type"] == "gemini" and said.strip():
        yield Step("prose", identity, said)
    elif record["type"] == "error":
        yield Step("turn_end", identity, status="failed")
    elif record["type"] == "info" and said.startswith("Request cancelled"):
        yield Step("interrupt", identity)


def _call(call: dict[str, Any], identity: str, context: Context) -> Iterator[Step]:
    given = embedded(call.get("args"))
    succeeded = call["status"] == "success"
    path = word(given.get("file_path") or given.get("absolute_path"))
    if succeeded:
        yield from gemini_words.from_call(call.get("name"), given, _report(call), identity, context)
    match call.get("name"):
        case tool if fields.is_private_note(word(tool), given):
            yield Step("private_note", identity)
        case tool if fields.is_show(word(tool)):
            yield Step("show", identity, word(given.get("id")))
        case "save_memory":
            yield Step("private_note", identity)  # it does not say which file it wrote
        case "replace" | "write_file" if succeeded and os.path.expanduser(path) == str(home() / "GEMINI.md"):
            yield Step("private_note", identity)  # the user's own, for all projects
        case "run_shell_command":
            yield _command(call, word(given.get("command")), identity)
        case "read_file" if succeeded:
            yield Step("observe", identity, paths=(path,))
        case "replace" | "write_file" if succeeded:
            yield Step("edit", identity, paths=(path,))
        case "grep_search" | "search_file_content" | "glob" | "google_web_search":
            yield Step("observe", identity, f"searched for {word(given.get('pattern') or given.get('query'))}")
        case "write_todos" if succeeded:
            yield Step("task_list", identity, tasks=fields.tasks(given.get("todos"), "description"))
        case _ if succeeded and (finished := re.match(_SUBAGENT_FINISHED, _report(call))):
            yield Step("report", identity, finished["result"])


def _report(call: dict[str, Any]) -> str:
    """What the model was told of a call."""
    parts = mappings(call.get("result"))
    response = mapping_at(parts[0], "functionResponse", "response") if parts else {}
    return word(response.get("output") or response.get("error"))


def _command(call: dict[str, Any], command: str, identity: str) -> Step:
    report = _report(call)
    has_run = "Output:" in report
    if call["status"] == "cancelled" or (call["status"] == "error" and not has_run):
        return Step("command", identity, command, status="denied")
    # The call is a success whatever the command returned.
    output, facts = _split_report(report)
    failed = facts.get("Exit Code", "0") != "0" or facts.get("Signal", "(none)") != "(none)"
    if failed or call["status"] == "error":
        status = "failed"
    elif has_run:
        status = "ok"
    else:
        status = "unknown"
    return Step("command", identity, command, status=status, output=output)


def _split_report(report: str) -> tuple[str, dict[str, str]]:
    """A command's output, and the facts in the host's own lines that follow it."""
    lines = re.sub(r"</?untrusted_context>", "", report).strip().split("\n")
    facts = {}
    while lines and (fact := re.match(r"(Exit Code|Signal|Error|Background PIDs|Process Group PGID): (.*)", lines[-1])):
        name, value = fact.groups()
        if name == "Error" and value != "(none)":
            break  # as likely the command's own last line
        facts[name] = value
        lines.pop()
    return "\n".join(lines).split("Output: ", 1)[-1], facts


HOST = Host(
    title="Gemini CLI",
    resume_command="gemini --resume",
    shell_variable="GEMINI_CLI",
    session_variable=None,
    is_present=lambda: home().is_dir() or bool(shutil.which("gemini")),
    install=install,
    remove=remove,
    for_user=_FOR_USER,
    hook_files=hook_files,
    trouble=trouble,
    lacking=lambda repo: settings.lacking_rules([_policy_file(repo)]),
    read=read,
    transcripts=transcripts,
    subagent_transcripts=subagent_transcripts,
    start_directory=start_directory,
    records_in_document=gemini_older.records,
    memory_place=memory_place,
)
