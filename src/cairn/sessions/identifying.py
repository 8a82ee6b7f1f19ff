"""What a transcript's file is, without taking it in: which host wrote it, where, and how much by when."""

from pathlib import Path
from typing import Any, NamedTuple

from cairn import hosts
from cairn.base.errors import CairnError, NotARepositoryError
from cairn.clone import excluded
from cairn.git import worktree
from cairn.git.locate import locate
from cairn.hosts.contract import Context, UnreadableError
from cairn.sessions import contents, jsonl
from cairn.sessions.jsonl import Tally
from cairn.sessions.unhooked import Exclusion
from cairn.workspace import Workspace

_OPENING_RECORDS = 500
_COMPRESSED_OPENINGS = (b"\x28\xb5\x2f\xfd", b"\x1f\x8b", b"\xfd7zXZ\0", b"BZh")


class Opening(NamedTuple):
    agent: str
    context: Context


def opening(path: Path, agents: tuple[str, ...] = hosts.NAMES) -> Opening | None:
    """Which host wrote a file, and what its first records say about where."""
    candidates = [Opening(agent, {}) for agent in agents]
    known = None
    try:
        beginning = contents.beginning(path)
    except UnreadableError:
        return None
    with beginning as file:
        for number, record in enumerate(jsonl.records(file, Tally())):
            readers = [candidate for candidate in candidates if _understands(candidate, record)]
            if not readers:
                continue
            known = readers[0]
            candidates = [known]
            if "cwd" in known.context or number > _OPENING_RECORDS:
                break
    return known


def _understands(candidate: Opening, record: dict[str, Any]) -> bool:
    return hosts.host(candidate.agent).read(record, candidate.context) is not None


def is_compressed(path: Path) -> bool:
    """In a way that cairn does not unpack. Raises `UnreadableError` if it tries, and cannot."""
    with contents.beginning(path) as file:
        return file.read(8).startswith(_COMPRESSED_OPENINGS)


def holds_no_conversation(path: Path, agent: str) -> bool:
    """Whether a file is empty, or has only what its host writes before anything is said."""
    tally = Tally()
    bookkeeping = hosts.host(agent).bookkeeping
    with contents.opened(path) as file:
        only_bookkeeping = all(record.get("type") in bookkeeping for record in jsonl.records(file, tally))
        is_all_legible = not tally.broken and not tally.too_long and tally.offset == file.tell()
    return only_bookkeeping and is_all_legible


def identify(path: Path) -> Opening:
    try:
        if contents.exists(path):
            contents.opened(path).close()
    except UnreadableError as error:
        raise CairnError(f"{error.filename} is {error.reason}", error.hint) from None
    if contents.exists(path) and is_compressed(path):
        raise CairnError(f"{path} is compressed", "decompress a copy (`zstd -d` for .zst) and name that")
    if opened := opening(path):
        return opened
    hint = "name an agent's UTF-8 .jsonl transcript or an export; with no FILE, OpenCode's database is read too"
    raise CairnError(f"{path} is not a transcript that cairn understands", hint)


def session_in(path: Path) -> str | None:
    session: str | None = identify(path).context.get("session")
    return session


def is_ours(workspace: Workspace, cwd: str) -> bool:
    """Whether a session ran in this clone, and not in another repository nested in it."""
    try:
        return locate(cwd).common_dir == str(workspace.repo.common_dir)
    except (NotARepositoryError, ValueError, OSError):
        return any(Path(cwd).is_relative_to(root) for root in worktree.roots(workspace.repo))


def exclusion_of(workspace: Workspace, agent: str, path: Path, start: str | None = None) -> Exclusion:
    """`start` is the directory in which the session started, if that is known already."""
    if not excluded.was_ever_used():
        return Exclusion()
    places = [start or _start_of(workspace, agent, path), str(workspace.repo.common_dir)]
    return Exclusion(excluded.covers(places), excluded.changes_around(places))


def _start_of(workspace: Workspace, agent: str, path: Path) -> str:
    try:
        opened = opening(path, (agent,)) if contents.exists(path) else None
    except OSError:
        opened = None
    stated = opened.context.get("cwd") if opened else None
    return str(stated or hosts.host(agent).start_directory(workspace.repo, path) or workspace.repo.root)


def size_before(agent: str, path: Path, moment: int) -> int:
    """How much of a transcript is known to have been written by then."""
    if contents.changed_ns(path) // 1000 < moment:
        return contents.size(path)
    host = hosts.host(agent)
    if host.is_undated:
        return 0
    tally = Tally()
    context: Context = {}
    size = 0
    with contents.opened(path) as file:
        for record in jsonl.records(file, tally):
            if host.read(record, context) and (context.get("time") or moment) >= moment:
                break
            size = tally.offset
    return size
