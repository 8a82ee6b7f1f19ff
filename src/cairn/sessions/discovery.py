"""Find this project's transcripts, and say which of them cannot be read."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cairn import hosts
from cairn.base import text
from cairn.hosts import zstd_files
from cairn.hosts.contract import Context, UnreadableError
from cairn.sessions import bookmarks, contents, identifying
from cairn.workspace import Workspace

_NAMED = 3
_COMPRESSED = "compressed"
_UNREADABLE = "unreadable"
_NOT_UNDERSTOOD = "in a form that cairn does not understand"
_PLACELESS = "silent on where the session ran"
_AMBIGUOUS = "kept under a name that also fits another directory"
_HINTS = {
    _COMPRESSED: "decompress a copy (`zstd -d` for .zst), then run `cairn capture session FILE`",
    _UNREADABLE: "check the permissions, then run `cairn capture session`",
    _NOT_UNDERSTOOD: "the host's format may have changed; upgrade cairn",
    _PLACELESS: "if one is this project's, run `cairn capture session FILE`",
    _AMBIGUOUS: "if one is this project's, run `cairn capture session FILE`",
}


class Found(NamedTuple):
    agent: str
    path: Path
    opening: Context


class Skipped(NamedTuple):
    agent: str
    path: Path
    reason: str
    hint: str = ""  # for a reason that is a host's own

    @classmethod
    def of(cls, agent: str, path: Path, error: OSError) -> "Skipped":
        if isinstance(error, UnreadableError):
            return cls(agent, zstd_files.on_disk(path), error.reason, error.hint)
        return cls(agent, zstd_files.on_disk(path), _UNREADABLE)


def survey(workspace: Workspace, only_plain: bool = False) -> tuple[list[Found], list[Skipped]]:
    found: list[Found] = []
    skipped: list[Skipped] = []
    for agent in hosts.NAMES:
        paths = [path for path in files(workspace, agent) if not only_plain or contents.is_plain(path)]
        outcomes = [_examine(workspace, agent, path) for path in paths]
        for outcome in outcomes if only_plain else (*outcomes, *in_store(workspace, agent)):
            if isinstance(outcome, Found):
                found.append(outcome)
            elif outcome:
                skipped.append(outcome)
    for transcript in found:
        for path in subagent_files(transcript.agent, transcript.path):
            if obstacle := unreadable(transcript.agent, path):
                skipped.append(obstacle)
    return found, skipped


def files(workspace: Workspace, agent: str) -> list[Path]:
    """Those that may be this project's, each by the name that it has when it is not compressed."""
    return list(dict.fromkeys(map(zstd_files.plain_name, hosts.host(agent).transcripts(workspace.repo))))


def in_store(workspace: Workspace, agent: str) -> Iterator[Found | Skipped]:
    """This project's sessions among those that the host keeps together. None of their messages is read yet."""
    store = hosts.host(agent).store
    if store is None:
        return
    is_ours = functools.cache(lambda directory: identifying.is_ours(workspace, directory))
    seen: set[str] = set()
    for place in store.places():
        try:
            sessions = store.sessions(place)
        except OSError as error:
            yield Skipped.of(agent, place, error)
            continue
        for session, directory in sorted(sessions.items()):
            if session in seen:
                continue
            seen.add(session)
            path = contents.in_store(agent, place, session)
            if not os.path.isabs(directory):
                yield Skipped(agent, path, _PLACELESS, "if one is this project's, export it and name that file")
            elif is_ours(directory):
                yield Found(agent, path, {"session": session, "cwd": directory})


def surroundings(workspace: Workspace, agent: str, path: Path, opening: Context) -> Context:
    """What holds for a transcript until it says otherwise."""
    repo = workspace.repo
    start = hosts.host(agent).start_directory(repo, path) or repo.root
    return {"cwd": str(start), "session": opening.get("session", path.stem), "branch": repo.branch()}


def subagent_files(agent: str, path: Path) -> list[Path]:
    return list(hosts.host(agent).subagent_transcripts(path))


def unreadable(agent: str, path: Path, whole: bool = False) -> Skipped | None:
    """Why the file cannot be read as lines of text, if it cannot. Only `whole` unpacks more than its beginning."""
    try:
        if not contents.exists(path):  # opening a pipe would wait for ever
            return Skipped(agent, zstd_files.on_disk(path), _UNREADABLE)
        if whole:
            contents.opened(path).close()
        return Skipped(agent, path, _COMPRESSED) if identifying.is_compressed(path) else None
    except OSError as error:
        return Skipped.of(agent, path, error)


def _examine(workspace: Workspace, agent: str, path: Path) -> Found | Skipped | None:
    """None for a file that is another project's, or that has nothing to take in."""
    host = hosts.host(agent)
    if obstacle := unreadable(agent, path):
        is_a_copy = obstacle.reason == _COMPRESSED and path.suffix != ".jsonl" and path.with_suffix("").is_file()
        return None if is_a_copy else obstacle
    opened = identifying.opening(path, (agent,))
    if opened is None:
        if obstacle := unreadable(agent, path, whole=True):
            return obstacle
        is_empty = identifying.holds_no_conversation(path, agent)
        return None if is_empty else Skipped(agent, zstd_files.on_disk(path), _NOT_UNDERSTOOD)
    context = opened.context
    if "cwd" not in context and host.transcripts_span_projects:
        return Skipped(agent, zstd_files.on_disk(path), _PLACELESS)
    is_ours = identifying.is_ours(workspace, context.get("cwd", str(workspace.repo.root)))
    if not is_ours:
        return None
    if _may_be_anothers(workspace, agent, path):
        return Skipped(agent, path, _AMBIGUOUS)
    return unreadable(agent, path, whole=True) or Found(agent, path, context)


def _may_be_anothers(workspace: Workspace, agent: str, path: Path) -> bool:
    """One that has been read here was named, by a hook or by a person."""
    if all(identifying.is_ours(workspace, start) for start in hosts.host(agent).possible_starts(path)):
        return False
    return bookmarks.read(workspace.repo, path) is None


def explained(skipped: Sequence[Skipped]) -> Iterator[tuple[str, str]]:
    """One statement and one next step for each agent and reason."""
    groups: dict[tuple[str, str, str], list[Path]] = {}
    for file in skipped:
        groups.setdefault((file.agent, file.reason, file.hint or _HINTS[file.reason]), []).append(file.path)
    for (agent, reason, hint), paths in groups.items():
        host = hosts.host(agent)
        what = text.count(len(paths), f"{host.title} transcript")
        whose = " that may be this project's" if host.transcripts_span_projects or host.store else ""
        names = ", ".join(map(str, paths[:_NAMED]))
        if len(paths) > _NAMED:
            names += f" and {len(paths) - _NAMED:,} more, which `cairn capture session --json` lists"
        yield f"skipped {what}{whose}, {reason}: {names}", hint
