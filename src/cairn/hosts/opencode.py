"""OpenCode. It has no hooks and no transcript file, so a plugin stands in for both."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cairn.base.errors import CairnError
from cairn.clone import reach
from cairn.git import worktree
from cairn.git.removal import Removal
from cairn.git.repo import Repo
from cairn.hosts import fields, opencode_store, questions, settings, user_files
from cairn.hosts.contract import AGENT_COMMANDS, Context, ForUser, Host, Installed, Step, Trouble, Wiring
from cairn.hosts.fields import word

_HEADING = b"// cairn's plugin for OpenCode."


def is_present() -> bool:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return any((base / "opencode").is_dir() for base in (config, data)) or bool(shutil.which("opencode"))


def install(repo: Repo, wiring: Wiring) -> Installed:
    path = _plugin_file(repo.root)
    if path.exists() and not _is_ours(path):
        raise CairnError(f"{path} was not written by cairn", "rename it and run the command again")
    old = settings.read(path)
    has_server = b'"mcp": [' in old
    # As with the other hosts, a server that was once asked for stays until `hook remove`.
    plugin = _plugin(wiring._replace(mcp=wiring.mcp or has_server))
    is_the_teams = bool(old) and not wiring.shared and worktree.is_tracked(repo, path)
    adds_server = wiring.mcp and not has_server
    if plugin != old and (adds_server or not is_the_teams):
        settings.write(repo, path, plugin, wiring.shared)
    return Installed([path])


def _plugin(wiring: Wiring) -> bytes:
    wired = {
        "hook": wiring.hook_program,
        "origin": [reach.GLOBAL] if wiring.for_user else [],
        "allow": [f"{wiring.shell_command} {command} *" for command in AGENT_COMMANDS],
        "mcp": [wiring.cairn_program, "mcp"] if wiring.mcp else None,
    }
    template = Path(__file__).with_name("opencode_plugin.js").read_bytes()
    return template.replace(b"const WIRING = {};", f"const WIRING = {json.dumps(wired, indent=2)};".encode())


def remove(removal: Removal) -> None:
    for path in map(_plugin_file, worktree.present(removal.repo)):
        if _is_ours(path):
            settings.delete(removal, path)


def trouble(repo: Repo) -> Trouble | None:
    return _trouble_with(_plugin_file(repo.root))


def _trouble_with(path: Path) -> Trouble | None:
    if not _is_ours(path):
        return Trouble(f"there is no plugin of cairn's at {path}")
    if b"export " not in settings.read(path):
        return Trouble(f"{path} is cut short")
    return None


def hook_files(repo: Repo) -> list[Path]:
    path = _plugin_file(repo.root)
    return [path] if _is_ours(path) else []


def _user_plugin() -> Path:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute()
    return config / "opencode" / "plugins" / "cairn.js"


def _install_for_user(wiring: Wiring) -> Installed:
    user_files.check_ours(_user_plugin(), _is_ours)
    user_files.write(_user_plugin(), _plugin(wiring))
    return Installed([_user_plugin()])


_FOR_USER = ForUser(
    install=_install_for_user,
    remove=lambda path: user_files.delete(path, _is_ours),
    files=lambda: [_user_plugin()],
    hook_files=lambda: [_user_plugin()] if _is_ours(_user_plugin()) else [],
    trouble=lambda: _trouble_with(_user_plugin()),
    lacking=lambda: settings.lacking_rules([_user_plugin()]),
)


def _plugin_file(root: Path) -> Path:
    return root / ".opencode" / "plugins" / "cairn.js"


def _is_ours(path: Path) -> bool:
    return settings.read(path).startswith(_HEADING)


def read(record: dict[str, Any], context: Context) -> list[Step] | None:
    """A record that the plugin buffered, or that was made from a stored session."""
    kind = record.get("opencode")
    session = word(record.get("session"))
    if kind not in ("text", "summary", "tool", "typed", "refusal", "report", "session", "request", "end"):
        return None
    if not session or not word(record.get("id")):
        return None
    fields.note(context, session=session, time=record.get("time"), cwd=record.get("cwd"))
    identity = f"{session} {record['id']}"
    if kind == "session":
        context.update({"headless": record.get("headless") is True, "marks ends": True})
        return []
    if kind == "request":
        return [Step("request", identity, word(record.get("text")))]
    if kind == "end":
        return [Step("turn_end", identity)]
    if kind == "text":
        return [Step("prose", identity, word(record.get("text")))]
    if kind == "summary":
        return [Step("summary", identity, word(record.get("text")), status="compaction")]
    if kind == "report":
        return [Step("report", identity, word(record.get("text")))]
    if kind == "typed":
        return [Step("aside", identity, word(record.get("text")), status="typed")]
    if kind == "refusal":
        call = _call(record, identity)
        command = call.text if call.kind == "command" else ""
        return [Step("aside", identity, word(record.get("text")), call.paths, status="refusal", about=command)]
    return [_call(record, identity), *_persons_part(record, identity)]


def _persons_part(call: dict[str, Any], identity: str) -> Iterator[Step]:
    """Of a call that waited for them."""
    answers = call.get("answers")
    if call.get("tool") == "question" and isinstance(answers, list):
        for number, (question, answer) in enumerate(
            zip(questions.listed(call.get("questions")), answers, strict=False)
        ):
            yield from question.answered(f"{identity} {number}", answer)
    elif call.get("tool") == "plan_exit" and word(call.get("plan")).strip():
        yield Step("plan", identity, call["plan"])
        yield Step("approval", identity)


def _call(call: dict[str, Any], identity: str) -> Step:
    subject = word(call.get("subject"))
    match call.get("tool"):
        case _ if call.get("private") is True:
            return Step("private_note", identity)
        case "bash":
            status = fields.command_status(call.get("exit"))
            return Step("command", identity, subject, status=status, output=word(call.get("output")))
        case "read":
            return Step("observe", identity, paths=(subject,))
        case "edit" | "multiedit" | "write":
            return Step("edit", identity, paths=(subject,))
        case "apply_patch" | "patch":
            return Step("edit", identity, paths=tuple(fields.patched_paths(subject)))
        case "grep" | "glob" | "websearch":
            return Step("observe", identity, f"searched for {subject}")
        case "task":
            return Step("observe", identity, f"asked a subagent: {subject}")
        case tool if fields.is_show(word(tool)):
            return Step("show", identity, subject)
        case "todowrite":
            return Step("task_list", identity, tasks=fields.tasks(call.get("todos"), "content"))
    return Step("observe", identity)  # the turn went on, so the prose before it was not the reply


HOST = Host(
    title="OpenCode",
    resume_command="opencode --session",
    shell_variable="OPENCODE",
    session_variable="CAIRN_OPENCODE_SESSION",
    is_present=is_present,
    install=install,
    remove=remove,
    for_user=_FOR_USER,
    hook_files=hook_files,
    trouble=trouble,
    lacking=lambda repo: settings.lacking_rules([_plugin_file(repo.root)]),
    read=read,
    store=opencode_store.STORE,
    records_in_document=opencode_store.of_export,
)
